"""A scheduler in this process, and its workers."""

from __future__ import annotations

import ast
import atexit
import contextlib
import math
import os
import sys
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import shoal
from shoal._engine import Hub, machine
from shoal.diagnostics._dashboard import DEFAULT_ADDRESS, Dashboard, serve_unless_off
from shoal.distributed._asynchronous import Closing, blocking
from shoal.distributed._folder import Folder
from shoal.distributed._lacking import Lacking
from shoal.distributed._plugins import tear_down
from shoal.distributed._resizing import Adaptive
from shoal.distributed._views import cluster_html
from shoal.utils import format_bytes, parse_bytes

if TYPE_CHECKING:
    from shoal.distributed._client import Client

_LOOPBACK = (None, "127.0.0.1", "localhost", "::1")
_ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def _shape(n_workers: int | None, threads: int | None, processes: bool) -> tuple[int, int]:
    cores = machine()[0]
    for name, count, least in (("n_workers", n_workers, 0), ("threads_per_worker", threads, 1)):
        if count is not None and (not hasattr(count, "__index__") or count < least):
            raise ValueError(f"{name} must be an integer of {least} or more, not {count!r}")
    if n_workers is None and not processes:
        n_workers = 1
    elif n_workers is None and threads:
        n_workers = max(1, cores // threads)
    elif n_workers is None:
        n_workers = (
            cores if cores <= 4 else min(n for n in range(1, cores + 1) if cores % n == 0 and n * n >= cores)
        )
    return int(n_workers), int(threads or math.ceil(cores / (n_workers or cores)))


def _memory_limit(limit: float | str | None, workers: int) -> int | None:
    total = machine()[1] // 3 * 5
    if limit == "auto":
        return total // max(1, workers)
    if not limit:
        return None
    if (size := int(limit * total) if isinstance(limit, float) and limit <= 1 else parse_bytes(limit)) < 0:
        raise ValueError(f"memory_limit cannot be negative, as {limit!r} is")
    return size or None


def _plain_settings() -> dict[str, Any]:
    """The settings that can be written as text, but for the choice of scheduler."""
    plain = {}
    for name, value in shoal.config.config.items():
        with contextlib.suppress(ValueError, SyntaxError):
            plain[name] = ast.literal_eval(repr(value))
    plain.pop("scheduler", None)
    return plain


class LocalCluster(Closing, Lacking):
    """Worker processes on this machine, which are replaced if they die.

    Parameters
    ----------
    n_workers, threads_per_worker
        By default they make one thread for each core, and more while tasks only wait.
    processes
        False keeps the workers in this process, where no memory limit can be enforced.
    memory_limit
        For each worker: a size, a fraction of the machine, None, or "auto" for an equal share.
    local_directory
        Where to spill, and to keep uploaded files.
    dashboard_address
        Where to serve the dashboard, or None. Without a host it is on loopback. See `diagnostics.Dashboard`.
    resources
        What each worker has, for tasks that ask for it.
    env
        Environment variables for the workers.
    silence_logs
        Has nothing to silence, since a cluster keeps no log.
    """

    def __init__(
        self,
        name: str | None = None,
        n_workers: int | None = None,
        threads_per_worker: int | None = None,
        processes: bool | None = True,
        *,
        memory_limit: float | str | None = "auto",
        local_directory: str | os.PathLike[str] | None = None,
        dashboard_address: str | int | None = DEFAULT_ADDRESS,
        host: str | None = None,
        ip: str | None = None,
        scheduler_port: int = 0,
        resources: Mapping[str, float] | None = None,
        env: Mapping[str, object] | None = None,
        silence_logs: object = None,
        asynchronous: bool = False,
    ) -> None:
        if host not in _LOOPBACK or ip not in _LOOPBACK or scheduler_port:
            raise NotImplementedError(
                "a local scheduler opens no port; other programs on this machine use its scheduler_address"
            )
        self.name, self.asynchronous, self.processes = (
            name or "LocalCluster",
            asynchronous,
            processes is not False,
        )
        if env and not self.processes:
            raise ValueError("env needs worker processes, so it cannot go with processes=False")
        count, threads = _shape(n_workers, threads_per_worker, self.processes)
        limit = _memory_limit(memory_limit, count)
        self._folder = Folder(local_directory or shoal.config.get("temporary-directory", None))
        self._settings: dict[str, Any] = {
            "threads": threads,
            "grows": threads_per_worker is None,
            "memory_limit": limit,
            "resources": {name: float(amount) for name, amount in (resources or {}).items()},
            "folder": self._folder.path,
        }
        for_values = min(machine()[1] // 2, limit * max(1, count) // 2 if limit else sys.maxsize)
        command = [sys.executable, "-P", "-m", "shoal.distributed._worker_main"] if self.processes else []
        self._hub = Hub(command, self._environment(env or {}), count, limit, for_values, self._folder.path)
        self.scheduler_address = self._hub.address
        self._owner, self._is_open = os.getpid(), True
        self._threads: list[threading.Thread] = []
        self._started = 0
        self._adaptive: Adaptive | None = None
        atexit.register(self.close, asynchronous=False)
        self._dashboard: Dashboard | None = None
        try:
            self._dashboard = serve_unless_off(dashboard_address)
            self._connect(count)
        except BaseException:
            self._end()
            raise

    def _environment(self, given: Mapping[str, object]) -> list[tuple[str, str]]:
        variables = {name: "1" for name in _ONE_THREAD if name not in os.environ}
        variables |= {name: str(value) for name, value in given.items()}
        restored = {name: value for name, value in (os.environ | variables).items() if name == "PYTHONPATH"}
        path = [*filter(None, variables.get("PYTHONPATH", "").split(os.pathsep)), *map(str, sys.path)]
        settings = self._settings | {"restored": restored, "path": path, "config": _plain_settings()}
        home = os.path.dirname(os.path.dirname(shoal.__file__))
        variables["PYTHONPATH"] = os.pathsep.join([*restored.values(), home])
        return [*variables.items(), ("_SHOAL_WORKER", repr(settings))]

    def _connect(self, count: int) -> None:
        from shoal.distributed._client import Client

        self._control = Client(self, set_as_default=False)
        self._surroundings = self._control._surroundings_now()
        self._control._describe_cluster(self._settings | {"processes": self.processes, "pid": self._owner})
        self.scale(count)
        self._control._wait_for_workers(count, None)

    def scale(self, n: int | None = None, memory: int | str | None = None, cores: int | None = None) -> None:
        """Have this many workers, or enough for `memory` and `cores`. Those that go finish their tasks."""
        if memory is not None:
            if not (limit := self._settings["memory_limit"]):
                raise ValueError("scaling by memory needs workers with a memory_limit")
            n = max(n or 0, math.ceil(parse_bytes(memory) / limit))
        if cores is not None:
            n = max(n or 0, math.ceil(cores / self._settings["threads"]))
        if n is None or not hasattr(n, "__index__") or n < 0:
            raise ValueError(f"the number of workers must be an integer of 0 or more, not {n!r}")
        if not self.processes and n < self._started:
            raise NotImplementedError("workers can be taken away only with processes=True")
        self._control._session.order("scale", n)
        while not self.processes and self._started < n:
            from shoal.distributed._worker import Worker

            self._started += 1
            worker = Worker(self.scheduler_address, self._started, self._settings)
            self._threads.append(threading.Thread(target=worker._serve, name="shoal-worker", daemon=True))
            self._threads[-1].start()

    def adapt(self, **options: Any) -> Adaptive:
        """From now on, fit the number of workers to the work. The options are those of `Adaptive`."""
        if self._adaptive:
            self._adaptive.stop()
        self._adaptive = Adaptive(self, **options)
        return self._adaptive

    @blocking
    def wait_for_workers(self, n_workers: int, timeout: Any = None) -> None:
        self._control._wait_for_workers(n_workers, timeout)

    def get_client(self) -> Client:
        """A new client of this cluster, which becomes the default."""
        return type(self._control)(self, asynchronous=self.asynchronous)

    @property
    def scheduler_info(self) -> dict[str, Any]:
        return self._control.scheduler_info()

    @property
    def workers(self) -> dict[int, dict[str, Any]]:
        """What `scheduler_info` says of each worker, by its name."""
        return {worker["name"]: worker for worker in self.scheduler_info["workers"].values()}

    @property
    def status(self) -> str:
        return "running" if self._control._is_open else "closed"

    @blocking
    def close(self, timeout: Any = None) -> None:
        """End the workers at once, within any `timeout`, and free all that the cluster holds."""
        if self._is_open and self._owner == os.getpid():
            try:
                tear_down(self._control)
            finally:
                self._end()

    def _end(self) -> None:
        self._is_open = False
        atexit.unregister(self.close)
        self._hub.close()
        if self._dashboard:
            self._dashboard.close()
        for thread in self._threads:
            thread.join()
        if hasattr(self, "_control"):
            self._control.close(asynchronous=False)
        self._folder.remove()

    @property
    def dashboard_link(self) -> str | None:
        return self._dashboard.link if self._dashboard else None

    def _repr_html_(self) -> str:
        return cluster_html(self.name, self)

    def __repr__(self) -> str:
        if self.status == "closed":
            return f"<{self.name}: closed>"
        count, limit = len(self.workers), self._settings["memory_limit"]
        memory = f", memory={format_bytes(count * limit)}" if limit else ""
        threads = count * self._settings["threads"]
        return f"<{self.name}: {self.scheduler_address!r}, workers={count}, threads={threads}{memory}>"
