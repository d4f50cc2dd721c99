"""Deals items into buckets by key, and groups each bucket."""

from __future__ import annotations

import datetime
import enum
import numbers
import pickle
import uuid
import zlib
from collections.abc import Callable
from typing import Any

import cloudpickle


def stable_hash(key: Any) -> int:
    """Equal for equal keys in every process, as Python's own hash of text and of None is not."""
    if isinstance(key, str):
        return zlib.crc32(key.encode("utf-8", "surrogatepass"))
    if type(key).__module__ == "numpy" and hasattr(key, "item"):
        # NumPy's scalars equal Python's, and its times equal pandas' in units too fine for Python's.
        is_fine = key.dtype.kind in "mM" and key.dtype.str.endswith(("ns]", "ps]", "fs]", "as]"))
        plain = (key.astype(f"{key.dtype.kind}8[us]") if is_fine else key).item()
        if not isinstance(plain, type(key)):
            return stable_hash(plain)
    if isinstance(key, (int, float, numbers.Number)):
        return hash(key) if key == key else 0  # noqa: PLR0124
    if isinstance(key, tuple):
        return hash(tuple(map(stable_hash, key)))
    if isinstance(key, bytes):
        return zlib.crc32(key)
    if isinstance(key, frozenset):
        return sum(map(stable_hash, key))
    if isinstance(key, datetime.timedelta):
        return hash((key.days, key.seconds))
    if isinstance(key, datetime.date) and key == key:  # noqa: PLR0124  # pandas' NaT has no day.
        # Aware times in different zones may be equal.
        return (key.astimezone(datetime.UTC) if getattr(key, "tzinfo", None) else key).toordinal()  # type: ignore[attr-defined]
    if isinstance(key, enum.Enum):
        return stable_hash(key.name)
    if isinstance(key, uuid.UUID):
        return hash(key.int)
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
        buckets: dict[int, list[Any]] = {}
        for group in self.groups.items():
            buckets.setdefault(stable_hash(group[0]) % self.buckets, []).append(group)
        dealt = [b""] * self.buckets
        for number, bucket in buckets.items():
            dealt[number] = cloudpickle.dumps(bucket)
        return dealt


def grouped(dealt: list[bytes]) -> Any:
    groups: dict[Any, list[Any]] = {}
    for data in dealt:
        for key, items in pickle.loads(data):
            groups.setdefault(key, []).extend(items)
    return groups.items()
