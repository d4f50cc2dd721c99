"""Matches the options of `read_csv` that go by column with the columns of a file."""

from __future__ import annotations

import collections
import functools
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from shoal._engine import CsvFiles, Expr, Frame, Table
from shoal.dataframe._convert import TEXT, literal
from shoal.dataframe.io._backends import to_backend


def unknown_column(label: Hashable, labels: Iterable[Hashable]) -> str:
    """Says that no column has this label, and suggests the nearest."""
    names = [str(known) for known in labels]
    empty = Frame.from_tables([Table([("range", 0, 0)] * len(names))], 0, names)
    return empty.unknown_column(str(label))


@dataclass(slots=True)
class Column:
    """How the engine is to read one column, and what must happen to it afterwards."""

    position: int
    name: str
    declared: str = "inferred"
    masked: bool = False
    missing: list[str] | None = None
    date: tuple[str, str] | None = None
    cast: Any = None
    parse: Callable[..., Any] | None = None

    def finish(self, frame: Frame, expr: Expr) -> Expr:
        if self.parse:
            return Expr.call("convert", [expr], self.parse)
        if isinstance(self.cast, pd.CategoricalDtype) and self.cast.categories is None:
            expr = frame.categorize(self.name, expr)
            return Expr.call("as_ordered", [expr], _as_ordered) if self.cast.ordered else expr
        return expr if self.cast is None else Expr.call("astype", [expr, literal(self.cast)])


def _as_ordered(categories: pd.Series) -> Any:
    return categories.cat.as_ordered()


@dataclass(slots=True)
class ColumnOptions:
    dtype: Any
    assume_missing: bool
    parse_dates: Any
    date_format: Any
    dayfirst: bool
    na_values: Any
    keep_default_na: bool
    na_filter: bool
    dtype_backend: str | None

    def columns(self, files: CsvFiles, labels: dict[int, Hashable]) -> list[Column]:
        dates, columns = self._date_labels(files, labels), []
        for position, label in labels.items():
            column = Column(position, str(label), missing=self._missing(position, label))
            if label in dates:
                self._read_dates(column, files, _entry(self.date_format, position, label))
            elif (dtype := _entry(self.dtype, position, label)) is not None:
                _declare(column, pd.api.types.pandas_dtype(dtype))
            else:
                column.declared = "assume-missing" if self.assume_missing else "inferred"
                if self.dtype_backend:
                    column.masked, column.parse = True, functools.partial(to_backend, self.dtype_backend)
            columns.append(column)
        return columns

    def _date_labels(self, files: CsvFiles, labels: dict[int, Hashable]) -> list[Hashable]:
        # `True` asks pandas to parse the index, and there is none in the file.
        if self.parse_dates is None or isinstance(self.parse_dates, bool):
            return []
        if not isinstance(self.parse_dates, (list, tuple)):
            raise TypeError(f"parse_dates must be a list of columns, not {self.parse_dates!r}")
        known, dates = list(labels.values()), []
        for entry in self.parse_dates:
            if entry not in known and not (isinstance(entry, int) and 0 <= entry < len(known)):
                raise ValueError(f"parse_dates: {unknown_column(entry, known)} in {files.paths[0]}")
            dates.append(entry if entry in known else known[entry])
        return dates

    def _missing(self, position: int, label: Hashable) -> list[str] | None:
        if not self.na_filter:
            return []
        given = _entry(self.na_values, position, label)
        if given is None and self.keep_default_na:
            return None
        values = [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]
        words = [str(value) for value in values]
        words += [str(int(value)) for value in values if isinstance(value, float) and value.is_integer()]
        return words + (CsvFiles.DEFAULT_MISSING if self.keep_default_na else [])

    def _read_dates(self, column: Column, files: CsvFiles, pattern: str | None) -> None:
        missing = CsvFiles.DEFAULT_MISSING if column.missing is None else column.missing
        example = files.first_value(column.position, [*missing, "NaT"])
        if pattern is None and example is not None:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                pattern = guess_datetime_format(example, dayfirst=self.dayfirst)
        column.declared = "text"
        if example is not None and pattern is not None and CsvFiles.reads_dates(pattern, example):
            column.date = pattern, example
            return
        parse = functools.partial(pd.to_datetime, format=pattern or "mixed", dayfirst=self.dayfirst)
        # As in pandas, a column that does not start with a date stays text.
        if example is None or pd.notna(parse(example, errors="coerce")):
            column.parse = functools.partial(
                _dates_or_blame, parse, f"{files.paths[0]}, column {column.name!r}"
            )


def _dates_or_blame(parse: Callable[..., Any], place: str, texts: pd.Series) -> pd.Series:
    try:
        return parse(texts)
    except ValueError as error:
        raise ValueError(f"{place}: {error}; list that value in na_values=, or pass date_format=") from None


def _entry(option: Any, position: int, label: Hashable) -> Any:
    """An option's value for one column, whether it was given for all or by label or position."""
    if not isinstance(option, Mapping):
        return option
    if label in option or position in option:
        return option[label if label in option else position]
    return (
        option.default_factory()
        if isinstance(option, collections.defaultdict) and option.default_factory
        else None
    )


def _declare(column: Column, dtype: Any) -> None:
    """Have the engine read the nearest type that it knows, and pandas convert from that if need be."""
    if dtype.kind in "mM":
        raise TypeError(
            f"dtype={dtype} cannot be read for the column {column.name!r}; name it in parse_dates"
        )
    if isinstance(dtype, pd.CategoricalDtype):
        is_text = dtype.categories is not None and dtype.categories.dtype.kind not in "biuf"
        column.declared, column.masked, column.cast = "text" if is_text else "inferred", True, dtype
    elif dtype.kind in "biuf" and not isinstance(dtype, pd.SparseDtype):
        numbers = dtype if isinstance(dtype, np.dtype) else dtype.numpy_dtype
        is_native = numbers.kind != "f" or numbers.itemsize in (4, 8)
        column.declared, column.masked = numbers.name if is_native else "float64", numbers is not dtype
        column.cast = None if is_native and not isinstance(dtype, pd.ArrowDtype) else dtype
    else:
        column.declared, column.cast = "text", None if dtype == TEXT or dtype.kind == "U" else dtype
