"""Futures on two worker processes, where scheduling and transport are all that there is to time."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from bench import memory, tasks
from bench.clusters import CLUSTERS, SHOAL_CLUSTER, Cluster, require_loopback_only
from bench.workload import Bounds, Calls, Items, Library, Workload

BATCHES = 100
# By then the allocators and tables have grown to what one batch needs.
EARLY_BATCH = 10


@dataclass(frozen=True)
class Job:
    """What a timed function receives: a warm cluster, and the workload's input."""

    client: Any
    workers: list[Any]
    count: int


def _on_warm(cluster: Cluster, run: Callable[[Job], object]) -> Library:
    @contextmanager
    def setup(module: Any, count: int) -> Iterator[Job]:
        _check_network(cluster)
        with cluster.start(module) as client:
            yield Job(client, cluster.warm(client), count)

    return Library(cluster.name, cluster.module, lambda _, job: run(job), setup, has_peak=False)


def _from_cold(cluster: Cluster) -> Library:
    @contextmanager
    def setup(*_: object) -> Iterator[None]:
        _check_network(cluster)
        yield

    def run(module: Any, _: None) -> object:
        with cluster.start(module) as client:
            return _result(client, client.submit(tasks.increment, 1))

    return Library(cluster.name, cluster.module, run, setup, has_peak=False)


def _check_network(cluster: Cluster) -> None:
    if cluster is not SHOAL_CLUSTER:
        require_loopback_only()


def _engines(run: Callable[[Job], object]) -> tuple[Library, ...]:
    return tuple(_on_warm(cluster, run) for cluster in CLUSTERS)


def _result(client: Any, future: Any) -> object:
    # Ray's references have no such method.
    return future.result() if hasattr(future, "result") else client.gather(future)


def _map(job: Job) -> object:
    return job.client.gather(job.client.map(tasks.increment, range(job.count)))


def _round_trips(job: Job) -> object:
    return [_result(job.client, job.client.submit(tasks.increment, number)) for number in range(job.count)]


def _incremented(count: int) -> list[int]:
    return list(range(1, count + 1))


def _pass_array(job: Job) -> object:
    maker, reader = job.workers
    array = job.client.submit(tasks.make_array, job.count, workers=[maker])
    return _result(job.client, job.client.submit(tasks.total, array, workers=[reader]))


def _batches(job: Job) -> tuple[int, tuple[int, int]]:
    """Return the sum of the results, and the resident bytes after an early batch and after the last."""
    total, resident = 0, []
    for batch in range(1, BATCHES + 1):
        numbers = range(job.count * (batch - 1) // BATCHES, job.count * batch // BATCHES)
        total += sum(job.client.gather(job.client.map(tasks.increment, numbers)))
        if batch in (EARLY_BATCH, BATCHES):
            gc.collect()
            # Results are freed in the background, so a task on each worker follows the order to free them.
            for number, worker in enumerate(job.workers):
                job.client.submit(tasks.increment, number, workers=[worker], pure=False).result()
            resident.append(memory.resident_bytes())
    early, last = resident
    return total, (early, last)


WORKLOADS = [
    Workload("cluster/map", _engines(_map), Calls(20_000), _incremented, speedup=Bounds(2, 8)),
    Workload("cluster/round-trips", _engines(_round_trips), Calls(500), _incremented, speedup=Bounds(2, 4)),
    Workload("cluster/start", tuple(map(_from_cold, CLUSTERS)), expected=lambda _: 2, speedup=Bounds(2, 5)),
    Workload(
        "cluster/array",
        _engines(_pass_array),
        Items(10**9 // 8),
        expected=lambda length: length * (length - 1) / 2,
        speedup_over={"ray": Bounds(1, 2)},
    ),
    Workload(
        "cluster/memory",
        (
            replace(
                _on_warm(SHOAL_CLUSTER, _batches), answer=lambda both: both[0], resident=lambda both: both[1]
            ),
        ),
        Calls(2_000_000),
        expected=lambda calls: calls * (calls + 1) // 2,
        # Flat: a tenth more is about ten bytes a task, less than any record of one.
        memory_growth=Bounds(1.1),
    ),
]
