"""The worker processes behind `scheduler="processes"`, which stay for the next computation."""

from __future__ import annotations

import threading
from typing import Any

from shoal._engine import Executor, machine
from shoal.distributed._client import Client
from shoal.distributed._cluster import LocalCluster
from shoal.distributed._graphs import ClusterExecutor

_lock = threading.Lock()
_pool: list[LocalCluster] = []


def pool_client(size: int) -> tuple[Client, int]:
    """A client of a pool of at least this size, and its true size."""
    with _lock:
        if not _pool or _pool[0].status == "closed":
            _pool[:] = [LocalCluster(n_workers=size, threads_per_worker=1, memory_limit=None)]
            _pool[0]._control._shares_environment = True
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
