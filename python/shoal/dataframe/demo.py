"""Made-up frames, under the name that older examples use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shoal.dataframe._frame import DataFrame

__all__ = ["make_timeseries"]


def make_timeseries(
    start: Any = "2000-01-01",
    end: Any = "2000-12-31",
    dtypes: Mapping[str, Any] | None = None,
    freq: Any = "10s",
    partition_freq: Any = "1ME",
    seed: int | None = None,
    **means: float,
) -> DataFrame:
    """`shoal.datasets.timeseries`, by default of a year in monthly partitions."""
    from shoal.datasets import timeseries

    return timeseries(start, end, freq, partition_freq, dtypes, seed, **means)
