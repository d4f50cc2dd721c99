"""Turns graphs in Dask's format into tasks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

from shoal._annotations import Annotated
from shoal._containers import parts
from shoal._engine import Task
from shoal._executor import get_executor
from shoal.tokenize import tokenize
from shoal.utils import key_split

Graph = Mapping[Any, Any]


def is_node(value: object) -> bool:
    """Dask's task objects are called with the values of their `dependencies`, by key."""
    return hasattr(type(value), "dependencies") and hasattr(type(value), "ref") and callable(value)


def is_call(value: object) -> bool:
    return type(value) is tuple and len(value) > 0 and callable(value[0])


class Step:
    """A call on the values of other steps, of a task's inputs, and of plain arguments."""

    __slots__ = ("arguments", "function")

    def __init__(self, function: Callable[..., Any], *arguments: object) -> None:
        self.function, self.arguments = function, arguments


class Input:
    __slots__ = ("position",)

    def __init__(self, position: int) -> None:
        self.position = position


def run(form: Any, *inputs: object) -> Any:
    """The value of what `Reader.read` gave."""
    return _value(form, inputs)


def _value(form: Any, inputs: tuple[object, ...]) -> Any:
    if type(form) is Step:
        return form.function(*[_value(argument, inputs) for argument in form.arguments])
    return inputs[form.position] if type(form) is Input else form


def _run_node(node: Any, keys: list[Hashable], *values: object) -> Any:
    return node(dict(zip(keys, values, strict=True)))


class Reader:
    """Reads one computation, and lists the keys that it needs."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.needs: dict[Hashable, Input] = {}

    def _input(self, key: Hashable) -> Input:
        return self.needs.setdefault(key, Input(len(self.needs)))

    def _is_key(self, value: object) -> bool:
        try:
            return isinstance(value, (str, tuple, int, float)) and value in self.graph
        except TypeError:
            return False

    def read(self, value: Any, finds_keys: bool = True) -> Any:
        if is_node(value):
            keys = sorted(value.dependencies, key=str)
            return Step(_run_node, value, keys, *map(self._input, keys))
        if type(value).__name__ == "TaskRef":
            return self._input(value.key)
        if isinstance(value, Task) or hasattr(type(value), "__shoal_task__"):
            return self._input(Outside(value))
        if finds_keys and is_call(value):
            return Step(value[0], *map(self.read, value[1:]))
        if finds_keys and self._is_key(value):
            return self._input(value)
        if not isinstance(value, (list, tuple, set, frozenset, dict)) or not (taken_apart := parts(value)):
            return value
        # Text in a dict is never a key.
        items = [self.read(item, finds_keys and not isinstance(value, dict)) for item in taken_apart[1]]
        return Step(taken_apart[0], *items) if any(type(item) in (Step, Input) for item in items) else value


class Outside:
    """Stands for the key of a future or a lazy value in a graph."""

    def __init__(self, value: Any) -> None:
        self.task = value if isinstance(value, Task) else value.__shoal_task__()


class Tasks:
    """A graph's tasks, made as they are asked for. With `shares_keys`, a key means the same in any graph."""

    def __init__(self, graph: Any, shares_keys: bool = False) -> None:
        # Dask gives its schedulers an expression, which has the graph.
        is_expression = not isinstance(graph, Mapping)
        if is_expression and not hasattr(graph, "__dask_graph__"):
            raise TypeError(f"a graph is a mapping from keys to tasks, not a {type(graph).__name__}")
        self.annotations = graph.__dask_annotations__() if hasattr(graph, "__dask_annotations__") else {}
        """By name, the value for each key."""
        self._graph = dict((graph.__dask_graph__() if is_expression else graph).items())
        self._shares_keys = shares_keys
        self._made: dict[Hashable, Task] = {}

    def nested(self, keys: Any) -> Any:
        """The task of a key, or lists of tasks like those of the keys."""
        return [self.nested(inner) for inner in keys] if isinstance(keys, list) else self.of(keys)

    def of(self, root: Hashable) -> Task:
        if root not in self._graph:
            raise KeyError(f"{root!r} is not a key of the graph")
        # Chains can be a million long, so the stack is explicit.
        stack, path = [root], dict[Hashable, tuple[Any, Iterable[Any]]]()
        while stack:
            if (key := stack[-1]) in self._made:
                stack.pop()
            elif key in path:
                self._made[key] = self._task(key, *path.pop(key))
            else:
                reader, value = Reader(self._graph), self._graph[key]
                # A value that equals its own key is that value.
                is_own_key = reader._is_key(value) and value == key
                path[key] = value if is_own_key else reader.read(value), reader.needs
                stack += reversed([need for need in reader.needs if self._is_due(need, key, path)])
        return self._made[root]

    def _is_due(self, need: Any, reader: Hashable, path: Graph) -> bool:
        if need in path:
            keys = list(path)
            cycle = " -> ".join(map(repr, [*keys[keys.index(need) :], need]))
            raise RuntimeError(f"Cycle detected in the graph: {cycle}")
        if type(need) is not Outside and need not in self._graph:
            raise ValueError(f"Missing dependency: {reader!r} needs {need!r}, which is not in the graph")
        return type(need) is not Outside

    def _task(self, key: Hashable, form: Any, needs: Iterable[Any]) -> Task:
        inputs = [need.task if type(need) is Outside else self._made[need] for need in needs]
        own = {name: by_key[key] for name, by_key in self.annotations.items() if key in by_key}
        token = int(tokenize("graph", key), 16) if self._shares_keys else None
        return Task(
            Annotated(run, own, key) if own else run,
            key_split(key),
            (form, *inputs),
            token=token,
            traverse=False,
        )


def packed(keys: Any, values: Iterator[Any], kind: type) -> Any:
    """The values, nested as the keys are."""
    return kind([packed(inner, values, kind) for inner in keys]) if isinstance(keys, list) else next(values)


def leaves(nested: Any) -> list[Any]:
    return [leaf for inner in nested for leaf in leaves(inner)] if isinstance(nested, list) else [nested]


class Scheduler:
    """What Dask calls a `get` function. Shoal's own collections take one as `scheduler` too."""

    def __init__(self, name: Any) -> None:
        self._name = name

    def __call__(self, dsk: Any, keys: Any, num_workers: int | None = None, **wishes: Any) -> Any:
        """The value of a key of the graph, or tuples of values like the lists of keys.

        The keywords are those of `shoal.compute`.
        """
        executor = get_executor(self, num_workers, wishes)
        return packed(keys, iter(executor.compute(leaves(Tasks(dsk).nested(keys)), True)), tuple)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scheduler) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __shoal_scheduler__(self) -> Any:
        return self._name

    def __repr__(self) -> str:
        return f"<Shoal's {self._name or 'default'} scheduler>"


get = Scheduler(None)
