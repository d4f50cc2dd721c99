"""Covariance and correlation by group. The means are joined to the rows, so no group is held whole."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from shoal._engine import Expr, Frame
from shoal.dataframe._core import refuse
from shoal.dataframe._correlation import (
    Measure,
    Pair,
    Request,
    as_matrix,
    centres,
    numbers_of,
    pairs_of,
    with_partner,
)
from shoal.dataframe._exchange import check_shuffle_method, splits_out, with_columns
from shoal.dataframe._group_functions import Keys
from shoal.dataframe._group_tables import grouped, one_row_per_label, with_key_index
from shoal.dataframe._layout import Layout
from shoal.dataframe._positions import with_row_numbers


class _Totals:
    """Takes statistics by group, and remembers the table that they are columns of."""

    table: Frame

    def __init__(self, frame: Frame, keys: Keys) -> None:
        self._frame, self._keys = frame, keys

    def __call__(self, requests: list[Request]) -> list[Expr]:
        self.table = grouped(self._frame, self._keys, requests)
        return self.table.columns


def _measured(measure: Measure, frame: Frame, keys: Keys, pairs: Sequence[Pair]) -> Frame:
    """One column for each pair, with the keys for an index."""
    refuse(observed=(keys.observed, True))
    paired, first = measure.paired(frame, pairs), _Totals(frame, keys)
    means = centres(paired, first)
    table = with_row_numbers(with_columns(first.table, means))
    joined = with_columns(frame, paired).join(table, keys.exprs, table.index, "inner")
    # The join loses the order of the rows, so each group's number leads its keys.
    columns, width = joined.columns, len(paired)
    second = _Totals(joined, Keys(columns[2 * width : -1], ["<group>", *keys.names], True, False))
    answers = measure.of(columns[:width], columns[width : 2 * width], second)
    return with_columns(second.table, answers).with_index(second.table.index[1:])


def _matrices(groupby: Any, measure: Measure, numeric_only: bool) -> Any:
    keys, numbers = groupby._keys, numbers_of(groupby._values, numeric_only)
    if not len(labels := numbers.columns):
        raise ValueError("there are no columns of numbers to compare")
    table = _measured(measure, numbers._frame, keys, pairs_of(numbers._frame.columns))
    cells = [cell for column in as_matrix(table.columns, len(labels)) for cell in column]
    wide = with_key_index(with_columns(table, cells), keys, Layout("frame", pd.RangeIndex(len(cells))))
    refuse(as_index=(keys.as_index, True))
    return one_row_per_label(wide, labels, Layout("frame", labels))


def _of_pair(groupby: Any, measure: Measure, other: Any) -> Any:
    values, keys = groupby._values, groupby._keys
    refuse(as_index=(keys.as_index, True))
    # Lining up may give other rows, and the keys must come along.
    exprs = [values._expr, *keys.exprs]
    rows, other = with_partner(values._as_frame(exprs, pd.RangeIndex(len(exprs))), other)
    own, *moved = rows._frame.columns
    table = _measured(measure, rows._frame, keys._replace(exprs=moved), [(own, other._expr)])
    return with_key_index(table, keys, Layout("series", None, values.name))


class SeriesGroupCorrelation:
    def cov(self, other: Any, min_periods: int | None = None, ddof: int = 1) -> Any:
        """Each group's covariance with another series."""
        return _of_pair(self, Measure(min_periods, ddof), other)

    def corr(self, other: Any, method: str = "pearson", min_periods: int | None = None) -> Any:
        """Pearson's correlation of each group with another series."""
        refuse(method=(method, "pearson"))
        return _of_pair(self, Measure(min_periods), other)


class FrameGroupCorrelation:
    @splits_out
    def cov(
        self,
        ddof: int = 1,
        split_every: Any = None,
        split_out: Any = None,
        numeric_only: bool = False,
        shuffle_method: str | None = None,
        *,
        min_periods: int | None = None,
    ) -> Any:
        """For each group, the covariance of each pair of columns."""
        check_shuffle_method(shuffle_method)
        return _matrices(self, Measure(min_periods, ddof), numeric_only)

    @splits_out
    def corr(
        self,
        split_every: Any = None,
        split_out: Any = None,
        numeric_only: bool = False,
        shuffle_method: str | None = None,
        *,
        method: str = "pearson",
        min_periods: int | None = None,
    ) -> Any:
        """For each group, Pearson's correlation of each pair of columns."""
        check_shuffle_method(shuffle_method)
        refuse(method=(method, "pearson"))
        return _matrices(self, Measure(min_periods, skips_infinities=True), numeric_only)
