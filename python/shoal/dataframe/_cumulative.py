"""Running sums, products and extremes, which each partition takes up where the one before left off."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shoal.dataframe._core import Collection
from shoal.dataframe._halo import carried
from shoal.dataframe._layout import Pandas
from shoal.dataframe._meta import columns_of

_NEUTRAL = {"cumsum": 0.0, "cumprod": 1.0, "cummin": np.inf, "cummax": -np.inf}


def cumulative(source: Collection, name: str, skipna: bool) -> Any:
    """pandas' method `name` down the rows of all partitions."""
    running = _Running(name, skipna)
    if name == "cumprod":
        # A partition's own product may overflow where the running one does not.
        starts = carried(source, name, running.total)
    else:
        starts = carried(source._map(f"{name}-total", running.total), name, running.total_of_totals)
    return source._map(name, running.values, starts, keeps_divisions=True)


def _is_float(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"


def _by_column(
    function: Callable[[pd.Series, pd.Series], pd.Series], part: Pandas, start: Pandas, index: pd.Index
) -> Pandas:
    pairs = zip(columns_of(part), columns_of(start), strict=True)
    columns = [function(*pair).reset_index(drop=True) for pair in pairs]
    if part.ndim == 1:
        return columns[0].set_axis(index)
    whole = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(index)), copy=False)
    return whole.set_axis(part.columns, axis=1).set_axis(index)


@dataclass(frozen=True)
class _Running:
    """A total is one row, or none. A float total of NaN, as from inf - inf, is never skipped."""

    name: str
    skipna: bool

    def values(self, part: Pandas, start: Pandas) -> Pandas:
        return _by_column(partial(self._continued, self.skipna), part, start, part.index)

    def total(self, part: Pandas, start: Pandas | None = None) -> Pandas:
        start = part.iloc[:0] if start is None else start
        return _by_column(partial(self._last, self.skipna), part, start, part.index[-1:])

    def total_of_totals(self, total: Pandas, start: Pandas) -> Pandas:
        def last(column: pd.Series, start: pd.Series) -> pd.Series:
            return self._last(self.skipna and not _is_float(column), column, start)

        return _by_column(last, total, start, total.index)

    def _continued(self, skipna: bool, column: pd.Series, start: pd.Series) -> pd.Series:
        if len(start) and len(column):
            skipna = skipna and not (_is_float(start) and start.hasnans)
            # Joined with the integers that they add up to, booleans would become objects.
            column = column.astype(start.dtype) if column.dtype.kind == "b" else column
            return getattr(pd.concat([start, column], ignore_index=True), self.name)(skipna=skipna).iloc[1:]
        return getattr(column, self.name)(skipna=skipna)

    def _last(self, skipna: bool, column: pd.Series, start: pd.Series) -> pd.Series:
        running = self._continued(skipna, column, start)
        if not (skipna and len(column)):
            return running.iloc[-1:]
        if (is_present := column.notna().to_numpy()).any():
            return running.iloc[[len(column) - 1 - int(is_present[::-1].argmax())]]
        if len(start):
            return start
        return running.iloc[-1:].fillna(_NEUTRAL[self.name]) if _is_float(column) else running.iloc[-1:]
