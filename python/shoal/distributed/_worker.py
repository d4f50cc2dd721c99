"""What a worker does with a task. Its loop, queue and threads are the engine's."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Collection
from concurrent.futures import CancelledError
from pickle import loads
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from shoal._engine import Claim, Job, Session
from shoal.distributed._actors import ActorHome
from shoal.distributed._calls import Resident
from shoal.distributed._client import Client
from shoal.distributed._current import SLICE_SECONDS, thread
from shoal.distributed._errors import Failure
from shoal.distributed._pickling import pack, unpack
from shoal.distributed._plugins import WorkerPlugins

if TYPE_CHECKING:
    from shoal._engine import _Payload


class _Interrupted(BaseException):
    """Raised inside a task that was cancelled."""


def _raise_in(thread_id: int, kind: type[BaseException] | None) -> None:
    """With None, withdraws an exception that has not been raised yet."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), kind and ctypes.py_object(kind))


def _is_importing(thread_id: int) -> bool:
    """A package whose import is cut short may stay broken for every later task."""
    frame = sys._current_frames().get(thread_id)
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


class Worker:
    """What `get_worker` gives. Plugins and tasks may set attributes of their own on it."""

    def __init__(self, cluster: str, number: int, settings: dict[str, Any]) -> None:
        self.name = number - 1
        self.address = self.id = f"{cluster}/{self.name}"
        self.nthreads: int = settings["threads"]
        self.memory_limit: int | None = settings["memory_limit"]
        self.resources: dict[str, float] = settings["resources"]
        self._folder = os.path.join(settings["folder"], str(self.name))
        self._grows: bool = settings["grows"]
        self._session = Session(cluster)
        self.client = Client._of_worker(cluster, self._session)
        self.plugins = WorkerPlugins(self)
        self._running: dict[int, int] = {}
        self._interrupting = threading.Lock()

    @property
    def local_directory(self) -> str:
        """A folder of its own, which goes when the cluster does."""
        os.makedirs(self._folder, exist_ok=True)
        return self._folder

    def log_event(self, topic: str | Collection[str], msg: Any) -> None:
        """As `Client.log_event`."""
        self.client.log_event(topic, msg)

    def __repr__(self) -> str:
        return f"<Worker {self.address!r}, threads: {self.nthreads}>"

    def _serve(self) -> None:
        thread.worker = self
        self.plugins.catch_up(raises=False)
        resources = list(self.resources.items())
        self._session.serve(
            self.address, self.name + 1, self.nthreads, self._grows, self.memory_limit, resources, self
        )

    def _run(
        self, job: Job, ticket: int, call: bytes, stays: bool
    ) -> tuple[bool, _Payload, list[Claim], object]:
        thread.worker, thread.job, thread.ticket, thread.has_seceded = self, job, ticket, False
        try:
            self._running[ticket] = threading.get_ident()
            try:
                function, args = job.input(0, unpack), loads(call)
                result = function(*args) if type(args) is tuple else function(*args[0], **args[1])
                if type(result) is CoroutineType:
                    import asyncio

                    result = asyncio.run(result)
            finally:
                if self._running.pop(ticket, None) is None:
                    # The interrupt must not reach this thread's next task.
                    with self._interrupting:
                        _raise_in(threading.get_ident(), None)
            sent = ActorHome(self, job, type(result)) if stays else result
            payload, claims = pack(sent, f"the result of {job.name}")
            return True, payload, claims, Resident(result) if stays else None
        except BaseException as error:  # noqa: BLE001
            raised = None if isinstance(error, _Interrupted) else error
            try:
                return (
                    False,
                    *pack(Failure(CancelledError() if raised is None else raised), "an exception"),
                    raised,
                )
            finally:
                # Its traceback refers to this frame.
                del raised
        finally:
            thread.worker = thread.job = None

    def _interrupt(self, ticket: int) -> None:
        with self._interrupting:
            if _is_importing(self._running.get(ticket, 0)):
                again = threading.Timer(SLICE_SECONDS, self._interrupt, [ticket])
                again.daemon = True
                again.start()
            elif thread_id := self._running.pop(ticket, None):
                _raise_in(thread_id, _Interrupted)
