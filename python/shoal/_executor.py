"""Chooses where a computation runs."""

from __future__ import annotations

import atexit
import sys
import time

from shoal import config
from shoal._engine import Executor, tasks_are_running
from shoal.utils import parse_bytes

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from shoal._engine import Parcel

_THREADS = ("threads", "threading")
_CALLER = ("synchronous", "sync", "single-threaded")
_SERIALIZING = "serializing"
_PROCESSES = ("processes", "multiprocessing")
_CLUSTER = ("distributed", "dask.distributed")

_GRACE_SECONDS = 10


@atexit.register
def _let_tasks_finish() -> None:
    """A failed `compute` returns while other tasks still run, and one may be writing a file."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        return
    deadline = time.monotonic() + _GRACE_SECONDS
    while tasks_are_running() and time.monotonic() < deadline:
        time.sleep(0.002)


def checkpoint() -> None:
    """The engine calls this now and then, since Python raises interrupts only in Python code."""


class _Lazily:
    """Sends a bag's slow Python steps to the worker processes, which most programs never start."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.errands: Any = None

    def __call__(self, name: str, parcels: list[Parcel]) -> Iterator[Parcel | None]:
        from shoal.distributed._pool import offer

        return offer(self, name, parcels)


def get_executor(scheduler: Any = None, num_workers: int | None = None) -> Executor:
    """The executor that these arguments name, or else the settings, or else the open client's."""
    # Python takes whichever thread imports this first for the main one, and waits for it at exit.
    import threading  # noqa: F401

    chosen = config.get("scheduler", None, override_with=scheduler)
    if chosen is None and (current := sys.modules.get("shoal.distributed._current")):
        chosen = current.client_for_collections()
    elif chosen in _CLUSTER:
        from shoal.distributed import get_client

        chosen = get_client()
    settings = executor_settings(num_workers)
    if hasattr(chosen, "__shoal_executor__"):
        return chosen.__shoal_executor__(settings)
    if chosen in _PROCESSES:
        from shoal.distributed._pool import pool_executor

        return pool_executor(settings)
    if chosen and chosen not in (*_THREADS, *_CALLER, _SERIALIZING):
        raise ValueError(
            f"scheduler must be 'threads', 'processes', 'synchronous' or a Client, not {chosen!r}"
        )
    if not chosen:
        return Executor(send_task=_Lazily(settings), only_if_slow=True, **settings)
    return Executor(on_caller=chosen in _CALLER, serialize=chosen == _SERIALIZING, **settings)


def executor_settings(num_workers: int | None = None) -> dict[str, Any]:
    workers = config.get("num_workers", None, override_with=num_workers)
    if workers is not None and (not hasattr(workers, "__index__") or workers < 1):
        raise ValueError(f"num_workers must be a positive integer, not {workers!r}")
    limit = config.get("memory-limit", None)
    return {
        "workers": workers,
        "memory_limit": None if limit is None else parse_bytes(limit),
        "spill_folder": config.get("temporary-directory", None),
    }
