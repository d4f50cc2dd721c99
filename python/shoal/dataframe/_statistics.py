"""The statistics that frames, series and group-bys share. Each says what it wants in one `Statistic`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from pandas.io.formats.format import format_percentiles


class Statistic(NamedTuple):
    name: str
    parameter: float | None = None
    skipna: bool = True
    min_count: int = 0


def check_quantile_method(method: str) -> None:
    """Dask's methods are ways to come near the quantile, and each stands for the exact one."""
    if method not in ("default", "dask", "tdigest"):
        raise ValueError(f"method must be 'default', 'dask' or 'tdigest', not {method!r}")


def labelled_quantiles(percentiles: Iterable[float] | None) -> list[tuple[str, float]]:
    """The rows of `describe` between the minimum and the maximum."""
    fractions = sorted(map(float, (0.25, 0.5, 0.75) if percentiles is None else percentiles))
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(f"percentiles must be between 0 and 1, not {fractions}")
    if len(set(fractions)) < len(fractions):
        raise ValueError(f"percentiles cannot repeat, as in {fractions}")
    return list(zip(format_percentiles(np.array(fractions)) if fractions else (), fractions, strict=True))


class Reductions:
    """`axis=1` reduces each row, and None all values. No answer depends on `split_every`."""

    def _reduce(self, statistic: Statistic, axis: Any, numeric_only: bool) -> Any:
        raise NotImplementedError

    def sum(
        self,
        axis: Any = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        min_count: int = 0,
        split_every: Any = None,
    ) -> Any:
        """The sum."""
        return self._reduce(Statistic("sum", None, skipna, min_count), axis, numeric_only)

    def prod(
        self,
        axis: Any = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        min_count: int = 0,
        split_every: Any = None,
    ) -> Any:
        """The product."""
        return self._reduce(Statistic("prod", None, skipna, min_count), axis, numeric_only)

    product = prod

    def mean(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, split_every: Any = None
    ) -> Any:
        """The mean."""
        return self._reduce(Statistic("mean", None, skipna), axis, numeric_only)

    def median(self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False) -> Any:
        """The exact median."""
        return self._reduce(Statistic("median", None, skipna), axis, numeric_only)

    def min(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, split_every: Any = None
    ) -> Any:
        """The least value."""
        return self._reduce(Statistic("min", None, skipna), axis, numeric_only)

    def max(
        self, axis: Any = 0, skipna: bool = True, numeric_only: bool = False, split_every: Any = None
    ) -> Any:
        """The greatest value."""
        return self._reduce(Statistic("max", None, skipna), axis, numeric_only)

    def count(self, axis: Any = 0, numeric_only: bool = False, split_every: Any = None) -> Any:
        """The number of values that are not missing."""
        return self._reduce(Statistic("count"), axis, numeric_only)

    def var(
        self,
        axis: Any = 0,
        skipna: bool = True,
        ddof: float = 1,
        numeric_only: bool = False,
        split_every: Any = None,
    ) -> Any:
        """The variance."""
        return self._reduce(Statistic("var", ddof, skipna), axis, numeric_only)

    def std(
        self,
        axis: Any = 0,
        skipna: bool = True,
        ddof: float = 1,
        numeric_only: bool = False,
        split_every: Any = None,
    ) -> Any:
        """The standard deviation."""
        return self._reduce(Statistic("std", ddof, skipna), axis, numeric_only)

    def sem(
        self,
        axis: Any = 0,
        skipna: bool = True,
        ddof: float = 1,
        numeric_only: bool = False,
        split_every: Any = None,
    ) -> Any:
        """The standard error of the mean."""
        return self._reduce(Statistic("sem", ddof, skipna), axis, numeric_only)

    def any(self, axis: Any = 0, skipna: bool = True, split_every: Any = None) -> Any:
        """Whether any value is true."""
        return self._reduce(Statistic("any", None, skipna), axis, False)

    def all(self, axis: Any = 0, skipna: bool = True, split_every: Any = None) -> Any:
        """Whether every value is true."""
        return self._reduce(Statistic("all", None, skipna), axis, False)
