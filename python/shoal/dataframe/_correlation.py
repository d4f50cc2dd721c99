"""Covariance and correlation, over the rows where both of a pair of columns have a value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from shoal._engine import Expr, Frame
from shoal.dataframe._casts import cast
from shoal.dataframe._convert import levels_of, literal, table_of
from shoal.dataframe._core import refuse, wrap
from shoal.dataframe._elementwise import aligned, as_lazy, is_series
from shoal.dataframe._layout import Layout
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._statistics import Statistic

Pair = tuple[Expr, Expr]
Request = tuple[str, Expr, Statistic]


def _call(name: str, *arguments: Expr | float) -> Expr:
    return Expr.call(name, [each if isinstance(each, Expr) else literal(each) for each in arguments])


def _clipped(value: Expr, least: Expr | float, greatest: Expr | float) -> Expr:
    return _call("np.minimum", _call("np.maximum", value, least), greatest)


def in_runs(exprs: Sequence[Expr], length: int) -> list[Sequence[Expr]]:
    return [exprs[at : at + length] for at in range(0, len(exprs), length)]


def centres(columns: Sequence[Expr], reduce: Callable[[list[Request]], Sequence[Expr]]) -> list[Expr]:
    """The means. That of a constant is exact, or rounding would give it a correlation."""
    found = reduce([(name, each, Statistic(name)) for each in columns for name in ("mean", "min", "max")])
    return [_clipped(*run) for run in in_runs(found, 3)]


@dataclass(frozen=True)
class Measure:
    """Two passes: one for the means, which keeps the sums of products accurate, and one for those sums."""

    min_periods: int | None
    ddof: int | None = None
    """None for the correlation."""
    skips_infinities: bool = False

    def paired(self, frame: Frame, pairs: Sequence[Pair]) -> list[Expr]:
        """The two columns of each pair as floats, missing wherever either is."""
        test, columns = "np.isfinite" if self.skips_infinities else "notna", []
        for pair in pairs:
            floats = [cast(frame, "<values>", column, "float64") for column in pair]
            has_both = _call("and", *(_call(test, column) for column in floats))
            columns += [_call("where", column, has_both, np.nan) for column in floats]
        return columns

    def of(
        self,
        paired: Sequence[Expr],
        means: Sequence[Expr],
        reduce: Callable[[list[Request]], Sequence[Expr]],
    ) -> list[Expr]:
        """The answer for each pair."""
        deviations = [_call("sub", column, mean) for column, mean in zip(paired, means, strict=True)]
        requests = [request for pair in in_runs(deviations, 2) for request in self._requests(*pair)]
        return [self._finished(*run) for run in in_runs(reduce(requests), 3 if self.ddof is None else 2)]

    def _requests(self, one: Expr, other: Expr) -> list[Request]:
        fewest = max(self.min_periods or 0, 2 if self.ddof is None else self.ddof + 1)
        products = ("products", _call("mul", one, other), Statistic("sum", min_count=fewest))
        if self.ddof is not None:
            return [products, ("pairs", one, Statistic("count"))]
        return [products, *(("squares", _call("mul", each, each), Statistic("sum")) for each in (one, other))]

    def _finished(self, products: Expr, *totals: Expr) -> Expr:
        if self.ddof is not None:
            return _call("truediv", products, _call("sub", totals[0], self.ddof))
        return _clipped(_call("truediv", products, _call("np.sqrt", _call("mul", *totals))), -1.0, 1.0)


def numbers_of(frame: Any, numeric_only: bool) -> Any:
    """The columns that a matrix is made of. Objects may be numbers, which only computing shows."""
    dtypes = frame._meta.dtypes
    numbers = frame._numeric()
    if numeric_only:
        return numbers
    if others := [label for label, dtype in dtypes.items() if label not in numbers and dtype != "object"]:
        raise ValueError(f"the columns {others} do not hold numbers; pass numeric_only=True to skip them")
    return frame


def pairs_of(columns: Sequence[Expr]) -> list[Pair]:
    return list(combinations_with_replacement(columns, 2))


def as_matrix(answers: Sequence[Expr], width: int) -> list[list[Expr]]:
    """The answers for `pairs_of` some columns, as a symmetric matrix."""
    cells = dict(zip(combinations_with_replacement(range(width), 2), answers, strict=True))
    return [[cells[min(row, at), max(row, at)] for at in range(width)] for row in range(width)]


def with_partner(source: Any, other: Any) -> list[Any]:
    if not is_series(other):
        raise TypeError(f"other must be a Series, not a {type(other).__name__}")
    return aligned([source, as_lazy(other)], outer=False)


def _measured(measure: Measure, frame: Frame, pairs: Sequence[Pair]) -> list[Expr]:
    paired = measure.paired(frame, pairs)
    return measure.of(paired, centres(paired, frame.reduce), frame.reduce) if pairs else []


def _ranks(values: Any) -> Any:
    """Each value's rank, which for equal values is the mean of theirs."""
    sizes = values.groupby(values).size()
    table, layout = (sizes.cumsum() - (sizes - 1) / 2)._frame, values._layout
    found = values._frame.look_up([values._expr], table, table.index)
    return wrap(found.select(layout.column_names, found.columns), layout)


def _of_ranks(measure: Measure, source: Any, pairs: Sequence[Pair]) -> list[Expr]:
    """Spearman's correlations. Only the rows where both of a pair have a value are ranked."""
    ranks = [_ranks(source._as_series(column, None)) for column in measure.paired(source._frame, pairs)]
    return [_of_pair(measure, *pair)._expr for pair in zip(ranks[::2], ranks[1::2], strict=True)]


def _is_by_rank(method: Any) -> bool:
    if method != "spearman":
        refuse(method=(method, "pearson"))
    return method == "spearman"


def _of_pair(measure: Measure, series: Any, other: Any) -> Scalar:
    series, other = with_partner(series, other)
    return Scalar(_measured(measure, series._frame, [(series._expr, other._expr)])[0])


def _matrix(measure: Measure, frame: Any, numeric_only: bool, by_rank: bool = False) -> Any:
    numbers = numbers_of(frame, numeric_only)
    labels = numbers.columns
    pairs = pairs_of(numbers._frame.columns)
    answers = _of_ranks(measure, numbers, pairs) if by_rank else _measured(measure, numbers._frame, pairs)
    layout = Layout("frame", labels, index_names=tuple(labels.names))
    scalars = as_matrix(answers, len(labels))
    return wrap(Frame.from_scalars(table_of(*levels_of(labels)), layout.column_names, scalars), layout)


class SeriesCorrelation:
    def cov(
        self, other: Any, min_periods: int | None = None, split_every: Any = False, *, ddof: int = 1
    ) -> Any:
        """The covariance with another series."""
        return _of_pair(Measure(min_periods, ddof), self, other)

    def corr(
        self, other: Any, method: str = "pearson", min_periods: int | None = None, split_every: Any = False
    ) -> Any:
        """Pearson's or Spearman's correlation with another series."""
        if _is_by_rank(method):
            series, other = with_partner(self, other)
            return Scalar(_of_ranks(Measure(min_periods), series, [(series._expr, other._expr)])[0])
        return _of_pair(Measure(min_periods), self, other)

    def autocorr(self: Any, lag: int = 1, split_every: Any = False) -> Any:
        """Pearson's correlation of each value with the one `lag` rows before it."""
        return self.corr(self.shift(lag))


class FrameCorrelation:
    def cov(
        self,
        min_periods: int | None = None,
        numeric_only: bool = False,
        split_every: Any = False,
        *,
        ddof: int = 1,
    ) -> Any:
        """The covariance of each pair of columns."""
        return _matrix(Measure(min_periods, ddof), self, numeric_only)

    def corr(
        self,
        method: str = "pearson",
        min_periods: int | None = None,
        numeric_only: bool = False,
        split_every: Any = False,
    ) -> Any:
        """Pearson's or Spearman's correlation of each pair of columns."""
        return _matrix(Measure(min_periods, skips_infinities=True), self, numeric_only, _is_by_rank(method))
