"""Lists the groups that have no rows too, for `observed=False`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from shoal.dataframe._convert import levels_of
from shoal.dataframe._layout import Pandas
from shoal.dataframe._meta import columns_of
from shoal.dataframe._statistics import Statistic

# The statistics that have an answer for no rows, and the method of an empty result that gives it.
_OF_NO_ROWS = dict.fromkeys(("sum", "count", "size", "nunique"), "sum")
_OF_NO_ROWS |= {name: name for name in ("prod", "any", "all")}


class EveryGroup(NamedTuple):
    """Takes the statistics of all groups, also those with a missing key, whose other keys count as seen."""

    statistics: Sequence[Statistic]
    dropna: bool

    def __call__(self, result: Pandas) -> Pandas:
        levels = [self._labels(level) for level in levels_of(result.index)]
        index = pd.MultiIndex.from_product(levels) if len(levels) > 1 else levels[0]
        columns = [_filled(*pair, index) for pair in zip(columns_of(result), self.statistics, strict=True)]
        if result.ndim == 1:
            return columns[0]
        return pd.DataFrame(dict(enumerate(columns)), index).set_axis(result.columns, axis=1)

    def _labels(self, level: pd.Index) -> pd.Index:
        labels = level.unique()
        if isinstance(level, pd.CategoricalIndex):
            codes = [*range(len(level.categories)), *([-1] if level.hasnans else [])]
            labels = pd.Index(pd.Categorical.from_codes(codes, dtype=level.dtype), name=level.name)
        return (labels.dropna() if self.dropna else labels).sort_values()


def _filled(column: pd.Series, statistic: Statistic, index: pd.Index) -> pd.Series:
    if statistic.name not in _OF_NO_ROWS or statistic.min_count:
        return column.reindex(index)
    return column.reindex(index, fill_value=getattr(column.iloc[:0], _OF_NO_ROWS[statistic.name])())
