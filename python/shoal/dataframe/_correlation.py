"""Covariance and correlation, over the rows where both of a pair of columns have a value."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any

from shoal._engine import Frame
from shoal.dataframe._convert import levels_of, table_of
from shoal.dataframe._core import refuse, wrap
from shoal.dataframe._elementwise import aligned, as_lazy, elementwise, is_series
from shoal.dataframe._layout import Layout


def _deviations(one: Any, other: Any) -> tuple[Any, Any, Any]:
    """Each from its mean, which keeps the sums of their products accurate, and the number of pairs."""
    one, other = one.astype("float64"), other.astype("float64")
    one, other = one.where(other.notna()), other.where(one.notna())
    return one - one.mean(), other - other.mean(), one.count()


def _covariance(one: Any, other: Any, min_periods: int | None) -> Any:
    one, other, pairs = _deviations(one, other)
    return (one * other).sum(min_count=max(min_periods or 0, 2)) / (pairs - 1)


def _correlation(one: Any, other: Any, min_periods: int | None) -> Any:
    one, other, _ = _deviations(one, other)
    spread = ((one * one).sum() * (other * other).sum()) ** 0.5
    ratio = (one * other).sum(min_count=max(min_periods or 0, 2)) / spread
    return elementwise("np.minimum", elementwise("np.maximum", ratio, -1.0), 1.0)


def _of_pair(measure: Callable[..., Any], series: Any, other: Any, min_periods: int | None) -> Any:
    if not is_series(other):
        raise TypeError(f"other must be a Series, not a {type(other).__name__}")
    return measure(*aligned([series, as_lazy(other)], outer=False), min_periods)


def _matrix(measure: Callable[..., Any], frame: Any, min_periods: int | None, numeric_only: bool) -> Any:
    frame._settle()
    numbers = frame._numeric()
    if not numeric_only and (others := frame.columns.difference(numbers.columns).tolist()):
        raise ValueError(f"the columns {others} do not hold numbers; pass numeric_only=True to skip them")
    columns = [numbers._as_series(column, None) for column in numbers._frame.columns]
    positions, cells = range(len(columns)), {}
    for row, column in combinations_with_replacement(positions, 2):
        cells[row, column] = cells[column, row] = measure(columns[row], columns[column], min_periods)._expr
    layout = Layout("frame", numbers.columns, index_names=tuple(numbers.columns.names))
    scalars = [[cells[row, column] for row in positions] for column in positions]
    return wrap(
        Frame.from_scalars(table_of(*levels_of(numbers.columns)), layout.column_names, scalars), layout
    )


class SeriesCorrelation:
    def cov(self, other: Any, min_periods: int | None = None, split_every: Any = False) -> Any:
        """The covariance with another series."""
        return _of_pair(_covariance, self, other, min_periods)

    def corr(
        self, other: Any, method: str = "pearson", min_periods: int | None = None, split_every: Any = False
    ) -> Any:
        """Pearson's correlation with another series."""
        refuse(method=(method, "pearson"))
        return _of_pair(_correlation, self, other, min_periods)


class FrameCorrelation:
    def cov(
        self, min_periods: int | None = None, numeric_only: bool = False, split_every: Any = False
    ) -> Any:
        """The covariance of each pair of columns."""
        return _matrix(_covariance, self, min_periods, numeric_only)

    def corr(
        self,
        method: str = "pearson",
        min_periods: int | None = None,
        numeric_only: bool = False,
        split_every: Any = False,
    ) -> Any:
        """Pearson's correlation of each pair of columns."""
        refuse(method=(method, "pearson"))
        return _matrix(_correlation, self, min_periods, numeric_only)
