"""The open clients, and the task that a thread is running."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from shoal._computation import tick
from shoal.utils import parse_timedelta

if TYPE_CHECKING:
    from shoal._engine import Job, Shared
    from shoal.distributed._client import Client
    from shoal.distributed._worker import Worker

T = TypeVar("T")

# A wait returns to Python this often, so that Ctrl-C and cancellation reach it.
SLICE_SECONDS = 0.05


class _Thread(threading.local):
    worker: Worker | None = None
    job: Job | None = None
    ticket = 0
    has_seceded = False
    files: list[Shared]
    """Those of the payload that is being unpacked."""
    client: Client | None = None
    """The one that a payload is being unpacked for, or that `as_current` chose."""


thread = _Thread()
is_worker_process = False
worker_client: Client | None = None
"""In a worker process, the default of the threads that tasks start."""
clients: list[Client] = []
"""The open ones, oldest first."""


def default() -> Client | None:
    if thread.client:
        return thread.client
    if thread.worker:
        return thread.worker.client
    return _opened_last() or (worker_client if worker_client and worker_client._is_open else None)


def _opened_last() -> Client | None:
    return next((client for client in reversed(clients) if client._is_default and client._is_open), None)


def client_for_collections() -> Client | None:
    """A task computes collections on its own worker's threads."""
    return thread.client or (None if thread.worker else _opened_last())


def client_at(address: str) -> Client:
    for client in (default(), *reversed(clients)):
        if client and client._address == address and client._is_open:
            return client
    raise ValueError(f"this belongs to the cluster at {address}, to which no client here is connected")


def get_worker() -> Worker:
    """The worker that is running this task."""
    if thread.worker is None:
        raise ValueError("No worker found: get_worker works only inside a task")
    return thread.worker


def _set_seceded(has_seceded: bool) -> None:
    get_worker()._session.set_occupies(thread.ticket, not has_seceded)
    thread.has_seceded = has_seceded


def secede() -> None:
    """Let the worker start another task in place of this one, which goes on running."""
    _set_seceded(True)


def rejoin() -> None:
    """Undo `secede`."""
    _set_seceded(False)


def patience(timeout: Any) -> Callable[[], float | None]:
    """A function that says how long to wait next, or gives None once the time is up."""
    if timeout is None:
        return lambda: SLICE_SECONDS
    deadline = time.monotonic() + (parse_timedelta(timeout) or 0)
    return lambda: min(left, SLICE_SECONDS) if (left := deadline - time.monotonic()) > 0 else None


def wait_for(attempt: Callable[[float], T | None], timeout: Any = None) -> T:
    """The first true answer of `attempt`, which is told how long it may wait.

    A task that waits gives up its thread meanwhile, since what it waits for may need that thread.
    """
    next_wait = patience(timeout)
    steps_aside = thread.job is not None and not thread.has_seceded
    if steps_aside:
        if answer := attempt(0):
            return answer
        secede()
    try:
        while True:
            tick()
            seconds = next_wait()
            if answer := attempt(seconds or 0):
                return answer
            if seconds is None:
                raise TimeoutError(f"not done within the timeout of {timeout}")
    finally:
        if steps_aside:
            rejoin()
