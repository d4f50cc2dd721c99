"""The frame workloads again with a Client open, which should cost them little."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from bench import tasks
from bench.clusters import SHOAL_CLUSTER
from bench.workload import SHOAL, SHOAL_CLIENT, Library, Workload

# How the names of those workloads start.
COVERED = (
    *("tutorial/", "parquet/", "strings/", "dates/", "groupby/", "sort/", "join/", "windows/"),
    *("tpch-", "map-partitions"),
)


def extended(workload: Workload) -> Workload:
    """Add the engine `shoal-client` after Shoal, if the workload is covered."""
    if not workload.name.startswith(COVERED):
        return workload
    shoal, *others = workload.engines
    assert isinstance(shoal, Library) and shoal.name == SHOAL
    return replace(workload, engines=(shoal, _with_client(shoal), *others))


def _with_client(engine: Library) -> Library:
    @contextmanager
    def setup(module: Any, argument: object) -> Iterator[object]:
        with SHOAL_CLUSTER.start(importlib.import_module(SHOAL_CLUSTER.module)) as client:
            SHOAL_CLUSTER.warm(client)
            # No engine is charged for its imports, or for the benchmarks' own functions.
            client.run(tasks.load, "shoal.dataframe", "bench.workloads")
            with engine.setup(module, argument) as prepared:
                yield prepared

    return replace(engine, name=SHOAL_CLIENT, setup=setup, has_peak=False)
