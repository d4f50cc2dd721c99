"""The half of a client that deals with the cluster as a whole."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from shoal._engine import Options, Session
from shoal.distributed import _plugins, _versions
from shoal.distributed._asynchronous import blocking
from shoal.distributed._calls import Sender
from shoal.distributed._coordination import Variable
from shoal.distributed._current import patience
from shoal.distributed._future import Future, value_of
from shoal.distributed._waiting import fire_and_forget

if TYPE_CHECKING:
    from shoal.distributed._cluster import LocalCluster

_SETTINGS = ("shoal", "settings")
_POLL_SECONDS = 0.001


class Administration:
    cluster: LocalCluster | None = None
    _address: str
    _session: Session
    _known_settings: dict[str, Any] | None = None
    _surroundings: object = None
    _shares_surroundings = True
    _shares_environment = False
    _heeds_annotations = True

    def _describe_cluster(self: Any, settings: dict[str, Any]) -> None:
        Variable(_SETTINGS, self).set(settings, asynchronous=False)

    def _cluster_settings(self: Any) -> dict[str, Any]:
        self._known_settings = self._known_settings or Variable(_SETTINGS, self).get(asynchronous=False)
        return self._known_settings

    def _surroundings_now(self) -> tuple[str | None, list[str], dict[str, str] | None]:
        try:
            folder = os.getcwd()
        except FileNotFoundError:
            folder = None
        return folder, sys.path.copy(), dict(os.environ) if self._shares_environment else None

    def _prepare(self: Any) -> None:
        """Relative paths and imports are to mean on the workers what they mean here."""
        keeper = self.cluster or self
        if self._shares_surroundings and (now := self._surroundings_now()) != keeper._surroundings:
            keeper._surroundings = now
            if self._cluster_settings()["processes"]:
                _plugins.register(self, _plugins.Surroundings.name, _plugins.Surroundings(*now))

    def _addresses(self, workers: Any, must_exist: bool = True) -> list[str]:
        """The addresses of workers given by name or by address. None, or this machine's name, means all."""
        known = [worker[0] for worker in self._session.order()["workers"]]
        wanted = [workers] if isinstance(workers, (str, int)) else list(workers or ())
        if workers is None or not {"localhost", "127.0.0.1"}.isdisjoint(wanted):
            return sorted(known, key=_name)
        addresses = [str(name) if "/" in str(name) else f"{self._address}/{name}" for name in wanted]
        if must_exist and not set(addresses) & set(known):
            raise ValueError(
                f"no worker is called {workers!r}; the workers' names are {sorted(map(_name, known))}"
            )
        return [address for address in addresses if address in known or not must_exist]

    def scheduler_info(self, n_workers: int = -1) -> dict[str, Any]:
        """The workers by address, or so many of them, and how many values of what size the cluster holds."""
        status, folder = self._session.order(), self._cluster_settings()["folder"]
        rows = sorted(status["workers"], key=lambda row: _name(row[0]))
        workers = {
            address: {
                "type": "Worker",
                "id": _name(address),
                "name": _name(address),
                "host": "127.0.0.1",
                "pid": pid,
                "nthreads": threads,
                "memory_limit": limit or 0,
                "resources": dict(resources),
                "local_directory": os.path.join(folder, str(_name(address))),
                "status": "running",
                "metrics": {"memory": memory, "tasks": tasks},
            }
            for address, threads, limit, resources, pid, tasks, memory in rows[
                : n_workers if n_workers >= 0 else None
            ]
        }
        return {
            "type": "Scheduler",
            "address": self._address,
            "workers": workers,
            "n_workers": len(rows),
            "total_threads": sum(row[1] for row in rows),
            "total_memory": sum(row[2] or 0 for row in rows),
            "keys": status["keys"],
            "bytes": status["bytes"],
        }

    @blocking
    def nthreads(self, workers: Any = None) -> dict[str, int]:
        """Each worker's threads."""
        return dict.fromkeys(self._addresses(workers), self._cluster_settings()["threads"])

    ncores = nthreads

    @blocking
    def wait_for_workers(self, n_workers: int, timeout: Any = None) -> None:
        """Wait until there are at least this many."""
        if not hasattr(n_workers, "__index__") or n_workers < 1:
            raise ValueError(f"n_workers must be a positive integer, not {n_workers!r}")
        self._wait_for_workers(n_workers, timeout)

    def _wait_for_workers(self, count: int | None, timeout: Any) -> None:
        next_wait = patience(timeout)
        while len((status := self._session.order())["workers"]) < (
            wanted := status["wanted"] if count is None else count
        ):
            if status["failure"]:
                raise RuntimeError(status["failure"])
            if next_wait() is None:
                raise TimeoutError(
                    f"only {len(status['workers'])} of {wanted} workers arrived within {timeout}"
                )
            time.sleep(_POLL_SECONDS)

    def _start_everywhere(
        self: Any, function: Callable[..., Any], args: tuple[Any, ...], workers: Any
    ) -> dict[str, Future]:
        sender = Sender(self)
        claim = sender.function(function, "run")
        futures = {
            address: Future(
                self, sender.submit("run", claim, args, {}, Options(workers=[address], is_urgent=True)), "run"
            )
            for address in self._addresses(workers)
        }
        self._session.flush()
        return futures

    def _call_everywhere(self, call: tuple[Any, ...], workers: Any, waits: bool) -> dict[str, Future]:
        futures = self._start_everywhere(_plugins.call_with_worker, call, workers)
        if not waits:
            fire_and_forget(futures)
        return futures

    def _run_everywhere(self, function: Callable[[], Any], timeout: Any = None) -> None:
        """A worker that dies meanwhile is no failure, since its successor starts afresh."""
        for address, future in self._start_everywhere(function, (), None).items():
            error = future.exception(timeout, asynchronous=False)
            if error is not None and address in self._addresses(None):
                raise error

    @blocking
    def run(
        self,
        function: Callable[..., Any],
        *args: Any,
        workers: Any = None,
        wait: bool = True,
        nanny: bool = False,
        on_error: str = "raise",
        **kwargs: Any,
    ) -> dict[str, Any] | None:
        """Call a function on every worker at once, even a busy one, and return the results by address.

        `on_error` is "raise", "return" for the exception as the result, or "ignore" for no result.
        """
        if nanny:
            raise NotImplementedError("workers have no nannies; the cluster's own process looks after them")
        if on_error not in ("raise", "return", "ignore"):
            raise ValueError(f"on_error must be 'raise', 'return' or 'ignore', not {on_error!r}")
        futures = self._call_everywhere((function, args, kwargs), workers, wait)
        if not wait:
            return None
        results = {}
        for address, future in futures.items():
            if on_error == "raise" or (error := future.exception(asynchronous=False)) is None:
                results[address] = value_of(future)
            elif on_error == "return":
                results[address] = error
        return results

    @blocking
    def run_on_scheduler(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function in the process that has the scheduler, which must be this one."""
        import inspect

        if self._cluster_settings()["pid"] != os.getpid():
            raise NotImplementedError("only the program that started the cluster can run code beside it")
        with contextlib.suppress(TypeError, ValueError):
            if "dask_scheduler" in inspect.signature(function).parameters:
                raise NotImplementedError("the scheduler is no Python object; use scheduler_info()")
        return _plugins.completed(function(*args, **kwargs))

    @blocking
    def get_versions(self, check: bool = False, packages: Iterable[str] = ()) -> dict[str, Any]:
        """Python's and some packages' versions, here and on the cluster. With `check`, they must agree."""
        packages = list(packages)
        here, workers = (
            _versions.versions(packages),
            self.run(_versions.versions, packages, asynchronous=False),
        )
        if check and any(there["packages"] != here["packages"] for there in workers.values()):
            raise ValueError(f"the versions differ: this client has {here}, and the workers have {workers}")
        is_beside = self._cluster_settings()["pid"] == os.getpid()
        return {"client": here, "scheduler": here if is_beside else None, "workers": workers}

    @blocking
    def register_plugin(self: Any, plugin: Any, name: str | None = None) -> None:
        """Call the plugin's `setup` on every worker, and on each that starts later."""
        if isinstance(plugin, type) or not (hasattr(plugin, "setup") or hasattr(plugin, "teardown")):
            raise TypeError(
                f"a plugin is an object with the methods setup or teardown, which {plugin!r} is not"
            )
        if hasattr(plugin, "transition"):
            raise NotImplementedError(
                "plugins are not told of transitions; read shoal.diagnostics.task_events()"
            )
        name = name or getattr(plugin, "name", None) or f"{type(plugin).__name__}-{os.urandom(8).hex()}"
        self._register(name, plugin, getattr(plugin, "idempotent", False))

    def _register(self: Any, name: str, plugin: object | None, is_idempotent: bool = False) -> None:
        self._prepare()
        if not (is_idempotent and name in _plugins.registered(self)):
            _plugins.register(self, name, plugin)

    register_worker_plugin = register_plugin

    @blocking
    def unregister_worker_plugin(self: Any, name: str) -> None:
        self._register(name, None)

    def register_worker_callbacks(self, setup: Callable[..., Any]) -> Any:
        """Call a function on every worker, and on each that starts later."""
        return self.register_plugin(_plugins.Callback(setup))

    def upload_file(self, filename: str | os.PathLike[str], load: bool = True) -> Any:
        """Copy a file to every worker. A module is imported again, and an archive joins the import path."""
        return self.register_plugin(_plugins.UploadFile(filename, load))

    @blocking
    def restart(self: Any, timeout: Any = None, wait_for_workers: bool = True) -> Any:
        """Cancel every future, and replace the worker processes."""
        if self._cluster_settings()["processes"]:
            _plugins.tear_down(self)
        self._session.order("restart")
        if wait_for_workers:
            self._wait_for_workers(None, timeout)
        return self


def _name(address: str) -> int:
    return int(address.rpartition("/")[2])
