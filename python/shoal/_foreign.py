"""Collections that are not Shoal's, but follow Dask's protocol."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from shoal._annotations import wishes_in
from shoal._engine import Task
from shoal._task_graphs import Tasks, leaves
from shoal.base import Lazy

if TYPE_CHECKING:
    from shoal.base import Request


def _merged(graphs: list[Any]) -> Any:
    """Dask's graphs keep their layers, which its optimisers work on."""
    if all(hasattr(graph, "layers") for graph in graphs):
        return type(graphs[0]).merge(*graphs)
    return {key: task for graph in graphs for key, task in graph.items()}


def _finish(finalize: Callable[..., Any], details: Sequence[Any], results: Any) -> Any:
    return finalize(results, *details)


class Foreign(Lazy):
    """One such collection, with its tasks."""

    def __init__(self, collection: Any, tasks: Tasks) -> None:
        self._collection, self._keys, self._tasks = collection, collection.__dask_keys__(), tasks

    @classmethod
    def together(cls, collections: Sequence[Any], optimize: bool) -> list[Foreign]:
        """Those with one optimiser go through it together, or it would fuse away what they share."""
        if optimize:
            # Dask's frames are optimised before they have a graph.
            collections = [
                each.optimize() if hasattr(type(each), "expr") and hasattr(type(each), "optimize") else each
                for each in collections
            ]
        groups: dict[Any, list[Any]] = {}
        for each in collections:
            groups.setdefault(getattr(each, "__dask_optimize__", None) if optimize else None, []).append(each)
        graph: dict[Hashable, Any] = {}
        annotations: dict[str, dict[Hashable, Any]] = {}
        for optimizer, group in groups.items():
            merged = _merged([each.__dask_graph__() for each in group])
            for layer in getattr(merged, "layers", {}).values():
                for name, value in wishes_in(layer.annotations or {}).items():
                    annotations.setdefault(name, {}).update(dict.fromkeys(layer, value))
            keys = [each.__dask_keys__() for each in group]
            graph.update((optimizer(merged, keys) if optimizer else merged).items())
        tasks = Tasks(graph, shares_keys=True)
        tasks.annotations = annotations
        return [cls(each, tasks) for each in collections]

    def __shoal_task__(self) -> Task:
        finish = partial(_finish, *self._collection.__dask_postcompute__())
        return Task(finish, "finalize", (self._tasks.nested(self._keys),), internal=True)

    def __shoal_compute__(self) -> Request:
        return self.__shoal_task__(), None

    def __shoal_persist__(self) -> Request:
        keys, (rebuild, details) = leaves(self._keys), self._collection.__dask_postpersist__()
        values = Task(list, "persist", (self._tasks.nested(keys),), internal=True)
        return values, lambda values: rebuild(dict(zip(keys, values, strict=True)), *details)
