"""Makes graphs in Dask's format smaller."""

from __future__ import annotations

from typing import Any

from shoal._task_graphs import Graph, leaves
from shoal.core import get_dependencies

__all__ = ["cull"]


def cull(dsk: Graph, keys: Any) -> tuple[dict[Any, Any], dict[Any, list[Any]]]:
    """The part of a graph that the keys need, and the keys that each of its tasks reads."""
    dependencies: dict[Any, list[Any]] = {}
    stack = leaves(list(keys) if isinstance(keys, set) else keys)
    while stack:
        if (key := stack.pop()) not in dependencies:
            dependencies[key] = get_dependencies(dsk, key, as_list=True)
            stack += dependencies[key]
    return {key: dsk[key] for key in dependencies}, dependencies
