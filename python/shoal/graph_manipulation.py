"""Orders work that shares no data, and repeats work that does."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from shoal._annotations import Annotated
from shoal._containers import substitute
from shoal._engine import Plan, Task
from shoal.bag._reductions import tree
from shoal.base import AnyLazy, Lazy, lazy_values
from shoal.delayed import Delayed, Details, delayed
from shoal.tokenize import tokenize

__all__ = ["bind", "checkpoint", "clone", "wait_on"]


def _nothing(*values: object) -> None:
    pass


def _first(value: Any, *awaited: object) -> Any:
    return value


def _pieces(collection: Any) -> list[Any]:
    pieces = collection.to_delayed() if hasattr(type(collection), "to_delayed") else delayed(collection)
    return [pieces] if isinstance(pieces, Delayed) else list(getattr(pieces, "flat", pieces))


def checkpoint(*collections: Any, split_every: Any = None) -> Delayed:
    """A `Delayed` that gives None once every piece of the collections has been computed. It keeps none."""
    ends = [
        Task(_nothing, "checkpoint", (piece,), internal=True)
        for collection in lazy_values(collections)
        for piece in _pieces(collection)
    ]
    return Delayed(_first, "checkpoint", (tree("checkpoint", ends, _nothing, split_every),), internal=True)


def _after(blocker: Delayed, collection: Any) -> Any:
    if not issubclass(type(collection), Lazy):
        raise NotImplementedError(f"wait_on takes Shoal's own collections, not a {type(collection).__name__}")
    kind = collection.__class__
    if hasattr(kind, "map_blocks"):
        return collection.map_blocks(_first, blocker, dtype=collection.dtype)
    if hasattr(kind, "map_partitions"):
        meta = {"meta": collection._meta} if hasattr(kind, "_meta") else {}
        return collection.map_partitions(_first, blocker, **meta)
    length = collection._details.length if kind is Delayed and collection._details else None
    waiting = Delayed(_first, "wait_on", (collection, blocker), None, Details(length=length), internal=True)
    return kind.from_delayed(waiting) if hasattr(kind, "from_delayed") else waiting


def wait_on(*collections: Any, split_every: Any = None) -> Any:
    """Collections like these, of which no piece can be used until all pieces of all have been computed."""
    waiting = substitute(
        collections, AnyLazy, partial(_after, checkpoint(collections, split_every=split_every))
    )
    return waiting[0] if len(collections) == 1 else waiting


def _call_after(function: Callable[..., Any], awaited: None, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


class _Copier:
    """Copies graphs of delayed calls. Each call that has no copied input waits for the blocker, if any."""

    def __init__(self, omit: Any, blocker: Delayed | None, seed: Hashable) -> None:
        self.copies: dict[int, Task] = {}
        self.kept = {each._token for each in lazy_values(omit) if isinstance(each, Task)}
        self.blocker, self.seed = blocker, seed

    def _is_copied(self, value: object) -> bool:
        if isinstance(value, (AnyLazy, Plan)) and not isinstance(value, Task):
            raise NotImplementedError(
                "clone and bind copy only delayed calls; build a frame, array or bag a second time, "
                "or hold back what reads it with wait_on"
            )
        return isinstance(value, Task) and value._token not in self.kept

    def __call__(self, root: Any) -> Any:
        stack = [root] if self._is_copied(root) else []
        while stack:
            inputs = list(filter(self._is_copied, stack[-1]._arguments))
            if due := [each for each in inputs if each._token not in self.copies]:
                stack += due
            elif (task := stack.pop())._token not in self.copies:
                self.copies[task._token] = self._copy(task, is_leaf=not inputs)
        return self.copies.get(root._token, root)

    def _copy(self, task: Task, is_leaf: bool) -> Task:
        function, count = task._function, len(task._arguments) - len(task._keywords)
        values = [self.copies[each._token] if self._is_copied(each) else each for each in task._arguments]
        args, kwargs = values[:count], dict(zip(task._keywords, values[count:], strict=True))
        if is_leaf and self.blocker is not None:
            waiting, args = partial(_call_after, function), [self.blocker, *args]
            function = Annotated(waiting, function.wishes) if type(function) is Annotated else waiting
        identity = self.seed, task._token, sorted(self.kept), self.blocker
        token = None if self.seed is None else int(tokenize(*identity), 16)
        details = task._details and Details(length=task._details.length, keeps=task._details.keeps)
        return Delayed(function, task._name, tuple(args), kwargs, details, token, traverse=False)


def clone(*collections: Any, omit: Any = None, seed: Hashable = None, assume_layers: bool = True) -> Any:
    """Delayed values like these, which share no work with them but for that of `omit`.

    Clones with equal `seed` share their work. There are no layers, so `assume_layers` cannot be wrong.
    """
    copies = substitute(collections, AnyLazy, _Copier(omit, None, seed))
    return copies[0] if len(collections) == 1 else copies


def bind(
    children: Any,
    parents: Any,
    *,
    omit: Any = None,
    seed: Hashable = None,
    assume_layers: bool = True,
    split_every: Any = None,
) -> Any:
    """A `clone` of the children, none of whose calls starts until the parents have been computed."""
    blocker = None if parents is None else checkpoint(parents, split_every=split_every)
    return substitute(children, AnyLazy, _Copier(omit, blocker, seed))
