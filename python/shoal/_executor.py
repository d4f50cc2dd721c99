"""Chooses where a computation runs."""

from __future__ import annotations

import atexit
import sys
import time

from shoal import config
from shoal._engine import Executor, tasks_are_running
from shoal.utils import parse_bytes

_THREADS = ("threads", "threading")
_CALLER = ("synchronous", "sync", "single-threaded")
_SERIALIZING = "serializing"


_GRACE_SECONDS = 10


@atexit.register
def _let_tasks_finish() -> None:
    """A failed `compute` returns while other tasks still run, and one may be writing a file."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        return
    deadline = time.monotonic() + _GRACE_SECONDS
    while tasks_are_running() and time.monotonic() < deadline:
        time.sleep(0.002)


def get_executor(scheduler: str | None = None, num_workers: int | None = None) -> Executor:
    """The executor that these arguments name, or else the settings."""
    # Python takes whichever thread imports this first for the main one, and waits for it at exit.
    import threading  # noqa: F401

    name = config.get("scheduler", None, override_with=scheduler) or "threads"
    if name not in (*_THREADS, *_CALLER, _SERIALIZING):
        raise ValueError(f"scheduler must be 'threads' or 'synchronous', not {name!r}")
    workers = config.get("num_workers", None, override_with=num_workers)
    if workers is not None and (not hasattr(workers, "__index__") or workers < 1):
        raise ValueError(f"num_workers must be a positive integer, not {workers!r}")
    limit = config.get("memory-limit", None)
    return Executor(
        workers=workers,
        on_caller=name in _CALLER,
        serialize=name == _SERIALIZING,
        memory_limit=None if limit is None else parse_bytes(limit),
        spill_folder=config.get("temporary-directory", None),
    )
