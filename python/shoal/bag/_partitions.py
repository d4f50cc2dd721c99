"""What every part of a bag's API is built on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from shoal._engine import Part, Plan, Sink, Step, Task
from shoal.bag._accumulators import LIST, STORE, chained
from shoal.bag._origins import Made, recorded
from shoal.bag._pieces import whole
from shoal.delayed import Delayed

if TYPE_CHECKING:
    from shoal.base import Request


def task(function: Callable[..., Any], name: str, *arguments: object) -> Task:
    """A call whose arguments are not searched for lazy values, though they may be tasks and plans."""
    return Task(function, name, arguments, traverse=False)


def _of_list(function: Callable[[list[Any]], Any], *values: Any) -> Any:
    return function(list(values))


def gathering(function: Callable[[list[Any]], Any], name: str, inputs: Sequence[Task | Plan]) -> Task:
    """A call on the list of the inputs' values."""
    return task(partial(_of_list, function), name, *inputs)


def positive(name: str, number: Any) -> int:
    if not hasattr(number, "__index__") or number < 1:
        raise ValueError(f"{name} must be a positive integer, not {number!r}")
    return int(number)


def _itself(value: Any) -> Any:
    return value


def _listed(items: Any) -> Any:
    return items if isinstance(items, (list, tuple, range)) else list(items)


def parts_of(values: Iterable[Any]) -> list[Part]:
    """A partition for each lazy value, whose result is an iterable."""
    tasks = [Task(_listed, "from_delayed", (value,), internal=True) for value in values]
    return [Part.of_plans([plan]) for plan in Plan.of(tasks)]


class Partitions(Made):
    def __init__(self, parts: list[Part] | Mapping[Any, Any], name: str, size: int = 0) -> None:
        """As in Dask, it can be given a graph, the name in its keys, and the number of partitions."""
        if not isinstance(parts, list):
            from shoal._task_graphs import Tasks

            self.name, self._origin = name, (type(self), (dict(parts), name, size), {})
            keys = [(name, number) for number in range(positive("npartitions", size))]
            parts, size = parts_of(Tasks(parts).nested(keys)), 0
        self._parts, self._name = parts, name
        self._size = size
        """Roughly the bytes of the files that it comes from."""
        self._pieces: Self | None = None
        """After `map_partitions`, the bag of its results' pieces."""

    @classmethod
    def _of_tasks(cls, name: str, tasks: Sequence[Task | Plan], size: int = 0) -> Self:
        """Each task gives an iterable that can be read many times."""
        return cls([Part.of_plans([plan]) for plan in Plan.of(tasks)], name, size)

    @classmethod
    def _of_items(cls, name: str, partitions: Sequence[object]) -> Self:
        made = cls(list(map(Part.of_items, partitions)), name)
        made._origin = cls._of_items, (name, partitions), {}
        return made

    def _then(self, kind: str, name: str, function: object, inputs: Sequence[Sequence[Plan]] = ()) -> Self:
        """With `inputs` for each partition, `function` makes the step's function of their values."""
        step = Step(name, kind, function, len(inputs[0]) if inputs else 0)
        parts = [part.then(step, inputs[at] if inputs else ()) for at, part in enumerate(self._parts)]
        made = type(self)(parts, name, self._size)
        made._origin = None if inputs else (Partitions._then, (self, kind, name, function), {})
        return made

    @recorded
    def _each(self, name: str, functions: Sequence[Callable[[list[Any]], Any]]) -> Self:
        """Replace each partition by what its own function makes of its list."""
        parts = [
            part.then(Step(name, "whole", function), ())
            for part, function in zip(self._parts, functions, strict=True)
        ]
        return type(self)(parts, name, self._size)

    def _drain(self, sink: Sink = LIST) -> list[Plan]:
        return [part.drain(sink, STORE) for part in self._parts]

    @property
    def npartitions(self) -> int:
        return len(self._parts)

    @property
    def dask(self) -> dict[tuple[str, int], Delayed]:
        """A graph for `shoal.get` or for another bag, with each partition's list."""
        lists = [Delayed(_itself, self._name, (plan,), internal=True) for plan in self._drain()]
        return dict(zip(self.__dask_keys__(), lists, strict=True))

    def __dask_keys__(self) -> list[tuple[str, int]]:
        return [(self.name, number) for number in range(self.npartitions)]

    def __shoal_task__(self) -> Task:
        return gathering(chained, "gather", self._drain())

    def __shoal_compute__(self) -> Request:
        return Part.take(self._drain(), None), chained

    def __shoal_persist__(self) -> Request:
        def keep(partitions: list[Any]) -> Partitions:
            kept = self._of_items(self._name, partitions)
            kept._size = self._size
            return kept

        return Part.take(self._drain(STORE), None), keep

    def to_delayed(self, optimize_graph: bool = True) -> list[Delayed]:
        """One `Delayed` for each partition's list, or for whatever `map_partitions` made of it.

        Work that they share with the bag is done once, whatever `optimize_graph` says.
        """
        source, read = (self, _itself) if self._pieces is None else (self._pieces, whole)
        return [Delayed(read, self._name, (plan,), internal=True) for plan in source._drain()]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.compute())

    def _own_identity(self) -> object:
        return [part.token for part in self._parts]

    def __repr__(self) -> str:
        return f"shoal.bag<{self._name}, npartitions={self.npartitions}>"

    def _repr_html_(self) -> str:
        from shoal._display import card

        return card("Shoal Bag", {"Last step": self._name, "Partitions": self.npartitions})
