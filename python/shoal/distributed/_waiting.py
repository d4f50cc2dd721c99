"""Waiting for many futures."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, NamedTuple, Self

from shoal._containers import substitute
from shoal._engine import Inbox, Task
from shoal.distributed._asynchronous import in_event_loop, in_thread
from shoal.distributed._current import patience, wait_for
from shoal.distributed._future import Future, value_of

# Each large value that is on its way is an open file.
_FETCHED_AT_ONCE = 64


class DoneAndNotDoneFutures(NamedTuple):
    done: set[Future]
    not_done: set[Future]


def listed(futures: Any) -> Any:
    """An iterator or a view of a dictionary as a list, and anything else as it is."""
    return (
        list(futures)
        if isinstance(futures, (Iterator, type({}.keys()), type({}.values()), deque))
        else futures
    )


def futures_of(o: Any, client: object = None) -> list[Future]:
    """The futures in a container, or behind persisted delayed values. Each knows its own `client`."""
    found: dict[Future, None] = {}

    def note(item: Any) -> Any:
        if isinstance(item, Future):
            found[item] = None
        elif item._function is value_of:
            found[item._arguments[0]] = None
        return item

    substitute(listed(o), Future | Task, note)  # type: ignore[arg-type]
    return list(found)


def _wait(futures: list[Future], enough: int, ends_at_failure: bool, timeout: Any) -> Future | None:
    """Wait until so many are done. If a failure ends the wait, give the future."""
    inbox, failed = Inbox(), []
    inbox.watch([future._claim for future in futures], 0)

    def attempt(seconds: float) -> bool:
        nonlocal enough
        tags = inbox.take(seconds)
        enough -= len(tags)
        if ends_at_failure:
            failed.extend([futures[tag] for tag in tags if futures[tag]._claim.status != "finished"])
        return enough <= 0 or bool(failed)

    if enough:
        wait_for(attempt, timeout)
    return failed[0] if failed else None


def wait(fs: Any, timeout: Any = None, return_when: str = "ALL_COMPLETED") -> Any:
    """Wait for futures or persisted collections, and return the sets `done` and `not_done`."""
    if return_when not in ("ALL_COMPLETED", "FIRST_COMPLETED", "FIRST_EXCEPTION"):
        raise ValueError(
            f"return_when must be ALL_COMPLETED, FIRST_COMPLETED or FIRST_EXCEPTION, not {return_when!r}"
        )
    futures = futures_of(fs)
    if futures and futures[0].asynchronous and in_event_loop():
        return in_thread(wait, futures, timeout, return_when)
    enough = min(1, len(futures)) if return_when == "FIRST_COMPLETED" else len(futures)
    _wait(futures, enough, return_when == "FIRST_EXCEPTION", timeout)
    if cancelled := [future.key for future in futures if future.cancelled()]:
        raise CancelledError(f"these were cancelled: {cancelled[:10]}")
    done = {future for future in futures if future.done()}
    return DoneAndNotDoneFutures(done, set(futures) - done)


def values(futures: list[Future]) -> list[Any]:
    """The results. The first failure is raised without waiting for the rest."""
    if failed := _wait(futures, len(futures), True, None):
        value_of(failed)
    results: list[Any] = []
    for start in range(0, len(futures), _FETCHED_AT_ONCE):
        some = futures[start : start + _FETCHED_AT_ONCE]
        some[0].client._session.fetch([future._claim for future in some])
        results += map(value_of, some)
    return results


def gather(futures: Any, errors: str) -> Any:
    if errors not in ("raise", "skip"):
        raise ValueError(f"errors must be 'raise' or 'skip', not {errors!r}")
    futures = listed(futures)
    if errors == "raise" and type(futures) is list and {Future}.issuperset(map(type, futures)):
        return values(futures)
    found = futures_of(futures)
    if errors == "skip":
        _wait(found, len(found), False, None)
        found = [future for future in found if future.status == "finished"]
    results = dict(zip(found, values(found), strict=True))
    if type(futures) in (list, tuple):
        futures = type(futures)(item for item in futures if not isinstance(item, Future) or item in results)
    return substitute(futures, Future, results.get)


def fire_and_forget(obj: Any) -> None:
    """Run these futures' tasks even if nobody keeps the futures."""
    for future in futures_of(obj):
        future.client._session.detach(future._lent())
        future.client._session.flush()


class as_completed:
    """Iterate over futures in the order that they end. More can be added meanwhile.

    `with_results` gives pairs of a future and its result. A failure is then raised, unless
    `raise_errors` is false: its result is then the exception's type, the exception and its traceback.
    `timeout` is for the whole iteration.
    """

    def __init__(
        self,
        futures: Iterable[Future] | None = None,
        *,
        with_results: bool = False,
        raise_errors: bool = True,
        timeout: Any = None,
    ) -> None:
        self.with_results, self.raise_errors = with_results, raise_errors
        self._timeout, self._patience = timeout, patience(timeout)
        self._inbox, self._lock, self._tag = Inbox(), threading.Lock(), 0
        self._pending: dict[int, Future] = {}
        self._ready: deque[Future] = deque()
        self.update(futures or ())

    def update(self, futures: Iterable[Future]) -> None:
        futures = list(futures)
        for future in futures:
            if not isinstance(future, Future):
                raise TypeError(f"as_completed takes futures, not a {type(future).__name__}")
        with self._lock:
            self._pending.update(enumerate(futures, self._tag))
            self._inbox.watch([future._claim for future in futures], self._tag)
            self._tag += len(futures)

    def add(self, future: Future) -> None:
        self.update([future])

    def _receive(self, seconds: float) -> bool:
        tags = [] if self._ready else self._inbox.take(seconds)
        with self._lock:
            self._ready.extend([self._pending.pop(tag) for tag in tags if tag in self._pending])
        return bool(self._ready)

    def has_ready(self) -> bool:
        return self._receive(0)

    def count(self) -> int:
        """How many have not been given yet."""
        with self._lock:
            return len(self._pending) + len(self._ready)

    def is_empty(self) -> bool:
        return not self.count()

    def clear(self) -> None:
        with self._lock:
            self._pending.clear()
            self._ready.clear()

    def _is_ready_or_empty(self, seconds: float) -> bool:
        if self.is_empty() or self._receive(seconds):
            return True
        if self._patience() is None:
            raise TimeoutError(f"not done within the timeout of {self._timeout}")
        return False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if not self._ready:
            wait_for(self._is_ready_or_empty)
        if not self._ready:
            raise StopIteration
        future = self._ready.popleft()
        if not self.with_results:
            return future
        try:
            return future, value_of(future)
        except CancelledError as error:
            return future, error
        except Exception as error:
            if self.raise_errors and isinstance(error, StopIteration):
                raise RuntimeError(f"{future.key} raised StopIteration") from error
            if self.raise_errors:
                raise
            return future, (type(error), error, error.__traceback__)

    next = __next__

    def next_batch(self, block: bool = True) -> list[Any]:
        """All that are ready, which with `block` is at least one."""
        batch = [next(self)] if block else []
        while self.has_ready():
            batch.append(next(self))
        return batch

    def batches(self) -> Iterator[list[Any]]:
        while not self.is_empty():
            yield self.next_batch()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        item = await in_thread(next, self, None)
        if item is None:
            raise StopAsyncIteration
        return item
