"""Takes containers apart to find the lazy values in them, and puts them together again."""

from __future__ import annotations

import sys

from shoal._engine import Task

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

    Parts = tuple[Callable[..., Any], Collection[Any]]

# Reading one of these loses nothing. Any other iterator is left for the task to read.
_REPLAYABLE: tuple[type, ...] = (type(iter([])), type(iter(())), type(iter(set())))


class _Rebuild:
    """Calls `build(*details, items)` with the items that it is called with."""

    def __init__(self, build: Callable[..., Any], *details: object) -> None:
        self.build, self.details = build, details

    def __call__(self, *items: object) -> object:
        return self.build(*self.details, items)


def _mapping(kind: Callable[..., Any], details: tuple[object, ...], items: tuple[object, ...]) -> object:
    half = len(items) // 2
    return kind(*details, zip(items[:half], items[half:], strict=True))


def _dataclass(original: object, names: list[str], items: tuple[object, ...]) -> object:
    import copy

    # Not through `__init__`, which may have its own arguments or work that must not be done twice.
    rebuilt = copy.copy(original)
    for name, item in zip(names, items, strict=True):
        object.__setattr__(rebuilt, name, item)
    return rebuilt


_SEQUENCES = {kind: _Rebuild(kind) for kind in (list, tuple, set, frozenset)}


def parts(container: Any) -> Parts | None:
    """A function that rebuilds a container from its items, and the items. None for anything else."""
    kind = type(container)
    if kind in _SEQUENCES:
        return _SEQUENCES[kind], container
    if isinstance(container, dict):
        collections = sys.modules.get("collections")
        if kind is dict or (collections and kind in (collections.OrderedDict, collections.defaultdict)):
            details = (container.default_factory,) if hasattr(container, "default_factory") else ()
            return _Rebuild(_mapping, kind, details), [*container, *container.values()]
    elif kind is slice:
        return slice, (container.start, container.stop, container.step)
    elif isinstance(container, tuple) and hasattr(kind, "_make"):
        return _Rebuild(kind._make), container
    elif hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        names = [field.name for field in dataclasses.fields(container) if hasattr(container, field.name)]
        return _Rebuild(_dataclass, container, names), [getattr(container, name) for name in names]
    elif hasattr(kind, "chunksizes") and "xarray" in sys.modules and "shoal.array" in sys.modules:
        from shoal._xarray_parts import xarray_parts

        return xarray_parts(container)
    return None


def substitute(value: Any, kind: type, replace: Callable[[Any], Any], _open: tuple[int, ...] = ()) -> Any:
    """`value` with each instance of `kind` in its containers replaced."""
    if isinstance(value, kind):
        return replace(value)
    if id(value) in _open or (taken_apart := parts(value)) is None:
        return value
    rebuild, old = taken_apart
    inside = (*_open, id(value))
    new = [substitute(item, kind, replace, inside) for item in old]
    return value if all(one is other for one, other in zip(new, old, strict=True)) else rebuild(*new)


def is_foreign(value: Any) -> bool:
    """Whether `value` is lazy by Dask's protocol. An object of xarray's that holds Shoal's arrays is not."""
    kind = type(value)
    if not hasattr(kind, "__dask_graph__") or (hasattr(kind, "chunksizes") and parts(value)):
        return False
    # The graph of one of Dask's frames takes long to make.
    return hasattr(kind, "expr") or value.__dask_graph__() is not None


def argument_parts(argument: Any) -> Task | Parts | None:
    """What the engine needs to know of an argument that may be, or may hold, a lazy value."""
    kind = type(argument)
    if hasattr(kind, "__shoal_task__"):
        task: Task = argument.__shoal_task__()
        return task
    if hasattr(kind, "__dask_graph__") and is_foreign(argument):
        from shoal._foreign import Foreign

        return Foreign.together([argument], optimize=True)[0].__shoal_task__()
    if kind in _REPLAYABLE:
        return Task(iter, "iter", (list(argument),), internal=True)
    return parts(argument)
