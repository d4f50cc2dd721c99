"""A result that the cluster holds, or will."""

from __future__ import annotations

import contextlib
import itertools
import sys
import threading
from collections.abc import Callable, Generator, Hashable
from concurrent.futures import CancelledError
from types import TracebackType
from typing import TYPE_CHECKING, Any, NoReturn

from shoal._engine import Claim, Inbox, Task
from shoal.distributed._asynchronous import blocking
from shoal.distributed._current import SLICE_SECONDS, client_at, thread, wait_for
from shoal.distributed._errors import KilledWorker
from shoal.distributed._pickling import Holder, unpack

if TYPE_CHECKING:
    from shoal.distributed._client import Client

_VALUE, _RAISED, _CANCELLED, _KILLED, _LOST = range(5)


class Future(Holder):
    """The result of a task. The cluster frees it with its last future."""

    __slots__ = ("__weakref__", "_claim", "_key", "_large_arguments", "_name", "client")
    _large_arguments: object

    def __init__(self, client: Client, claim: Claim, name: str, key: Hashable = None) -> None:
        self.client = client
        self._claim = claim
        self._name = name
        self._key = key

    @property
    def key(self) -> Hashable:
        return f"{self._name}-{self._claim.key:032x}" if self._key is None else self._key

    @property
    def status(self) -> str:
        """One of "pending", "finished", "error" and "cancelled"."""
        return self._claim.status

    @property
    def asynchronous(self) -> bool:
        return self.client.asynchronous

    @property
    def type(self) -> Any:
        """The type of the result, which is read to find it, or None unless the task has finished."""
        return type(value_of(self)) if self.status == "finished" else None

    def done(self) -> bool:
        return self._claim.status != "pending"

    def cancelled(self) -> bool:
        return self._claim.status == "cancelled"

    @blocking
    def result(self, timeout: Any = None) -> Any:
        """Wait for the task, and return its value or raise its exception."""
        return value_of(self, timeout)

    @blocking
    def exception(self, timeout: Any = None) -> BaseException | None:
        """Wait for the task, and return its exception if it has one."""
        wait_for(self._claim.wait, timeout)
        if self.status == "finished":
            return None
        error = self._opened(*wait_for(self._claim.take))
        if self.cancelled():
            raise error
        return error

    @blocking
    def traceback(self, timeout: Any = None) -> TracebackType | None:
        error = self.exception(timeout, asynchronous=False)
        return None if error is None else error.__traceback__

    @blocking
    def cancel(self) -> None:
        """Stop the task, even if it is running, and all that wait for it."""
        self.client.cancel(self, asynchronous=False)

    def retry(self) -> NoReturn:
        """Not supported."""
        raise NotImplementedError(
            "a finished call is not kept; pass retries=, or release() the future and submit again"
        )

    def _lent(self) -> Claim:
        """The claim, for something on the cluster that may outlive this future."""
        self.client._background.keep(self._claim)
        return self._claim

    def release(self) -> None:
        """Let go of the result now. This future then counts as cancelled."""
        self._key, self._large_arguments = self.key, None
        if self.client._is_open:
            self._claim = self.client._session.promise()
            self._claim.cancel()

    def add_done_callback(self, fn: Callable[[Future], object]) -> None:
        """Call `fn` with this future once it is done, on another thread."""
        self.client._callbacks.add(self, fn)

    def _opened(self, kind: int, contents: Any) -> Any:
        if kind in (_VALUE, _RAISED):
            outer, thread.client = thread.client, self.client
            try:
                return unpack(contents)
            finally:
                thread.client = outer
        if kind == _CANCELLED:
            cause = (
                "was cancelled" if self.client._is_open else "is gone, since its client or cluster is closed"
            )
            return CancelledError(f"{self.key} {cause}")
        return KilledWorker(contents) if kind == _KILLED else RuntimeError(contents)

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        loop, is_done = asyncio.get_running_loop(), asyncio.Event()

        def wake(_: Future) -> None:
            with contextlib.suppress(RuntimeError):  # The loop may have closed.
                loop.call_soon_threadsafe(is_done.set)

        self.add_done_callback(wake)
        yield from is_done.wait().__await__()
        return value_of(self)

    def __shoal_task__(self) -> Task:
        return Task(value_of, self._name, (self,), token=self._claim.key, traverse=False, internal=True)

    def __dask_tokenize__(self) -> object:
        return "future", self._claim.key

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self.client._address, self._lent().key, self._name, self._key)

    def __repr__(self) -> str:
        return f"<Future: {self.status}, key: {self.key}>"

    def _repr_html_(self) -> str:
        from shoal._display import tag

        return tag("span", tag("b", "Future: "), f"{self.status}, key: ", tag("code", self.key))


def value_of(future: Future, timeout: Any = None) -> Any:
    kind, contents = future._claim.take(0) or wait_for(future._claim.take, timeout)
    if kind == _VALUE:
        return future._opened(kind, contents)
    raise future._opened(kind, contents)


def restore(address: str, key: int, name: str, label: Hashable) -> Future:
    client = client_at(address)
    claim = client._session.hold(key)
    client._session.flush()
    return Future(client, claim, name, label)


class Callbacks:
    """Calls functions as futures end, on a thread that lives while any is waiting."""

    def __init__(self) -> None:
        self._inbox, self._tags, self._lock = Inbox(), itertools.count(), threading.Lock()
        self._waiting: dict[int, tuple[Future, Callable[[Future], object]]] = {}
        self._is_serving = False

    def add(self, future: Future, function: Callable[[Future], object]) -> None:
        with self._lock:
            tag = next(self._tags)
            self._waiting[tag] = future, function
            self._inbox.watch([future._claim], tag)
            if not self._is_serving:
                threading.Thread(target=self._serve, name="shoal-callbacks", daemon=True).start()
                self._is_serving = True

    def _serve(self) -> None:
        while True:
            for tag in self._inbox.take(SLICE_SECONDS):
                self._call(*self._waiting.pop(tag))
            with self._lock:
                if not self._waiting:
                    self._is_serving = False
                    return

    @staticmethod
    def _call(future: Future, function: Callable[[Future], object]) -> None:
        try:
            function(future)
        except BaseException:  # noqa: BLE001
            sys.excepthook(*sys.exc_info())
