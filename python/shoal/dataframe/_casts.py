"""Converts a column to a dtype, as `astype` does."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame
from shoal.dataframe._convert import literal, only_column, table_of
from shoal.dataframe._statistics import Statistic

# A day, a second, a millisecond, a microsecond and a nanosecond.
_STEPS = np.array([86_400 * 10**9, 10**9, 10**6, 10**3, 1], dtype="m8[ns]")


def dtype_of(column: Expr) -> Any:
    """The column's dtype, as far as that is known without reading."""
    return only_column(column.meta()).dtype


def cast(frame: Frame, name: str, column: Expr, dtype: Any) -> Expr:
    """One of the frame's columns in another dtype."""
    dtype = pd.api.types.pandas_dtype(dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        if dtype.categories is None:
            return _categorized(frame, name, column, dtype.ordered)
        # Not cached, as dtypes whose categories differ only in order are equal.
        return Expr.call("cast", [column, _witness.__wrapped__(dtype)])
    if isinstance(dtype, pd.StringDtype) and column.kind in ("timestamp", "duration"):
        # pandas writes every time to the precision that the finest of them needs.
        finest = Expr.call("precision", [column], _precision)
        (precision,) = frame.reduce([(name, finest, Statistic("max"))])
        return Expr.call("cast", [column, precision], functools.partial(_written, dtype))
    if dtype.kind in "OSU":
        column = frame.uniform(column)
    if isinstance(dtype, np.dtype) and dtype.kind in "SUV":
        # An empty column of these has a width, which would cut the values short.
        return Expr.call("astype", [column, literal(dtype)])
    return Expr.call("cast", [column, _witness(dtype)])


@functools.lru_cache(maxsize=64)
def _witness(dtype: Any) -> Expr:
    return Expr.literal(table_of(pd.Series([], dtype=dtype)))


def _categorized(frame: Frame, name: str, column: Expr, ordered: bool | None) -> Expr:
    if column.kind != "category":
        dtype = dtype_of(column) if column.kind == "foreign" or column.is_masked else None
        column = frame.categorize(name, column)
        if dtype is not None:
            column = Expr.call("type_categories", [column], functools.partial(_with_categories_of, dtype))
        ordered = ordered or None
    if ordered is None:
        return column
    return Expr.call("astype", [column, literal(pd.CategoricalDtype(ordered=ordered))])


def _with_categories_of(dtype: Any, column: pd.Series) -> pd.Series:
    """The categories keep a nullable dtype, and objects get the dtype that suits them."""
    return column.cat.rename_categories(column.cat.categories.astype(dtype).infer_objects())


def _precision(times: pd.Series) -> pd.Series:
    """For each time, the position in `_STEPS` of the longest step that divides it."""
    ticks = np.where(times.isna(), 0, times.array.asi8)
    steps = np.maximum(_STEPS // np.timedelta64(1, times.dt.unit), 1)
    return pd.Series(sum(ticks % step != 0 for step in steps))


def _written(dtype: Any, times: pd.Series, precision: Any) -> pd.Series:
    if not len(times):
        return times.astype(dtype)
    # One more value stands for the finest, which may be in another batch.
    ticks = _STEPS[int(precision)] // np.timedelta64(1, times.dt.unit)
    return pd.Series(np.append(times.array.asi8, ticks)).astype(times.dtype).astype(dtype).iloc[:-1]
