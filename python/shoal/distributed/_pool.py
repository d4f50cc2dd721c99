"""The worker processes behind `scheduler="processes"`, which stay for the next computation."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any

from shoal._engine import Executor, Parcel, machine
from shoal.distributed import _current
from shoal.distributed._client import Client
from shoal.distributed._cluster import LocalCluster
from shoal.distributed._graphs import ClusterExecutor, task_errands
from shoal.distributed._pickling import CannotSend

_lock = threading.RLock()
_pool: list[LocalCluster] = []


def _renew_lock() -> None:
    """The thread that held it does not exist in a forked child."""
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def pool_client(size: int) -> tuple[Client, int]:
    """A client of a pool of at least this size, and its true size."""
    with _lock:
        if not _pool or _pool[0].status == "closed":
            _pool[:] = [
                LocalCluster(n_workers=size, threads_per_worker=1, memory_limit=None, dashboard_address=None)
            ]
            _pool[0]._control._shares_environment = True
            _pool[0]._control._heeds_annotations = False
        client = _pool[0]._control
        if (wanted := client._session.order()["wanted"]) < size:
            _pool[0].scale(size)
        return client, max(size, wanted)


def pool_executor(settings: dict[str, Any]) -> Executor:
    width = settings["workers"] or machine()[0]
    client, size = pool_client(width)
    return ClusterExecutor(
        client, settings | {"workers": width if width < size else None}, {}, drives_here=True
    )


def offer(run: Any, name: str, parcels: list[Parcel]) -> Iterator[Parcel | None]:
    """Send a task that nobody asked to have sent, so that one which cannot be is left to the caller.

    `run` has the executor's `settings`, and a place for its `errands`.
    """
    size = run.settings["workers"] or machine()[0]
    if size == 1 or _current.is_worker_process:
        return
    with _lock:
        run.errands = run.errands or task_errands(pool_client(size)[0], run.settings, {})
    with contextlib.suppress(CannotSend):
        yield from run.errands(name, parcels)
