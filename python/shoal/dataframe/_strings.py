"""The `.str` accessor."""

from __future__ import annotations

import functools
import operator
import re
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.extensions import no_default

from shoal._engine import Expr
from shoal.dataframe._accessor import Accessor, delegated_method, native_method
from shoal.dataframe._convert import literal
from shoal.dataframe._core import refuse
from shoal.dataframe._elementwise import aligned, as_lazy, elementwise, is_series
from shoal.dataframe._functions import as_columns, member


class _Split(NamedTuple):
    """Text that is cut at a literal separator. One part can be had without making the lists."""

    series: Any
    separator: str
    splits: int

    def part(self, position: int) -> Expr:
        constants = map(literal, (self.separator, self.splits, position))
        return Expr.call("str.split_part", [self.series._expr, *constants])


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not no_default}


def _are_positions(*values: object) -> bool:
    return all(type(value) is int and abs(value) < 2**63 for value in values)


class StringMethods(Accessor):
    """pandas' methods for text."""

    _name, _kinds = "str", ("text",)

    def __init__(self, series: Any) -> None:
        self._split: _Split | None = series.__dict__.get("_split")
        if self._split:
            # `copy` would build the lists.
            self._series = type(series)(series.__dict__["_known"])
        else:
            super().__init__(series)

    lower = native_method("lower", "The text in lower case.")
    upper = native_method("upper", "The text in upper case.")
    len = native_method("len", "The number of characters, or of the items of a list.")
    isdigit = native_method("isdigit", "Whether there are characters, and all are digits.")

    capitalize = delegated_method("capitalize")
    casefold = delegated_method("casefold")
    center = delegated_method("center")
    count = delegated_method("count")
    decode = delegated_method("decode")
    encode = delegated_method("encode")
    find = delegated_method("find")
    findall = delegated_method("findall")
    index = delegated_method("index")
    isalnum = delegated_method("isalnum")
    isalpha = delegated_method("isalpha")
    isascii = delegated_method("isascii")
    isdecimal = delegated_method("isdecimal")
    islower = delegated_method("islower")
    isnumeric = delegated_method("isnumeric")
    isspace = delegated_method("isspace")
    istitle = delegated_method("istitle")
    isupper = delegated_method("isupper")
    join = delegated_method("join")
    ljust = delegated_method("ljust")
    normalize = delegated_method("normalize")
    pad = delegated_method("pad")
    removeprefix = delegated_method("removeprefix")
    removesuffix = delegated_method("removesuffix")
    rfind = delegated_method("rfind")
    rindex = delegated_method("rindex")
    rjust = delegated_method("rjust")
    slice_replace = delegated_method("slice_replace")
    swapcase = delegated_method("swapcase")
    title = delegated_method("title")
    translate = delegated_method("translate")
    wrap = delegated_method("wrap")

    # Without this, `__getitem__` would make iteration endless.
    __iter__ = None

    @property
    def _is_text(self) -> bool:
        return self._series._expr.kind == "text"

    def _strip(self, name: str, characters: str | None) -> Any:
        return self._native(name) if characters is None else self._native(name, characters)

    def strip(self, to_strip: str | None = None) -> Any:
        """The text without white space, or these characters, at either end."""
        return self._strip("strip", to_strip)

    def lstrip(self, to_strip: str | None = None) -> Any:
        """The text without white space, or these characters, at its start."""
        return self._strip("lstrip", to_strip)

    def rstrip(self, to_strip: str | None = None) -> Any:
        """The text without white space, or these characters, at its end."""
        return self._strip("rstrip", to_strip)

    def zfill(self, width: int) -> Any:
        """The text padded to `width` with zeros, which go after any sign."""
        return self._native("zfill", width)

    def repeat(self, repeats: int) -> Any:
        """The text, this many times over."""
        if not pd.api.types.is_integer(repeats):
            raise NotImplementedError("str.repeat takes one number for all rows")
        return self._delegated("repeat", repeats)

    def _tests_natively(self, pattern: object, flags: Any, na: Any) -> bool:
        takes_na = na is no_default or (isinstance(na, bool) and self._is_text)
        return isinstance(pattern, str) and flags in (0, no_default) and takes_na

    def _or_missing(self, found: Any, na: Any) -> Any:
        return found | self._series.isna() if na is True else found

    def _has_affix(self, name: str, affix: Any, na: Any) -> Any:
        affixes = affix if isinstance(affix, tuple) and affix and self._is_text else [affix]
        if not all(self._tests_natively(each, 0, na) for each in affixes):
            return self._delegated(name, affix, **_given(na=na))
        return self._or_missing(functools.reduce(operator.or_, (self._native(name, a) for a in affixes)), na)

    def startswith(self, pat: str | tuple[str, ...], na: Any = no_default) -> Any:
        """Whether the text starts with `pat`, or with any of a tuple."""
        return self._has_affix("startswith", pat, na)

    def endswith(self, pat: str | tuple[str, ...], na: Any = no_default) -> Any:
        """Whether the text ends with `pat`, or with any of a tuple."""
        return self._has_affix("endswith", pat, na)

    def contains(
        self, pat: Any, case: bool = True, flags: int = 0, na: Any = no_default, regex: bool = True
    ) -> Any:
        """Whether the pattern occurs anywhere in the text."""
        if self._tests_natively(pat, flags, na):
            return self._or_missing(self._native("contains", pat, bool(case), bool(regex)), na)
        return self._delegated("contains", pat, case, flags, regex=regex, **_given(na=na))

    def _match(self, name: str, pattern: Any, case: Any, flags: Any, na: Any) -> Any:
        if self._tests_natively(pattern, flags, na):
            return self._or_missing(self._native(name, pattern, case is no_default or bool(case)), na)
        return self._delegated(name, pattern, **_given(case=case, flags=flags, na=na))

    def match(self, pat: Any, case: Any = no_default, flags: Any = no_default, na: Any = no_default) -> Any:
        """Whether the pattern matches at the start of the text."""
        return self._match("match", pat, case, flags, na)

    def fullmatch(
        self, pat: Any, case: Any = no_default, flags: Any = no_default, na: Any = no_default
    ) -> Any:
        """Whether the pattern matches all of the text."""
        return self._match("fullmatch", pat, case, flags, na)

    def replace(
        self,
        pat: Any,
        repl: Any = None,
        n: int = -1,
        case: bool | None = None,
        flags: int = 0,
        regex: bool = False,
    ) -> Any:
        """The text with the first `n` occurrences of `pat` replaced, or all of them."""
        if isinstance(pat, str) and isinstance(repl, str) and case in (None, True) and not flags:
            return self._native("replace", pat, repl, operator.index(n), bool(regex))
        return self._delegated("replace", pat, repl, n, case, flags, regex)

    def slice(self, start: int | None = None, stop: int | None = None, step: int | None = None) -> Any:
        """A slice of each text or list."""
        bounds = [start or 0] if stop is None else [start or 0, stop]
        if step in (None, 1) and _are_positions(*bounds):
            return self._native("slice", *bounds)
        return self._delegated("slice", start, stop, step)

    def get(self, i: Any) -> Any:
        """One character of each text, or one item of each list or dict. It is missing if there is none."""
        if self._split and _are_positions(i):
            return self._split.series._with_columns([self._split.part(i)])
        return self._delegated("get", i)

    def __getitem__(self, key: Any) -> Any:
        return self.slice(key.start, key.stop, key.step) if isinstance(key, slice) else self.get(key)

    def split(
        self, pat: Any = None, n: int | None = -1, expand: bool = False, regex: bool | None = None
    ) -> Any:
        """Lists of the parts, or a frame of `n + 1` columns. Without `n`, a pass now counts the columns."""
        if not (pat and _is_literal(pat, regex) and self._is_text):
            return self._cut("split", pat, n, expand, regex=regex)
        split = _Split(self._series, pat, operator.index(n) if n and n > 0 else -1)
        if expand:
            labels = self._part_labels("split", pat, n, regex=False)
            return self._series._as_frame([split.part(position) for position in labels], labels)
        lists = type(self._series)(lambda: self._cut("split", pat, n, False, regex=False)._state)
        lists.__dict__["_split"] = split
        return lists

    def rsplit(self, pat: str | None = None, n: int | None = -1, expand: bool = False) -> Any:
        """As `split`, but with the `n` cuts made from the end."""
        return self._cut("rsplit", pat, n, expand)

    def _cut(self, name: str, pattern: Any, n: int | None, expand: bool, **options: Any) -> Any:
        if not expand:
            return self._delegated(name, pattern, n=n, **options)
        labels = self._part_labels(name, pattern, n, **options)
        return self._expanded(labels, name, pattern, n=n, expand=True, **options)

    def _part_labels(self, name: str, pattern: Any, n: int | None, **options: Any) -> pd.Index:
        if n and n > 0:
            is_regex = pattern is not None and not _is_literal(pattern, options.get("regex", False))
            # Each group of a regular expression adds a part at every cut.
            return pd.RangeIndex(1 + n * (1 + re.compile(pattern).groups if is_regex else 1))
        most = self._delegated(name, pattern, **options).dropna().str.len().max().compute()
        return pd.RangeIndex(1 if pd.isna(most) else int(most))

    def _partition(self, name: str, separator: str, expand: bool) -> Any:
        if expand:
            return self._expanded(pd.RangeIndex(3), name, separator)
        return self._delegated(name, separator, expand=False)

    def partition(self, sep: str = " ", expand: bool = True) -> Any:
        """What is before the first `sep`, that separator, and what is after it."""
        return self._partition("partition", sep, expand)

    def rpartition(self, sep: str = " ", expand: bool = True) -> Any:
        """What is before the last `sep`, that separator, and what is after it."""
        return self._partition("rpartition", sep, expand)

    def extract(self, pat: Any, flags: int = 0, expand: bool = True) -> Any:
        """The groups of the first match, a column for each."""
        meta = self._series._guessed_meta.str.extract(pat, flags, expand)
        if meta.ndim == 2:
            return self._expanded(meta.columns, "extract", pat, flags)
        return self._delegated("extract", pat, flags, False).rename(meta.name)

    def extractall(self, pat: Any, flags: int = 0) -> Any:
        """The groups of every match, a row for each match."""
        return self._series._map("str.extractall", self._bound("extractall", (pat, flags), {}))

    def cat(
        self, others: Any = None, sep: str | None = None, na_rep: str | None = None, join: str = "left"
    ) -> Any:
        """Each row's text joined with that of other series, or without them all rows as one text."""
        refuse(join=(join, "left"))
        if others is None:
            return self._joined_rows(sep or "", na_rep)
        operands = [as_lazy(other) for other in (others if isinstance(others, (list, tuple)) else [others])]
        if not all(is_series(other) or hasattr(other, "columns") for other in operands):
            raise TypeError("others must be a Series, a DataFrame or a list of Series; a separator is sep=")
        series, *operands = aligned([self._series, *operands], outer=False)
        columns = [column for operand in (series, *operands) for column in operand._frame.columns]
        if any(column.kind != "text" for column in columns):
            joined = Expr.call("str.cat", columns, functools.partial(_joined, sep, na_rep))
            return series._with_columns([joined])
        if na_rep is not None:
            columns = [Expr.call("fillna", [column, literal(na_rep)]) for column in columns]
        joined = columns[0]
        for column in columns[1:]:
            joined = Expr.call("add", [Expr.call("add", [joined, literal(sep)]) if sep else joined, column])
        return series._with_columns([joined])

    def _joined_rows(self, separator: str, missing: str | None) -> Any:
        texts = self._series.astype("str")
        texts = texts.dropna() if missing is None else texts.fillna(missing)
        return elementwise("str.slice", (separator + texts).sum(), len(separator))


def _is_literal(separator: object, regex: bool | None) -> bool:
    """Whether it stands for itself. By default, pandas reads a longer one as a regular expression."""
    if not isinstance(separator, str):
        return False
    return (
        not regex if regex is not None else len(separator) == 1 or not set(separator) & set(r"\.^$*+?{}[]|()")
    )


def _joined(separator: str | None, missing: str | None, *columns: Any) -> pd.Series:
    first, *others = as_columns(*columns)
    return member("str", "cat", first, others, separator, missing)
