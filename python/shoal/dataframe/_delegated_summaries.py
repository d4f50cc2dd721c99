"""The less common statistics, made of the engine's or of pandas' answer for each partition."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from shoal.dataframe._convert import literal
from shoal.dataframe._core import refuse, wrap
from shoal.dataframe._elementwise import elementwise
from shoal.dataframe._exchange import check_shuffle_method, splits_out
from shoal.dataframe._layout import Layout, Pandas
from shoal.dataframe._results import Calls, Operand, Reduced, Results, gathered
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._statistics import Statistic, check_quantile_method

_COLUMNS = (1, "columns")


def _summary(source: Any, name: str, chunk: Callable[..., Any], finish: Callable[..., Any]) -> Reduced:
    """`finish` of the list of what `chunk` makes of each partition, which must be small."""
    partials = gathered(Calls(name, chunk, [Operand.of(source)], is_users=False))
    return Reduced(Calls(name, finish, [partials], is_users=False))


def _by_column(source: Any, axis: Any, numeric_only: bool, scalar_of: Callable[[Any], Scalar]) -> Any:
    from shoal.dataframe._series import of_scalars

    if axis not in (0, "index"):
        raise ValueError(f"a {type(source).__name__} has no axis {axis!r}")
    if source.ndim == 1:
        return scalar_of(source)
    source = _numbers(source, numeric_only)
    return of_scalars([scalar_of(column)._expr for _, column in source.items()], source.columns)


def _across(name: str, skipna: bool, part: pd.DataFrame) -> pd.Series:
    # For no rows, pandas gives a default index.
    return getattr(part, name)(axis=1, skipna=skipna).set_axis(part.index)


def _numbers(frame: Any, numeric_only: bool) -> Any:
    if not numeric_only:
        return frame
    frame._settle()
    return frame._numeric()


@dataclass(frozen=True)
class _Extreme:
    """Finds the label of the least or the greatest value."""

    which: str
    skipna: bool

    def __call__(self, series: Any) -> Scalar:
        meta = pd.Series(series.index._guessed_meta.to_flat_index())
        return _summary(series, f"idx{self.which}", self.best_row, self.label).scalar_like(meta)

    def best_row(self, part: pd.Series) -> pd.Series:
        if part.isna().all():
            return part.iloc[:1]
        return part.iloc[[getattr(part, f"arg{self.which}")(skipna=self.skipna)]]

    def label(self, rows: list[pd.Series]) -> Any:
        return getattr(pd.concat(row for row in rows if len(row) or row is rows[0]), f"idx{self.which}")(
            skipna=self.skipna
        )


def _ends_if_sorted(attribute: str, part: pd.Series) -> pd.Series | None:
    return part.take([0, -1] if len(part) else []) if getattr(part, attribute) else None


def _are_sorted(attribute: str, ends: list[Any]) -> bool:
    if any(pair is None for pair in ends):
        return False
    return getattr(pd.concat([pair for pair in ends if len(pair)] or ends), attribute)


def _is_monotonic(attribute: str, doc: str) -> property:
    def check(series: Any) -> Scalar:
        ends, finish = partial(_ends_if_sorted, attribute), partial(_are_sorted, attribute)
        return _summary(series, attribute, ends, finish).scalar_like(pd.Series([], dtype=bool))

    return property(check, doc=doc)


@dataclass(frozen=True)
class _Shape:
    """Skewness (the third moment) or kurtosis (the fourth)."""

    moment: int
    skipna: bool
    bias: bool
    fisher: bool = True

    def __call__(self, series: Any) -> Scalar:
        if series._expr.kind not in ("integer", "float", "bool"):
            getattr(series._meta, "skew" if self.moment == 3 else "kurt")()  # Raises pandas' own error.
        series = series.astype("float64") if series._expr.kind == "foreign" else series / 1
        deviations = series - series.mean()
        squares = deviations * deviations
        powers = squares * (deviations if self.moment == 3 else squares)
        is_constant = series.min() == series.max()
        sums = squares.sum(skipna=self.skipna), powers.sum(), is_constant
        return elementwise("moment", series.count(), *sums, function=self.from_sums)

    def from_sums(self, count: pd.Series, squares: Any, powers: Any, is_constant: Any) -> pd.Series:
        n = count.astype("float64")
        if not len(n) or pd.isna(squares) or n.iloc[0] < (1 if self.bias else self.moment):
            return n * np.nan
        if is_constant:
            return n * (np.nan if self.bias else _OF_CONSTANT)
        ratio = (powers / n) / (squares / n) ** (self.moment / 2)
        if self.moment == 3:
            return ratio if self.bias else ratio * (n * (n - 1)) ** 0.5 / (n - 2)
        excess = ratio - 3 if self.bias else ((n + 1) * (ratio - 3) + 6) * (n - 1) / ((n - 2) * (n - 3))
        return excess if self.fisher else excess + 3


_OF_CONSTANT = pd.Series([1.0] * 4).skew()


def _total_usage(options: dict[str, bool], part: Pandas) -> int:
    return int(np.sum(part.memory_usage(**options)))


def _labels_as_values(counts: pd.Series) -> pd.Series:
    return pd.Series(counts.index, dtype=counts.index.dtype)


def _mode(dropna: bool, counts: pd.Series) -> pd.Series:
    return _labels_as_values(counts).mode(dropna=dropna)


def _side_by_side(labels: pd.Index, *columns: pd.Series) -> pd.DataFrame:
    return pd.concat(columns, axis=1).set_axis(labels, axis=1)


class Summaries:
    """No answer here depends on `split_every`."""

    def _extreme(self: Any, which: str, axis: Any, skipna: bool, numeric_only: bool) -> Any:
        if self.ndim == 2 and axis in _COLUMNS:
            across = partial(_across, f"idx{which}", skipna)
            return _numbers(self, numeric_only)._map(f"idx{which}", across, keeps_divisions=True)
        return _by_column(self, axis, numeric_only, _Extreme(which, skipna))

    def idxmin(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, split_every: Any = None
    ) -> Any:
        """The label of the first least value."""
        return self._extreme("min", axis, skipna, numeric_only)

    def idxmax(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, split_every: Any = None
    ) -> Any:
        """The label of the first greatest value."""
        return self._extreme("max", axis, skipna, numeric_only)

    def _shape(self: Any, name: str, shape: _Shape, axis: Any, numeric_only: bool, nan_policy: Any) -> Any:
        if nan_policy not in (None, "omit", "propagate"):
            raise NotImplementedError(f"nan_policy={nan_policy!r} is not supported")
        shape = replace(shape, skipna=shape.skipna and nan_policy != "propagate")
        if self.ndim == 2 and axis in _COLUMNS:
            refuse(bias=(shape.bias, False), fisher=(shape.fisher, True))
            across = partial(_across, name, shape.skipna)
            return _numbers(self, numeric_only)._map(name, across, keeps_divisions=True)
        return _by_column(self, axis, numeric_only, shape)

    def skew(
        self,
        axis: Any = 0,
        bias: bool = False,
        nan_policy: str | None = None,
        numeric_only: bool = False,
        skipna: bool = True,
    ) -> Any:
        """The skewness, corrected for the size of the sample as in pandas unless `bias` is true."""
        return self._shape("skew", _Shape(3, skipna, bias), axis, numeric_only, nan_policy)

    def kurtosis(
        self,
        axis: Any = 0,
        fisher: bool = True,
        bias: bool = False,
        nan_policy: str | None = None,
        numeric_only: bool = False,
        skipna: bool = True,
    ) -> Any:
        """The excess kurtosis, corrected for the size of the sample as in pandas unless `bias` is true."""
        return self._shape("kurt", _Shape(4, skipna, bias, fisher), axis, numeric_only, nan_policy)

    kurt = kurtosis

    def median_approximate(
        self: Any, axis: Any = 0, method: str = "default", numeric_only: bool = False
    ) -> Any:
        """The median, which is exact here too."""
        check_quantile_method(method)
        return self.median(axis=axis, numeric_only=numeric_only)

    def memory_usage_per_partition(self: Any, index: bool = True, deep: bool = False) -> Any:
        """The bytes that each partition takes as a pandas object."""
        usage = partial(_total_usage, {"index": index, "deep": deep})
        calls = Calls("memory_usage", usage, [Operand.of(self)], is_users=False)
        return Results(calls, takes_scalars=True).like(pd.Series([], dtype="int64"))

    @property
    def nbytes(self) -> Any:
        """The bytes that the values take."""
        return self.memory_usage_per_partition(index=False).sum()

    def memory_usage(self: Any, deep: bool = False, index: bool = True) -> Any:
        """The bytes that the partitions take as pandas objects, for a DataFrame by column."""
        if self.ndim == 1:
            return self.memory_usage_per_partition(index, deep).sum()
        usage = methodcaller("memory_usage", index=index, deep=deep)
        return _summary(self, "memory_usage", usage, sum).like(usage(self._guessed_meta).iloc[:0])


class SeriesSummaries(Summaries):
    is_monotonic_increasing = _is_monotonic("is_monotonic_increasing", "Whether no value is below the last.")
    is_monotonic_decreasing = _is_monotonic("is_monotonic_decreasing", "Whether no value is above the last.")

    def _counts(self: Any, dropna: bool) -> Any:
        counts = self._frame.value_counts(dropna, "first-seen")
        return wrap(counts, Layout("series", None, "count", (self.name,)))._in_one_partition()

    @splits_out
    def unique(self, split_every: Any = None, split_out: Any = True, shuffle_method: Any = None) -> Any:
        """A Series of the distinct values, in the order in which they first occur."""
        check_shuffle_method(shuffle_method)
        return self._counts(False)._map("unique", _labels_as_values)

    def mode(self, dropna: bool = True, split_every: Any = None) -> Any:
        """The most frequent values, sorted."""
        counts = self._counts(dropna)
        return counts[counts == counts.max()]._map("mode", partial(_mode, dropna))

    def nunique_approx(self: Any, split_every: Any = None) -> Any:
        """The number of distinct values, a missing one included, which is exact here too."""
        return self.nunique(dropna=False)


class FrameSummaries(Summaries):
    def mode(self: Any, dropna: bool = True, split_every: Any = None, numeric_only: bool = False) -> Any:
        """The most frequent values of each column, sorted."""
        source = _numbers(self, numeric_only)
        if not len(source.columns):
            raise ValueError("a DataFrame without columns has no mode")
        first, *others = [column.mode(dropna) for _, column in source.items()]
        return first._map("mode", partial(_side_by_side, source.columns), *others)

    def nunique_approx(self: Any, split_every: Any = None) -> Any:
        """The number of distinct rows, which is exact here too."""
        frame = self._frame
        keys, rows = (
            list(zip(frame.names, frame.columns, strict=True)),
            ("rows", literal(True), Statistic("size")),
        )
        return Scalar(frame.group_by(keys, [rows], False, "first-seen").size())
