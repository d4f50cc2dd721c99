"""What it costs to have the dashboard open, and whether its page keeps up."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from bench.workload import SHOAL, Bounds, Items, Library, Program, Workload
from bench.workloads import cluster, csv, shuffles

WATCHED = ("tutorial/describe", "groupby/text-5m", "cluster/map")
MOST_SLOWDOWN = Bounds(1.03)


def _beside(viewer: str, engine: Library, is_watched: bool) -> Library:
    """Unwatched, there is no dashboard, and the viewer idles."""

    @contextmanager
    def setup(module: Any, argument: object) -> Iterator[object]:
        from shoal.diagnostics import Dashboard

        with Dashboard(0) if is_watched else nullcontext() as dashboard:
            command = [sys.executable, "-m", "bench.viewer", viewer, dashboard.link if dashboard else ""]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                assert process.stdout and process.stdout.readline()
                with engine.setup(module, argument) as prepared:
                    yield prepared

    return replace(engine, name=SHOAL if is_watched else f"{SHOAL}-unwatched", setup=setup, has_peak=False)


def _variants(workload: Workload) -> Iterator[Workload]:
    """With a browser on the same cores, and with only its requests, as from another machine."""
    shoal = workload.engines[0]
    assert isinstance(shoal, Library)
    for viewer in ("browser", "requests"):
        engines = _beside(viewer, shoal, True), _beside(viewer, shoal, False)
        name = f"dashboard/{viewer}/{workload.name.partition('/')[2]}"
        yield Workload(
            name, engines, workload.input, workload.expected, slowdown_over={engines[1].name: MOST_SLOWDOWN}
        )


_PLAIN = [
    workload for area in (csv, shuffles, cluster) for workload in area.WORKLOADS if workload.name in WATCHED
]
WORKLOADS = [
    *(variant for workload in _PLAIN for variant in _variants(workload)),
    Workload(
        "dashboard/longest-stall",
        (Program(SHOAL, lambda tasks: [sys.executable, "-m", "bench.viewer", "stall", str(tasks)]),),
        Items(1_000_000),
        seconds=Bounds(0.2, 0.05),
    ),
]
