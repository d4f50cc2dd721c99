"""Dask's graph format: a mapping from keys to computations.

A computation is a key, a tuple of a function and computations, a container of computations, one of Dask's
own task objects, or else a plain value.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from shoal._task_graphs import Graph, Outside, Reader, is_call, is_node
from shoal.local import get_sync as get

__all__ = ["flatten", "get", "get_dependencies", "istask", "literal", "quote"]

_NO_TASK: Any = object()


def istask(x: Any) -> bool:
    """Whether `x` calls a function."""
    return is_call(x) or (is_node(x) and hasattr(x, "func"))


def flatten(seq: Iterable[Any], container: Any = list) -> Iterator[Any]:
    """The items of nested lists."""
    for item in [seq] if isinstance(seq, str) else seq:
        yield from flatten(item, container) if isinstance(item, container) else [item]


class literal:
    """A function that returns `data`."""

    def __init__(self, data: object) -> None:
        self.data = data

    def __call__(self) -> object:
        return self.data


def quote(x: Any) -> Any:
    """A computation that gives `x` as it is, whatever it looks like."""
    return (literal(x),) if istask(x) or type(x) in (list, dict) else x


def get_dependencies(dsk: Graph, key: Hashable = None, task: Any = _NO_TASK, as_list: bool = False) -> Any:
    """The keys that the computation of `key`, or else `task`, reads."""
    if key is None and task is _NO_TASK:
        raise ValueError("get_dependencies takes a key or a task")
    reader = Reader(dsk)
    reader.read(task if key is None else dsk[key])
    keys = [need for need in reader.needs if type(need) is not Outside and need != key]
    return keys if as_list else set(keys)
