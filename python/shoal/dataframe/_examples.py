"""Made-up rows of given dtypes, for calls whose answer for no rows does not show their `meta`."""

from __future__ import annotations

from typing import Any

import pandas as pd

from shoal.dataframe._convert import levels_of
from shoal.dataframe._layout import Pandas
from shoal.dataframe._meta import columns_of, make_meta


def meta_nonempty(x: Any) -> Pandas:
    """A pandas object of two made-up rows, with the labels and dtypes of `x`."""
    meta = make_meta(x)
    if isinstance(meta, pd.RangeIndex):
        return pd.RangeIndex(2, name=meta.name)
    if isinstance(meta, pd.Index):
        levels = [pd.Index(_two(level.dtype), name=level.name) for level in levels_of(meta)]
        return pd.MultiIndex.from_arrays(levels) if isinstance(meta, pd.MultiIndex) else levels[0]
    index, columns = meta_nonempty(meta.index), [_two(column.dtype) for column in columns_of(meta)]
    if meta.ndim == 1:
        return columns[0].set_axis(index).rename(meta.name)
    return pd.DataFrame(dict(enumerate(columns)), range(2)).set_axis(meta.columns, axis=1).set_axis(index)


def _two(dtype: Any) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype):
        # Made-up categories would pass for known ones.
        return pd.Series(dtype.categories[[0, -1]] if len(dtype.categories) else [None, None], dtype=dtype)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.Series(pd.period_range("2000-01-01", periods=2, freq=dtype.freq))
    if isinstance(dtype, pd.IntervalDtype):
        return pd.Series(pd.interval_range(0, 2, closed=dtype.closed or "right")).astype(dtype)
    if dtype.kind in "mM":
        times = pd.date_range("2000-01-01", periods=2, tz=getattr(dtype, "tz", None))
        return pd.Series(times if dtype.kind == "M" else times - times[0]).astype(dtype)
    if dtype.kind in "biufc":
        return pd.Series([False, True] if dtype.kind == "b" else [1, 2]).astype(dtype)
    # Missing values are all that every other dtype is sure to hold.
    return pd.Series(["a", "b"] if pd.api.types.is_string_dtype(dtype) else [None, None], dtype=dtype)
