"""A group-by over the built-in month of random readings, generated on the way or held in memory."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from bench.workload import SHOAL, Bounds, Library, Workload


def _means(readings: Any) -> object:
    return readings.groupby("name").mean().compute()


@contextmanager
def _source(persisted: bool, library: Any, _: None) -> Iterator[Callable[[], object]]:
    """Yields a function that returns the frame, with the imports that it needs already done."""
    importlib.import_module(f"{library.__name__}.dataframe")
    timeseries = importlib.import_module(f"{library.__name__}.datasets").timeseries
    if persisted:
        readings = timeseries().persist()
        yield lambda: readings
    else:
        yield timeseries


def _rough(means: Any) -> object:
    """The engines draw different numbers, from the same distributions."""
    return means[["id", "x", "y"]].round({"id": -1, "x": 1, "y": 1}).reset_index(drop=True)


def _workload(name: str, persisted: bool) -> Workload:
    engines = tuple(
        Library(library, library, lambda _, source: _means(source()), partial(_source, persisted), _rough)
        for library in (SHOAL, "dask")
    )
    return Workload(f"timeseries/{name}", engines, speedup=Bounds(10, 20))


WORKLOADS = [_workload("fresh", persisted=False), _workload("persisted", persisted=True)]
