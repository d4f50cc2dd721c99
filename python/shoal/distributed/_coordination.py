"""Locks, events, queues and variables that all tasks and clients of a cluster share by name."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from shoal._engine import Claim
from shoal.distributed._asynchronous import blocking
from shoal.distributed._current import default, patience
from shoal.distributed._future import Future, value_of
from shoal.distributed._pickling import Packed

if TYPE_CHECKING:
    from shoal.distributed._client import Client

_POLL_SECONDS = 0.005


class _Named:
    """One of the scheduler's named queues."""

    def __init__(self, name: object = None, client: Client | None = None) -> None:
        self.name = f"{type(self).__name__.lower()}-{os.urandom(16).hex()}" if name is None else name
        self._client = client

    @property
    def client(self) -> Client:
        if (client := self._client or default()) is None:
            raise ValueError(f"a {type(self).__name__} needs a Client; start one first")
        return client

    @property
    def asynchronous(self) -> bool:
        return self.client.asynchronous

    def _mail(
        self, action: str, value: Claim | None = None, most: int | None = None, timeout: Any = None
    ) -> tuple[int, list[Claim]] | None:
        name = f"{type(self).__name__} {self.name!r}"
        return self.client._session.mail(name, action, value, most, patience(timeout))

    def _in_time(
        self, action: str, value: Claim | None = None, most: int | None = None, timeout: Any = None
    ) -> tuple[int, list[Claim]]:
        if (answer := self._mail(action, value, most, timeout)) is None:
            raise TimeoutError(f"{self!r} was not ready within the timeout of {timeout}")
        return answer

    def _stored(self, value: object) -> Claim:
        return Packed(value, f"the value for {self!r}").put(self.client._session, by_content=False)

    def _values(self, action: str, timeout: Any) -> list[Any]:
        return [
            value_of(Future(self.client, claim, "value"))
            for claim in self._in_time(action, timeout=timeout)[1]
        ]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_client": None}

    def __dask_tokenize__(self) -> object:
        return type(self).__name__, self.name

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.name}>"


class _Leases(_Named):
    """A lease ends with the process that holds it."""

    max_leases = 1

    @blocking
    def release(self) -> None:
        if not self._in_time("unlock")[0]:
            raise RuntimeError(f"{self!r} was released more often than it was acquired")

    def _acquire(self, timeout: Any) -> bool:
        return self._mail("put", None, self.max_leases, timeout) is not None

    def __enter__(self) -> Self:
        self._acquire(None)
        return self

    def __exit__(self, *exception: object) -> None:
        self.release(asynchronous=False)

    async def __aenter__(self) -> Self:
        await self.acquire(asynchronous=True)  # type: ignore[attr-defined]
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.release(asynchronous=True)


class Lock(_Leases):
    """Lets one holder in at a time."""

    @blocking
    def acquire(self, blocking: bool = True, timeout: Any = None) -> bool:
        """Return whether the lock was got in time."""
        if not blocking and timeout is not None:
            raise ValueError("a timeout makes no sense with blocking=False")
        return self._acquire(timeout if blocking else 0)

    @blocking
    def locked(self) -> bool:
        return self._in_time("count")[0] > 0


class MultiLock(_Leases):
    """Several locks, taken together. Those who want overlapping sets cannot deadlock."""

    def __init__(self, names: Iterable[object] | None = None, client: Client | None = None) -> None:
        self.names = sorted(set(names or ()), key=repr)
        super().__init__(self.names, client)
        self._held: list[Lock] | None = None

    def _try(self, count: int, waits: bool) -> bool:
        held: list[Lock] = []
        with contextlib.ExitStack() as on_failure:
            for lock in [Lock(("multi", name), self.client) for name in self.names]:
                if len(held) < count and lock._acquire(None if waits else 0):
                    held.append(lock)
                    on_failure.callback(lock.release, asynchronous=False)
            if len(held) == count:
                on_failure.pop_all()
                self._held = held
        return len(held) == count

    def _acquire(self, timeout: Any, count: int | None = None) -> bool:
        next_wait, total = patience(timeout), len(self.names)
        if not 0 <= (count := total if count is None else count) <= total:
            raise ValueError(f"num_locks must be from 0 to {total}, not {count}")
        # Everybody takes them in one order, so whoever needs all can safely wait for each.
        while not self._try(count, waits=count == total and timeout is None):
            if (seconds := next_wait()) is None:
                return False
            time.sleep(min(seconds, _POLL_SECONDS))
        return True

    @blocking
    def acquire(self, blocking: bool = True, timeout: Any = None, num_locks: int | None = None) -> bool:
        """Return whether all the locks, or any `num_locks` of them, were got in time, and else hold none."""
        if not blocking and timeout is not None:
            raise ValueError("a timeout makes no sense with blocking=False")
        return self._acquire(timeout if blocking else 0, num_locks)

    @blocking
    def release(self) -> None:
        held, self._held = self._held, None
        if held is None:
            raise ValueError(f"{self!r} has not been acquired")
        for lock in held:
            lock.release(asynchronous=False)

    def locked(self) -> bool:
        """Whether this object holds its locks."""
        return self._held is not None


class Semaphore(_Leases):
    """Lets so many holders in at a time."""

    def __init__(self, max_leases: int = 1, name: object = None) -> None:
        if max_leases < 1:
            raise ValueError(f"max_leases must be 1 or more, not {max_leases}")
        super().__init__(name)
        self.max_leases = max_leases

    @blocking
    def acquire(self, timeout: Any = None) -> bool:
        """Return whether a lease was got in time."""
        return self._acquire(timeout)

    @blocking
    def get_value(self) -> int:
        """How many leases are out."""
        return self._in_time("count")[0]

    @blocking
    def close(self) -> None:
        self._mail("clear")


class Event(_Named):
    """A flag that can be waited for."""

    @blocking
    def set(self) -> None:
        self._mail("replace", self._stored(True))

    @blocking
    def clear(self) -> None:
        self._mail("clear")

    @blocking
    def is_set(self) -> bool:
        return self._in_time("count")[0] > 0

    @blocking
    def wait(self, timeout: Any = None) -> bool:
        """Return whether it was set in time."""
        return self._mail("read", timeout=timeout) is not None


class Variable(_Named):
    """One value or future, which can be replaced."""

    @blocking
    def set(self, value: object, timeout: Any = None) -> None:
        self._in_time("replace", self._stored(value), timeout=timeout)

    @blocking
    def get(self, timeout: Any = None) -> Any:
        """The value, once there is one."""
        return self._values("read", timeout)[0]

    def or_else(self, default: Any) -> Any:
        """The value, or at once the default if there is none."""
        try:
            return self._values("read", 0)[0]
        except TimeoutError:
            return default

    def delete(self) -> None:
        self._mail("clear")


class Queue(_Named):
    """Values or futures, first in and first out."""

    def __init__(self, name: object = None, client: Client | None = None, maxsize: int = 0) -> None:
        super().__init__(name, client)
        self.maxsize = maxsize

    @blocking
    def put(self, value: object, timeout: Any = None) -> None:
        self._in_time("put", self._stored(value), self.maxsize if self.maxsize > 0 else None, timeout)

    @blocking
    def get(self, timeout: Any = None, batch: bool | int = False) -> Any:
        """The first item, once there is one. A `batch` is a list of so many, or with True of all."""
        if batch is False:
            return self._values("take", timeout)[0]
        if batch is not True:
            if timeout is not None:
                raise NotImplementedError("a timeout cannot be combined with a batch of a given size")
            return [self._values("take", None)[0] for _ in range(batch)]
        items = []
        try:
            while True:
                items += self._values("take", 0)
        except TimeoutError:
            return items

    @blocking
    def qsize(self) -> int:
        return self._in_time("count")[0]

    def close(self) -> None:
        self._mail("clear")
