"""Deals items into buckets by key, and groups each bucket."""

from __future__ import annotations

import datetime
import enum
import numbers
import pickle
import zlib
from collections.abc import Callable
from typing import Any

import cloudpickle


def stable_hash(key: Any) -> int:
    """Equal for equal keys in every process, as Python's own hash of text and of None is not."""
    if isinstance(key, str):
        return zlib.crc32(key.encode("utf-8", "surrogatepass"))
    if isinstance(key, (int, float, numbers.Number)):
        return hash(key) if key == key else 0  # noqa: PLR0124
    if isinstance(key, tuple):
        return hash(tuple(map(stable_hash, key)))
    if isinstance(key, bytes):
        return zlib.crc32(key)
    if isinstance(key, frozenset):
        return sum(map(stable_hash, key))
    if isinstance(key, datetime.date):
        # Aware times in different zones may be equal.
        return (key.astimezone(datetime.UTC) if getattr(key, "tzinfo", None) else key).toordinal()  # type: ignore[attr-defined]
    if isinstance(key, enum.Enum):
        return stable_hash(key.name)
    # NumPy's booleans and times equal Python's.
    if type(key).__module__ == "numpy" and not isinstance(plain := key.item(), type(key)):
        return stable_hash(plain)
    # Nothing is known of what makes other keys equal, so they share a bucket.
    return 0


class Dealing:
    def __init__(self, key: Callable[[Any], Any], buckets: int) -> None:
        self.key, self.buckets = key, buckets
        self.groups: dict[Any, list[Any]] = {}

    def push(self, items: list[Any]) -> None:
        key, group = self.key, self.groups.setdefault
        for item in items:
            group(key(item), []).append(item)

    def finish(self) -> list[bytes]:
        buckets: list[list[Any]] = [[] for _ in range(self.buckets)]
        for group in self.groups.items():
            buckets[stable_hash(group[0]) % self.buckets].append(group)
        return [cloudpickle.dumps(bucket) if bucket else b"" for bucket in buckets]


def grouped(dealt: list[bytes]) -> Any:
    groups: dict[Any, list[Any]] = {}
    for data in dealt:
        for key, items in pickle.loads(data):
            groups.setdefault(key, []).extend(items)
    return groups.items()
