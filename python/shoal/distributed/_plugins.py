"""Code that sets up every worker, present and future. The cluster keeps the list in a variable."""

from __future__ import annotations

import contextlib
import importlib
import os
import pickle
import sys
import threading
from collections.abc import Callable, Mapping
from types import CoroutineType
from typing import TYPE_CHECKING, Any

import cloudpickle

from shoal.distributed._asynchronous import in_event_loop
from shoal.distributed._coordination import Lock, Variable
from shoal.distributed._current import get_worker

if TYPE_CHECKING:
    from shoal.distributed._client import Client
    from shoal.distributed._worker import Worker

_NAME = ("shoal", "plugins")
_TEARDOWN_SECONDS = 10


class WorkerPlugin:
    """Override either method. A plugin that has a `name` replaces any other of that name."""

    def setup(self, worker: Worker) -> Any:
        """Runs when the plugin is registered, and when a worker starts."""

    def teardown(self, worker: Worker) -> Any:
        """Runs when the plugin is removed or replaced, and when the cluster is closed or restarted."""


class Callback(WorkerPlugin):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def setup(self, worker: Worker) -> Any:
        return call_with_worker(self.function, (), {})


class UploadFile(WorkerPlugin):
    """Puts a file in each worker's folder. A module or an archive can then be imported."""

    def __init__(self, filepath: str | os.PathLike[str], load: bool = True) -> None:
        self.filename, self.load = os.path.basename(filepath), load
        self.name = f"upload {self.filename}"
        with open(filepath, "rb") as file:
            self.data = file.read()

    def setup(self, worker: Worker) -> None:
        path = os.path.join(worker.local_directory, self.filename)
        with open(path, "wb") as file:
            file.write(self.data)
        module, extension = os.path.splitext(self.filename)
        if not self.load or extension not in (".py", ".zip", ".egg", ".whl", ".pyz"):
            return
        place = worker.local_directory if extension == ".py" else path
        if place not in sys.path:
            sys.path.insert(0, place)
        importlib.invalidate_caches()
        if extension == ".py":
            # Bytecode is told from its source only by size and by the second.
            with contextlib.suppress(FileNotFoundError):
                os.remove(importlib.import_module("importlib.util").cache_from_source(path))
            importlib.reload(sys.modules[module]) if module in sys.modules else importlib.import_module(
                module
            )


class Environ(WorkerPlugin):
    """Sets environment variables in running workers. For those that are read at start-up, pass `env=`."""

    def __init__(self, environ: Mapping[str, object] | None = None) -> None:
        self.environ = {name: str(value) for name, value in (environ or {}).items()}

    def setup(self, worker: Worker) -> None:
        os.environ.update(self.environ)


class Surroundings(WorkerPlugin):
    """The client's working directory and import path, and perhaps its environment."""

    name = "surroundings"

    def __init__(self, folder: str | None, path: list[str], environment: dict[str, str] | None) -> None:
        self.folder, self.path, self.environment = folder, path, environment

    def setup(self, worker: Worker) -> None:
        if self.folder and os.path.isdir(self.folder):
            os.chdir(self.folder)
        uploads = [place for place in sys.path if str(place).startswith(worker._folder)]
        sys.path[:] = dict.fromkeys([*uploads, *self.path, *sys.path])
        importlib.invalidate_caches()
        if self.environment is not None:
            for name in os.environ.keys() - self.environment.keys():
                del os.environ[name]
            os.environ.update(self.environment)


def completed(result: Any) -> Any:
    """What a function returned, after running it if it is a coroutine."""
    if type(result) is not CoroutineType:
        return result
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    if not in_event_loop():
        return asyncio.run(result)
    # A notebook's thread has a loop already.
    with ThreadPoolExecutor(1) as aside:
        return aside.submit(asyncio.run, result).result()


def call_with_worker(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A function with a parameter `dask_worker` is given the worker."""
    import inspect

    with contextlib.suppress(TypeError, ValueError):
        if "dask_worker" in inspect.signature(function).parameters:
            kwargs = kwargs | {"dask_worker": get_worker()}
    return function(*args, **kwargs)


def registered(client: Client) -> dict[str, tuple[bytes, bytes]]:
    """By name, each plugin's version and pickle."""
    return Variable(_NAME, client).or_else({})


def register(client: Client, name: str, plugin: object | None) -> None:
    """With None, removes the plugin. So does a failure of its setup."""
    with Lock(_NAME, client):
        plugins = registered(client)
        if plugin is not None:
            plugins[name] = os.urandom(16), cloudpickle.dumps(plugin)
        elif plugins.pop(name, None) is None:
            raise ValueError(f"no plugin is named {name!r}")
        Variable(_NAME, client).set(plugins, asynchronous=False)
    # A worker that is starting may have read the list already.
    client._wait_for_workers(None, None)
    try:
        client._run_everywhere(_catch_up)
    except Exception:
        if plugin is not None:
            register(client, name, None)
        raise


def _catch_up() -> None:
    get_worker().plugins.catch_up(raises=True)


def tear_down(client: Client) -> None:
    """For workers that are about to end."""
    with contextlib.suppress(ConnectionError, TimeoutError):
        if registered(client).keys() - {Surroundings.name}:
            client._run_everywhere(remove_all, _TEARDOWN_SECONDS)


def remove_all() -> None:
    plugins = get_worker().plugins
    for name in list(plugins):
        plugins.remove(name)


class WorkerPlugins(dict[str, Any]):
    """One worker's plugins, by name."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._lock = worker, threading.Lock()
        self._versions: dict[str, bytes] = {}

    def catch_up(self, raises: bool) -> None:
        with self._lock:
            wanted = registered(self._worker.client)
            for name, version in list(self._versions.items()):
                if name not in wanted or wanted[name][0] != version:
                    self.remove(name)
            for name in [name for name in wanted if name not in self._versions]:
                self._versions[name], pickled = wanted[name]
                try:
                    self._call(plugin := pickle.loads(pickled), "setup")
                    self[name] = plugin
                except Exception:
                    if raises:
                        raise
                    sys.excepthook(*sys.exc_info())

    def remove(self, name: str) -> None:
        del self._versions[name]
        self._call(self.pop(name, None), "teardown")

    def _call(self, plugin: object, method: str) -> None:
        if hasattr(plugin, method):
            completed(getattr(plugin, method)(self._worker))
