"""Chooses where a computation runs."""

from __future__ import annotations

import atexit
import sys
import time

from shoal import config
from shoal._annotations import WISHES, annotate, wishes_for_all
from shoal._computation import tick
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
    tick()


class _Lazily:
    """Sends a bag's slow Python steps to the worker processes, which most programs never start."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.errands: Any = None

    def __call__(self, name: str, parcels: list[Parcel]) -> Iterator[Parcel | None]:
        from shoal.distributed._pool import offer

        return offer(self, name, parcels)


def choose_scheduler(scheduler: Any = None) -> Any:
    """The scheduler that is given, or else that of the settings, or else the open client, if any."""
    configured = config.get("scheduler", None)
    chosen = configured if scheduler is None else scheduler
    if hasattr(chosen, "__shoal_scheduler__"):
        # A configured function may well be what called `shoal.get`.
        chosen = chosen.__shoal_scheduler__() or (None if callable(configured) else configured)
    if isinstance(chosen, str):
        chosen = chosen.lower()
    if chosen is None and (current := sys.modules.get("shoal.distributed._current")):
        return current.client_for_collections()
    if chosen in _CLUSTER:
        from shoal.distributed import get_client

        return get_client()
    owner = getattr(chosen, "__self__", None)
    return owner if hasattr(owner, "__shoal_executor__") else chosen


def _with_wishes(client: Any, settings: dict[str, Any], wishes: dict[str, Any]) -> Executor:
    if unknown := wishes.keys() - {*WISHES, "fifo_timeout"}:
        raise TypeError(f"compute and persist take no keyword {', '.join(sorted(unknown))}")
    if not hasattr(client, "__shoal_executor__"):
        raise ValueError(f"{', '.join(wishes)} can be heeded only by a Client; start one first")
    with annotate(**wishes):
        return client.__shoal_executor__(settings)


def get_executor(
    scheduler: Any = None, num_workers: int | None = None, wishes: dict[str, Any] | None = None
) -> Executor:
    """The executor of `choose_scheduler`. `wishes` are the keywords that only a client heeds."""
    # Python takes whichever thread imports this first for the main one, and waits for it at exit.
    import threading  # noqa: F401

    chosen, settings = choose_scheduler(scheduler), executor_settings(num_workers)
    wishes_for_all()
    if wishes and (wishes := {name: value for name, value in wishes.items() if value is not None}):
        return _with_wishes(chosen, settings, wishes)
    if hasattr(chosen, "__shoal_executor__"):
        return chosen.__shoal_executor__(settings)
    pool = config.get("pool", None) if chosen in (None, *_THREADS, *_PROCESSES) else None
    if pool or callable(chosen) or hasattr(chosen, "submit"):
        from shoal._outside_schedulers import ThroughFunction, on_pool

        return ThroughFunction(chosen, settings) if callable(chosen) else on_pool(pool or chosen, settings)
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
