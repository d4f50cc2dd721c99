"""pandas' methods that need only one row at a time, or one partition."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from shoal.dataframe import _query
from shoal.dataframe._casts import cast
from shoal.dataframe._convert import literal
from shoal.dataframe._core import Collection, refuse
from shoal.dataframe._elementwise import aligned, as_lazy, elementwise
from shoal.dataframe._layout import Pandas
from shoal.dataframe._meta import make_meta
from shoal.dataframe._pairs import paired
from shoal.dataframe._unlabelled import as_operand, dimensions
from shoal.dataframe._user_functions import map_partitions

_ROWS, _COLUMNS = (0, "index"), (1, "columns")
_ASSIGNMENT = re.compile(r"\s*(?P<label>\w+|`[^`]*`)\s*=(?!=)(?P<value>.*)")


@dataclass(frozen=True)
class _WithFillValue:
    method: str
    fill_value: Any

    def __call__(self, values: Any, other: Any) -> pd.Series:
        # A column that one of two frames lacks arrives as a missing scalar.
        if not isinstance(values, pd.Series):
            values = pd.Series(values, index=other.index)
        if not isinstance(other, pd.Series) and pd.isna(other):
            other = pd.Series(other, index=values.index)
        return getattr(values, self.method)(other, fill_value=self.fill_value)


def _with_labels(frame: Any, labels: pd.Index) -> Any:
    """The columns with these labels, those that `frame` lacks all missing."""
    if frame.columns.equals(labels):
        return frame
    columns, positions = frame._frame.columns, frame.columns.get_indexer(labels)
    return frame._as_frame([literal(np.nan) if at < 0 else columns[at] for at in positions], labels)


def _operate(source: Any, function: str, is_reflected: bool, other: Any, axis: Any, fill_value: Any) -> Any:
    if axis not in (*_ROWS, *(_COLUMNS if source.ndim == 2 else ()), None):
        raise ValueError(f"a {type(source).__name__} has no axis {axis!r}")
    if (
        source.ndim == 2
        and axis in _ROWS
        and getattr(other, "ndim", int(isinstance(other, (list, tuple)))) == 1
    ):
        other = as_lazy(as_operand(source, list(other) if isinstance(other, tuple) else other))
        other = other._as_frame(other._frame.columns * len(source.columns), source.columns)
    if source.ndim == 2 and dimensions(other) == 2:
        other = as_operand(source, other)
    if source.ndim == 2 and getattr(other, "ndim", 0) == 2 and not source.columns.equals(other.columns):
        labels = source.columns.union(other.columns)
        if fill_value is None:
            source, other = _with_labels(source, labels), _with_labels(as_lazy(other), labels)
    if fill_value is None:
        return elementwise(function, *((other, source) if is_reflected else (source, other)))
    method = f"r{function}" if is_reflected else function
    return elementwise(method, source, other, function=_WithFillValue(method, fill_value))


def _for_series(function: str, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Any, other: Any, level: Any = None, fill_value: Any = None, axis: Any = 0) -> Any:
        refuse(level=(level, None))
        return _operate(self, function, is_reflected, other, axis, fill_value)

    return method


def _for_frames(function: str, is_reflected: bool = False) -> Callable[..., Any]:
    def method(
        self: Any, other: Any, axis: Any = "columns", level: Any = None, fill_value: Any = None
    ) -> Any:
        refuse(level=(level, None))
        return _operate(self, function, is_reflected, other, axis, fill_value)

    return method


# A method, the engine's function, and its symbol. The arithmetic ones have a reflected method too.
_ARITHMETIC = (
    ("add", "add", "+"),
    ("sub", "sub", "-"),
    ("mul", "mul", "*"),
    ("div", "truediv", "/"),
    ("truediv", "truediv", "/"),
    ("floordiv", "floordiv", "//"),
    ("mod", "mod", "%"),
    ("pow", "pow", "**"),
)
_NAMED_OPERATORS = (
    *_ARITHMETIC,
    ("subtract", "sub", "-"),
    ("multiply", "mul", "*"),
    ("divide", "truediv", "/"),
    ("eq", "eq", "=="),
    ("ne", "ne", "!="),
    ("lt", "lt", "<"),
    ("le", "le", "<="),
    ("gt", "gt", ">"),
    ("ge", "ge", ">="),
)


def add_method(owner: type, name: str, doc: str, method: Callable[..., Any]) -> None:
    method.__name__, method.__qualname__, method.__doc__ = name, name, doc
    setattr(owner, name, method)


def _map_pair(source: Any, name: str, function: Callable[..., Pandas], other: Any, sorts: bool = True) -> Any:
    source, other = paired(source, other, sorts)
    return source._map(name, function, other, keeps_divisions=True)


def _call(method: str, options: dict[str, Any], part: Pandas, *others: Pandas) -> Pandas:
    return getattr(part, method)(*others, **options)


def _aligned_side(side: int, options: dict[str, Any], part: Pandas, other: Pandas) -> Pandas:
    return part.align(other, **options)[side]


def _case_when(values: pd.Series, *cases: Any) -> pd.Series:
    conditions = [pd.Series(condition, index=values.index) for condition in cases[::2]]
    return values.case_when(list(zip(conditions, cases[1::2], strict=True)))


def _dot(part: pd.DataFrame, other: Pandas) -> Pandas:
    # The stand-in for a lazy operand has no rows.
    return part.dot(other if len(part) or len(other) else other.reindex(part.columns, fill_value=0))


class RowMethods:
    def combine_first(self: Any, other: Any) -> Any:
        """These values, and those of `other` where they are missing."""
        return _map_pair(self, "combine_first", partial(_call, "combine_first", {}), other)

    def combine(
        self: Any, other: Any, func: Callable[..., Any], fill_value: Any = None, **options: Any
    ) -> Any:
        """`func` of each pair of values, or for frames of each partition's pairs of columns."""
        options |= {"func": func, "fill_value": fill_value}
        if self.ndim == 1 and pd.api.types.is_scalar(other):
            return map_partitions(partial(_call, "combine", options), self, other, token="combine")
        return map_partitions(partial(_call, "combine", options), *paired(self, other), token="combine")

    def align(self: Any, other: Any, join: str = "outer", axis: Any = None, fill_value: Any = None) -> Any:
        """Both objects, with the same labels."""
        options = {"join": join, "axis": axis, "fill_value": fill_value}
        if axis in _COLUMNS and self.ndim == 2 and getattr(other, "ndim", 0) == 2:
            other = as_lazy(other)
            labels = self._guessed_meta.align(other._guessed_meta, **options)[0].columns
            reindex = methodcaller(
                "reindex", columns=labels, fill_value=np.nan if fill_value is None else fill_value
            )
            return tuple(side._map("align", reindex, keeps_divisions=True) for side in (self, other))
        if axis in _COLUMNS and self.ndim == 1:
            raise ValueError(f"a Series has no axis {axis!r}")
        refuse(axis=(axis if axis in _COLUMNS else None, None))
        return tuple(
            _map_pair(self, "align", partial(_aligned_side, side, options), other, join == "outer")
            for side in (0, 1)
        )

    def to_timestamp(self: Any, freq: Any = None, how: str = "start") -> Any:
        """The same rows, with the periods of the index turned into timestamps."""
        return self._map("to_timestamp", methodcaller("to_timestamp", freq=freq, how=how))


class SeriesRowMethods(RowMethods):
    def explode(self: Any) -> Any:
        """One row for each item of each list."""
        return self._map("explode", methodcaller("explode"), keeps_divisions=True)

    def case_when(self: Any, caselist: list[tuple[Any, Any]]) -> Any:
        """Each value replaced as the first (condition, replacement) pair that holds says."""
        if not isinstance(caselist, list) or not caselist or any(len(case) != 2 for case in caselist):
            raise ValueError("caselist must be a list of one or more (condition, replacement) pairs")
        operands = [as_lazy(part(self) if callable(part) else part) for case in caselist for part in case]
        source, *lined_up = aligned(
            [self, *(part for part in operands if isinstance(part, Collection))], False
        )
        operands = [lined_up.pop(0) if isinstance(part, Collection) else part for part in operands]
        result = elementwise("case_when", source, *operands, function=_case_when)
        return result._as_series(result._expr, self.name)

    def dot(self: Any, other: Any, meta: Any = None) -> Any:
        """The sum of the products with a Series, or with each column of a DataFrame. `meta` names it."""
        if not isinstance(other := as_lazy(other), Collection):
            raise TypeError(f"expected a DataFrame or a Series, not a {type(other).__name__}")
        total = other.mul(self, axis=0).sum(skipna=False)  # type: ignore[attr-defined]
        if not isinstance(total, Collection):
            return total
        return total._as_series(total._frame.column(0), self.name if meta is None else make_meta(meta).name)


class FrameRowMethods(RowMethods):
    def explode(self: Any, column: Any) -> Any:
        """One row for each item of the lists in one or more columns."""
        return self._map("explode", methodcaller("explode", column), keeps_divisions=True)

    def dot(self: Any, other: Any, meta: Any = None) -> Any:
        """The matrix product with something that has one row for each column."""
        refuse(meta=(meta, None))
        if isinstance(other, Collection):
            return self._map("dot", _dot, other._in_one_partition(), keeps_divisions=True)
        return self._map("dot", methodcaller("dot", other), keeps_divisions=True)

    def eval(
        self: Any,
        expr: str,
        *,
        local_dict: Mapping[str, Any] | None = None,
        global_dict: Mapping[str, Any] | None = None,
        level: int = 0,
        inplace: bool = False,
        engine: str | None = None,
        parser: str = "pandas",
        resolvers: Any = None,
    ) -> Any:
        """The value of an expression in `query`'s language, or the frame with what its lines assign."""
        refuse(inplace=(inplace, False))
        if engine not in (None, "python", "numexpr") or parser not in ("pandas", "python"):
            raise ValueError(f"pandas has no engine {engine!r} with the parser {parser!r}")
        caller = sys._getframe(level + 1)
        scope = {
            **(caller.f_globals if global_dict is None else global_dict),
            **(caller.f_locals if local_dict is None else local_dict),
        }
        lines = [line for line in expr.splitlines() if line.strip()]
        if len(lines) == 1 and not _ASSIGNMENT.match(lines[0]):
            return _evaluate(self, lines[0], scope, parser, resolvers or ())
        frame = self.copy()
        for line in lines or [expr]:
            if not (assignment := _ASSIGNMENT.match(line)):
                raise ValueError(f"expected one expression, or lines that each assign a column, not {line!r}")
            frame[assignment["label"].strip("`")] = _evaluate(
                frame, assignment["value"], scope, parser, resolvers or ()
            )
        return frame

    def melt(
        self: Any,
        id_vars: Any = None,
        value_vars: Any = None,
        var_name: Hashable = None,
        value_name: Hashable = "value",
        col_level: Any = None,
        ignore_index: bool = True,
    ) -> Any:
        """The value columns stacked one below the other, each beside the columns of `id_vars`."""
        from shoal.dataframe._concat import concat

        melted = methodcaller("melt", id_vars, value_vars, var_name, value_name, col_level, ignore_index)
        # On one row of column numbers, pandas checks the arguments and says which columns it stacks.
        plan = melted(pd.DataFrame([range(len(self.columns))], columns=self.columns))
        if not len(plan):
            return self.head(0, compute=False)._map("melt", melted)
        ids = len(plan.columns) - 1 - (self.columns.nlevels if col_level is None else 1)
        columns, dtype = self._frame.columns, melted(self._meta).dtypes.iloc[-1]
        pieces = []
        for *row, position in plan.itertuples(index=False, name=None):
            # `concat` would make numbers of booleans, where `melt` keeps both as objects.
            value = columns[position]
            value = cast(self._frame, "<values>", value, dtype) if dtype == "object" else value
            exprs = [*(columns[at] for at in row[:ids]), *map(literal, row[ids:]), value]
            pieces.append(self._as_frame(exprs, plan.columns))
        return concat(pieces, ignore_index=ignore_index)


def melt(frame: Any, *args: Any, **kwargs: Any) -> Any:
    """The value columns stacked one below the other. See `DataFrame.melt`."""
    return frame.melt(*args, **kwargs)


def _evaluate(frame: Any, text: str, scope: Mapping[str, Any], parser: str, resolvers: Any) -> Any:
    try:
        return frame._checked(lambda: _query.Translation(frame, text, scope, parser, resolvers).mask())
    except _query.UnknownSyntax:
        raise NotImplementedError(f"eval does not know the syntax of {text!r}") from None


for _owner, _make in ((SeriesRowMethods, _for_series), (FrameRowMethods, _for_frames)):
    for _name, _function, _symbol in _NAMED_OPERATORS:
        add_method(_owner, _name, f"`self {_symbol} other`, with pandas' options.", _make(_function))
    for _name, _function, _symbol in _ARITHMETIC:
        add_method(
            _owner, f"r{_name}", f"`other {_symbol} self`, with pandas' options.", _make(_function, True)
        )
