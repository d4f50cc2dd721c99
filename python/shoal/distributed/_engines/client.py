"""The client of a Ray or Dask cluster."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any

import shoal
from shoal.diagnostics._dashboard import DEFAULT_ADDRESS, Dashboard, serve_unless_off
from shoal.distributed._asynchronous import blocking
from shoal.distributed._client import Client
from shoal.distributed._engines.adapter import Adapter
from shoal.distributed._engines.executor import EngineExecutor
from shoal.distributed._engines.on_ray import RayAdapter, RayCluster
from shoal.distributed._engines.sealing import checked, failure_in, seal
from shoal.distributed._engines.session import EngineSession
from shoal.distributed._errors import Failure
from shoal.distributed._future import Future
from shoal.utils import parse_timedelta


def _connect(address: Any, timeout: Any, options: dict[str, Any]) -> Adapter:
    if isinstance(address, str) and address.startswith("ray://"):
        return RayAdapter(RayCluster(address, timeout=timeout, **options))
    if not isinstance(address, RayCluster):
        from shoal.distributed._engines.on_dask import DaskAdapter

        return DaskAdapter(address, timeout, options)
    if options:
        raise ValueError(f"{', '.join(options)} can be given only to RayCluster, not with one")
    return RayAdapter(address)


class EngineClient(Client):
    """What `Client` gives for a cluster that is not Shoal's own."""

    _session: Any
    _executor = EngineExecutor

    def __init__(
        self,
        address: Any = None,
        *,
        set_as_default: bool = True,
        asynchronous: bool = False,
        name: str | None = None,
        timeout: Any = None,
        dashboard_address: str | int | None = DEFAULT_ADDRESS,
        **options: Any,
    ) -> None:
        address = shoal.config.get("scheduler-address", None, override_with=address)
        self._adapter = _connect(address, timeout, options)
        self._start(self._adapter.address, EngineSession(self._adapter), set_as_default)  # type: ignore[arg-type]
        self.cluster, self.name = self._adapter.cluster, name
        self._owns_cluster = isinstance(self.cluster, RayCluster) and self.cluster is not address
        self._plugins: set[str] = set()
        self._dashboard: Dashboard | None = None
        try:
            self._adapter.check_python()
            for head in self._adapter.run(("greet", ()), self._addresses(None)).values():
                checked(head)
            self._dashboard = serve_unless_off(dashboard_address)
        except BaseException:
            self.close()
            raise
        self.asynchronous = asynchronous

    @property
    def dashboard_link(self) -> str | None:
        """Where this process serves Shoal's dashboard. The engine's own is the cluster's."""
        return self._dashboard.link if self._dashboard else None

    @blocking
    def close(self, timeout: Any = None) -> None:
        """Let go of every future and of all that was persisted. The cluster goes on."""
        super().close(asynchronous=False)
        if self._dashboard:
            self._dashboard.close()

    def _prepare(self) -> None:
        """The workers have surroundings of their own."""

    def _cluster_settings(self) -> dict[str, Any]:
        resources: dict[str, float] = {}
        for node in self._session.nodes():
            resources |= {
                name: max(amount, resources.get(name, 0)) for name, amount in node.resources.items()
            }
        return {"resources": resources, "pid": os.getpid()}

    def _addresses(self, workers: Any, must_exist: bool = True) -> list[str]:
        nodes = self._session.nodes()
        if workers is None:
            return [node.address for node in nodes]
        wanted = {workers} if isinstance(workers, (str, int)) else set(workers)
        found = [node.address for node in nodes if wanted & {node.address, node.name, node.host}]
        if must_exist and not found:
            raise ValueError(f"no worker is called {workers!r}; they are {[node.address for node in nodes]}")
        return found

    def scheduler_info(self, n_workers: int = -1) -> dict[str, Any]:
        """The workers by address, or so many of them. On Ray, a worker is a node."""
        nodes = self._session.nodes()
        workers = {
            node.address: {
                "type": "Worker",
                "id": node.name,
                "name": node.name,
                "host": node.host,
                "nthreads": node.threads,
                "memory_limit": node.memory,
                "resources": node.resources,
            }
            for node in nodes[: n_workers if n_workers >= 0 else None]
        }
        return {
            "type": "Scheduler",
            "address": self._address,
            "workers": workers,
            "n_workers": len(nodes),
            "total_threads": sum(node.threads for node in nodes),
            "total_memory": sum(node.memory for node in nodes),
        }

    @blocking
    def nthreads(self, workers: Any = None) -> dict[str, int]:
        wanted = self._addresses(workers)
        return {node.address: node.threads for node in self._session.nodes() if node.address in wanted}

    ncores = nthreads

    def _call_everywhere(self, call: tuple[Any, ...], workers: Any, waits: bool) -> dict[str, Any]:
        job, addresses = ("function", (seal(call, "a function")[0],)), self._addresses(workers)
        if not waits:
            threading.Thread(target=self._adapter.run, args=(job, addresses), daemon=True).start()
            return {}
        futures = {}
        for address, head in self._adapter.run(job, addresses).items():
            futures[address] = Future(self, claim := self._session.promise(), "run")
            if (failure := failure_in(head)) is not None:
                head = seal(Failure(failure), "an exception")[0]
            self._session.settle(claim, "finished" if failure is None else "error", head)
        return futures

    def _store(self, claim: Any, workers: Any, broadcast: bool) -> None:
        if claim.sealed is not None:
            addresses = None if workers is None else self._addresses(workers)
            claim.reference = self._adapter.scatter(claim.sealed, addresses, broadcast)
            claim.sealed = None

    def _register(self, name: str, plugin: object | None, is_idempotent: bool = False) -> None:
        if plugin is None:
            self._adapter.set_plugin(name, None)
            self._plugins.discard(name)
        elif not (is_idempotent and name in self._plugins):
            self._adapter.set_plugin(
                name, (("plugin", (name, seal(plugin, "a plugin")[0])), ("plugin", (name, None)))
            )
            self._plugins.add(name)

    @blocking
    def restart(self, timeout: Any = None, wait_for_workers: bool = True) -> Any:
        """Cancel every future, and have Dask replace the worker processes."""
        self._adapter.restart(parse_timedelta(timeout), wait_for_workers)
        self._session.cancel_all()
        return self

    @blocking
    def shutdown(self) -> None:
        """End a Dask cluster, whoever started it."""
        self._adapter.shutdown()
        self.close(asynchronous=False)


def _refusing(name: str, advice: str) -> Callable[..., Any]:
    def refuse(self: EngineClient, *args: Any, **kwargs: Any) -> Any:
        raise self._adapter.lacks(name, advice)

    return refuse


for _advice, _names in {
    "the engine decides where values are kept": "who_has has_what replicate rebalance",
    "use the cluster's own methods": "retire_workers restart_workers run_on_scheduler",
}.items():
    for _name in _names.split():
        setattr(EngineClient, _name, _refusing(_name, _advice))
