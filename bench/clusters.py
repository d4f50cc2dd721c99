"""Each engine's cluster of two single-threaded worker processes, behind Dask's futures interface."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

from bench import tasks
from bench.workload import SHOAL

WORKERS = 2
SHAPE = {"n_workers": WORKERS, "threads_per_worker": 1}
WARM_UP_ROUNDS = 100
DASK_ON_LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}


@dataclass(frozen=True)
class Cluster:
    name: str
    module: str
    # Takes the imported module, and yields a client.
    start: Callable[[Any], AbstractContextManager[Any]]
    # Takes the client and a finished future from each worker, and gives values for `submit(workers=[...])`.
    addresses: Callable[[Any, list[Any]], list[Any]]

    def warm(self, client: Any) -> list[Any]:
        """Run a task on every worker, and return the workers' addresses."""
        by_process = {}
        for round_ in range(WARM_UP_ROUNDS):
            futures = client.map(tasks.warm, range(round_ * WORKERS, (round_ + 1) * WORKERS))
            by_process.update(zip(client.gather(futures), futures, strict=True))
            if len(by_process) >= WORKERS:
                return self.addresses(client, list(by_process.values()))
        raise RuntimeError(f"{self.name} ran tasks in fewer than {WORKERS} processes")


def require_loopback_only() -> None:
    """With a network at hand, some peers contact other hosts as they start."""
    import psutil

    if any(status.isup and name != "lo" for name, status in psutil.net_if_stats().items()):
        raise SystemExit("Other engines' clusters run only under scripts/loopback-only.")


@contextmanager
def _start_dask(distributed: Any) -> Iterator[Any]:
    with (
        distributed.LocalCluster(**SHAPE, **DASK_ON_LOOPBACK) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@contextmanager
def _start_frisky(frisky: Any) -> Iterator[Any]:
    options = {"processes": True, "dashboard_address": "127.0.0.1:0", "silence_summary": True}
    with frisky.LocalCluster(**SHAPE, **options) as cluster, cluster.get_client() as client:
        yield client


@contextmanager
def _start_ray(ray: Any) -> Iterator[Any]:
    ray.init(address="local", include_dashboard=False, num_cpus=WORKERS)
    try:
        yield _RayClient(ray)
    finally:
        ray.shutdown()


class _RayClient:
    """Ray's tasks, under the names that the other clients use."""

    def __init__(self, ray: Any) -> None:
        self.gather = ray.get
        # As with the decorator, each function is exported once.
        self._remote = cache(ray.remote)

    def submit(self, function: Callable[[Any], object], argument: object, workers: object = None) -> Any:
        """Ray cannot choose a worker, but a large result always goes through its object store."""
        return self._remote(function).remote(argument)

    def map(self, function: Callable[[Any], object], arguments: Iterable[object]) -> list[Any]:
        remote = self._remote(function).remote
        return [remote(argument) for argument in arguments]


def _listed_addresses(client: Any, _: list[Any]) -> list[Any]:
    return list(client.scheduler_info()["workers"])


def _frisky_addresses(client: Any, futures: list[Any]) -> list[Any]:
    """Its scheduler's state names a worker only as the holder of a result."""
    holders = {task["key"]: task["who_has"] for task in client.get_scheduler_state()["tasks"]}
    return [holders[future.key][0] for future in futures]


@contextmanager
def on_dask(module: str) -> Iterator[None]:
    """Make a Dask cluster the default for a module of Dask's or Shoal's, which its workers import."""
    import distributed

    with _start_dask(distributed) as client:
        client.run(tasks.load, module)
        with _shoal_client(client.cluster, module) if module.startswith(SHOAL) else nullcontext():
            yield


@contextmanager
def on_ray(module: str) -> Iterator[None]:
    """The same with two nodes of Ray, each of one core, for Daft or a module of Shoal's."""
    import ray
    from ray.cluster_utils import Cluster as Nodes

    node = {"num_cpus": 1, "memory": 6 << 30, "object_store_memory": 3 << 30}
    nodes = Nodes(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        nodes.add_node(**node)
        ray.init(nodes.address)
        if module.startswith(SHOAL):
            with _shoal_client(importlib.import_module("shoal.distributed").RayCluster(), module):
                yield
        else:
            importlib.import_module(module).set_runner_ray(noop_if_initialized=True)
            yield
    finally:
        ray.shutdown()
        nodes.shutdown()


@contextmanager
def _shoal_client(cluster: object, module: str) -> Iterator[None]:
    from shoal.distributed import Client

    with Client(cluster, dashboard_address=None) as client:
        client.run(tasks.load, module)
        yield


SHOAL_CLUSTER = Cluster(SHOAL, "shoal.distributed", lambda module: module.Client(**SHAPE), _listed_addresses)
CLUSTERS = (
    SHOAL_CLUSTER,
    Cluster("dask", "distributed", _start_dask, _listed_addresses),
    Cluster("ray", "ray", _start_ray, lambda *_: [None] * WORKERS),
    Cluster("frisky", "frisky", _start_frisky, _frisky_addresses),
)
