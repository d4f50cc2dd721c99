"""Locks around what users' objects read and write."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any


class ProcessLock:
    """A lock that another process gets its own of."""

    def __init__(self) -> None:
        lock = threading.Lock()
        self.acquire, self.release = lock.acquire, lock.release

    def __reduce__(self) -> tuple[Any, ...]:
        return ProcessLock, ()


@contextlib.contextmanager
def holding(lock: Any) -> Iterator[None]:
    """For None, False, or anything with `acquire` and `release`."""
    if lock is None or lock is False:
        yield
        return
    lock.acquire()
    try:
        yield
    finally:
        lock.release()
