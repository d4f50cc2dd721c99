"""Ray as the engine."""

from __future__ import annotations

import functools
import socket
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from typing import Any
from urllib.parse import urlsplit

from shoal.distributed._asynchronous import Closing, blocking
from shoal.distributed._engines.adapter import CONNECT_SECONDS, Adapter, Done, Job, Node, Started, entrance
from shoal.distributed._errors import KilledWorker
from shoal.utils import parse_timedelta

_CLIENT_PORT = 10001


def _import_ray() -> Any:
    try:
        import ray
    except ImportError:
        raise ImportError("running on Ray needs `pip install shoal[ray]`") from None
    return ray


class RayCluster(Closing):
    """The Ray that this program has joined, or else the one that is running.

    `address` and the other keywords are those of `ray.init`. Closing leaves Ray, unless the program had
    joined it already. Ray's own autoscaler sets the size.
    """

    asynchronous = False

    def __init__(self, address: str | None = None, *, timeout: Any = None, **options: Any) -> None:
        ray = _import_ray()
        self._has_joined = not ray.is_initialized()
        if self._has_joined:
            _knock(address, parse_timedelta(timeout) or CONNECT_SECONDS)
            ray.init(address or "auto", **options)
        elif address or options:
            raise ValueError(
                "this program has joined Ray already; use RayCluster() without arguments, or ray.shutdown()"
            )
        self.scheduler_address: str = address or f"ray://{ray.get_runtime_context().gcs_address}"

    @blocking
    def close(self, timeout: Any = None) -> None:
        if self._has_joined:
            self._has_joined = False
            _import_ray().shutdown()

    def __repr__(self) -> str:
        return f"RayCluster({self.scheduler_address!r})"


def _knock(address: str | None, seconds: float) -> None:
    """Ray itself tries an address for a minute or more."""
    if address is None or ":" not in address:
        return
    parts = urlsplit(address if "://" in address else f"//{address}")
    try:
        socket.create_connection((parts.hostname, parts.port or _CLIENT_PORT), seconds).close()
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"cannot reach Ray at {address}: {error}; check that `ray start --head` has run there, and that "
            f"the port is that of its client server, {_CLIENT_PORT} by default"
        ) from None


class RayAdapter(Adapter):
    name = "Ray"

    def __init__(self, cluster: RayCluster) -> None:
        self.cluster, self.address = cluster, cluster.scheduler_address
        self._module, enter = _import_ray(), entrance()

        def shoal(job: Job, outputs: int, *inputs: Any) -> Any:
            import ray

            address = ray.get_runtime_context().get_node_id()
            head, *rest = enter((address, None), job, inputs, outputs)
            return ((address, head), *rest) if outputs else (address, head)

        self._remote = self._ray.remote(shoal)

    @property
    def _ray(self) -> Any:
        # Ray would start a new cluster for any call.
        if not self._module.is_initialized():
            raise ConnectionError("this program has left Ray; open a new client")
        return self._module

    @property
    def _function(self) -> Any:
        return self._ray and self._remote

    def nodes(self) -> list[Node]:
        found = []
        for node in self._ray.nodes():
            resources, address = dict(node["Resources"]), node["NodeID"]
            threads, memory = int(resources.pop("CPU", 0)), int(resources.pop("memory", 0))
            if node["Alive"] and threads:
                host = node["NodeManagerAddress"]
                found.append(Node(address, address, host, threads, memory, memory // threads, resources))
        return found

    def check(self, wishes: dict[str, Any]) -> None:
        super().check(wishes)
        if wishes.get("priority"):
            raise self.lacks("priorities", "submit the urgent work first")

    def _placed(self, addresses: Sequence[str], is_loose: bool) -> Any:
        ways = self._module.util.scheduling_strategies
        if len(addresses) == 1:
            return ways.NodeAffinitySchedulingStrategy(addresses[0], soft=is_loose)
        if not addresses:
            return "DEFAULT"
        among = {"ray.io/node-id": ways.In(*addresses)}
        return ways.NodeLabelSchedulingStrategy(hard={} if is_loose else among, soft=among)

    def submit(
        self, name: str, job: Job, inputs: Sequence[Any], outputs: int, wishes: dict[str, Any], done: Done
    ) -> Started:
        resources = dict(wishes.get("resources", ()))
        references = self._function.options(
            name=name,
            num_returns=1 + outputs,
            num_gpus=resources.pop("GPU", None),
            resources=resources or None,
            scheduling_strategy=self._placed(wishes.get("workers", ()), wishes.get("is_loose", False)),
        ).remote(job, outputs, *inputs)
        head, *references = references if outputs else [references]

        def pass_on(future: Future[Any]) -> None:
            error = future.exception()
            done(*(future.result() if error is None else (None, self._translated(name, error))))

        head.future().add_done_callback(pass_on)
        return Started(references, functools.partial(self._cancel, head))

    def _translated(self, name: str, error: BaseException) -> BaseException:
        kinds = self._module.exceptions
        if isinstance(error, (kinds.WorkerCrashedError, kinds.NodeDiedError, kinds.OutOfMemoryError)):
            return KilledWorker(f"{name} ended every worker that Ray tried it on: {error}")
        return CancelledError(name) if isinstance(error, kinds.TaskCancelledError) else error

    def _cancel(self, reference: Any) -> None:
        if self._module.is_initialized():
            self._module.cancel(reference)

    def run(self, job: Job, addresses: list[str]) -> dict[str, Any]:
        start = [
            self._function.options(num_cpus=0, scheduling_strategy=self._placed([address], False))
            for address in addresses
        ]
        return dict(self._ray.get([function.remote(job, 0) for function in start]))

    def keep(self, value: Any) -> Any:
        return self._ray.put(value)

    def scatter(self, value: Any, addresses: list[str] | None, broadcast: bool) -> Any:
        """Ray copies it to a node when a task there needs it, which meets any wish."""
        return self.keep(value)

    def fetch(self, references: list[Any]) -> list[Any]:
        return self._ray.get(references)

    def close(self) -> None:
        """The connection is the cluster's."""
