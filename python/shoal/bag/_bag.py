"""The bag, and the steps that make one bag of another."""

from __future__ import annotations

import itertools
import operator
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from shoal._engine import Part, Plan, Sink, Task
from shoal.bag._accumulators import ABSENT, STORE, Keeping, chained
from shoal.bag._item import Item
from shoal.bag._origins import recorded
from shoal.bag._partitions import positive, task
from shoal.bag._pieces import in_pieces, whole
from shoal.bag._reductions import Reductions, getter
from shoal.bag._strings import Strings
from shoal.bag._translation import WithArguments
from shoal.bag._writers import Writers
from shoal.base import compute as compute_all
from shoal.delayed import name_of
from shoal.sizeof import sizeof
from shoal.utils import parse_bytes

# A bucket of a shuffle is grouped in memory, where objects take many times the bytes of their text.
_BUCKET_BYTES = 16 << 20


def _check_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(f"expected a function, not {function!r}")


def _lazy_arguments(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Plan | None:
    """The plan of the pair of them, if any is or holds a lazy value."""
    both = Task(_together, "arguments", (tuple(args), dict(kwargs)), internal=True)
    return Plan.of([both])[0] if any(isinstance(searched, Task) for searched in both._arguments) else None


def _with_computed(function: Callable[..., Any], spreads: bool, arguments: tuple[Any, Any]) -> WithArguments:
    return WithArguments(function, *arguments, spreads)


class _OnPartitions:
    """Calls a function with partitions in the places of bags, or with each of their items there."""

    def __init__(
        self,
        function: Callable[..., Any],
        places: list[Any],
        by_item: bool,
        arguments: Any,
        in_pieces: list[bool],
    ) -> None:
        self.in_pieces = in_pieces
        self.function, self.places, self.by_item, self.arguments = function, places, by_item, arguments

    def bind(self, *inputs: Any) -> Callable[[list[Any]], Any]:
        """The inputs are the other bags' partitions, and then the remaining arguments if those are lazy."""
        return partial(self._apply, self.arguments or inputs[-1], inputs[: len(self.places) - 1])

    def _call(self, arguments: Any, values: Sequence[Any]) -> Any:
        args, kwargs = list(arguments[0]), dict(arguments[1])
        for place, value in zip(self.places, values, strict=True):
            (args if isinstance(place, int) else kwargs)[place] = value
        return self.function(*args, **kwargs)

    def _apply(self, arguments: Any, others: Sequence[list[Any]], own: list[Any]) -> Any:
        if not self.by_item:
            given = zip([own, *others], self.in_pieces, strict=True)
            return in_pieces(
                self._call(arguments, [whole(items) if is_cut else items for items, is_cut in given])
            )
        if len(lengths := {len(own), *map(len, others)}) > 1:
            raise ValueError(
                f"bags that go together must be partitioned alike, but these have {sorted(lengths)} items"
            )
        return (self._call(arguments, values) for values in zip(own, *others, strict=True))


@recorded
def _over_bags(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    by_item: bool,
    name: str | None = None,
) -> Bag:
    _check_callable(function)
    bags = {place: value for place, value in (*enumerate(args), *kwargs.items()) if isinstance(value, Bag)}
    if not bags:
        raise ValueError("at least one argument must be a Bag")
    if len(counts := {bag.npartitions for bag in bags.values()}) > 1:
        raise ValueError(
            f"bags that go together must have the same number of partitions, not {sorted(counts)}"
        )
    args = [None if at in bags else value for at, value in enumerate(args)]
    kwargs = {keyword: None if keyword in bags else value for keyword, value in kwargs.items()}
    lazy, pieces = _lazy_arguments(args, kwargs), [None if by_item else bag._pieces for bag in bags.values()]
    first, *others = [cut or bag for cut, bag in zip(pieces, bags.values(), strict=True)]
    call = _OnPartitions(
        function, list(bags), by_item, None if lazy else (args, kwargs), [cut is not None for cut in pieces]
    )
    columns = [other._drain() for other in others] + ([[lazy] * first.npartitions] if lazy else [])
    return first._then(
        "whole",
        name or name_of(function),
        call.bind if columns else call.bind(),
        list(zip(*columns, strict=True)),
    )


def bag_map(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Bag:
    """Call `func` for each item of the bags among its arguments. Any other argument goes to every call."""
    if (
        args
        and isinstance(args[0], Bag)
        and not any(isinstance(value, Bag) for value in (*args[1:], *kwargs.values()))
    ):
        return args[0]._map(func, args[1:], kwargs, spreads=False)
    return _over_bags(func, args, kwargs, by_item=True)


@recorded
def map_partitions(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Bag:
    """Call `func` for each partition's list of the bags among its arguments.

    It returns the new items, or one item that is text or cannot be iterated over. `to_delayed` and another
    `map_partitions` are given just what it returned, but for an iterator, which becomes a list.
    """
    pieces = _over_bags(func, args, kwargs, by_item=False)
    items = pieces.flatten()
    items._name, items._pieces = pieces._name, pieces
    return items


def _together(*items: Any) -> tuple[Any, ...]:
    return items


def bag_zip(*bags: Bag) -> Bag:
    """Tuples of the items of bags that are partitioned alike."""
    return _over_bags(_together, _only_bags(bags), {}, by_item=True, name="zip")


def _only_bags(bags: Iterable[Any]) -> list[Bag]:
    bags = list(bags)
    for bag in bags:
        if not isinstance(bag, Bag):
            raise TypeError(f"expected a Bag, not a {type(bag).__name__}")
    return bags


def concat(bags: Iterable[Bag]) -> Bag:
    """The partitions of some bags, one after another."""
    return _concat(*_only_bags(bags))


@recorded
def _concat(*bags: Bag) -> Bag:
    return Bag(
        [part for bag in bags for part in bag._parts] or [Part.of_items(())],
        "concat",
        sum(bag._size for bag in bags),
    )


def _plucker(key: Any, default: Any) -> Callable[[Any], Any]:
    if default is ABSENT:
        return getter(key) if isinstance(key, list) else operator.itemgetter(key)
    if isinstance(key, list):
        pluckers = [_plucker(one, default) for one in key]
        return lambda item: tuple([pluck(item) for pluck in pluckers])

    def pluck(item: Any) -> Any:
        try:
            return item[key]
        except (KeyError, IndexError):
            return default

    return pluck


def _accumulate(
    binop: Any, starts: bool, items: list[Any], before: tuple[list[Any], list[Any]]
) -> tuple[list[Any], list[Any]]:
    """The totals, and a list of the last so far if there is one."""
    totals = list(before[1])
    for item in items:
        totals.append(binop(totals[-1], item) if totals else item)
    return totals if starts else totals[len(before[1]) :], totals[-1:]


def _sample(probability: float, seed: int, items: list[Any]) -> list[Any]:
    draw = random.Random(seed).random
    return [item for item in items if draw() < probability]


def _index(key: Callable[[Any], Any], items: Iterable[Any]) -> dict[Any, list[Any]]:
    index: dict[Any, list[Any]] = {}
    for item in items:
        index.setdefault(key(item), []).append(item)
    return index


def _matches(item: Any, key: Callable[[Any], Any], index: dict[Any, list[Any]]) -> list[tuple[Any, Any]]:
    return [(other, item) for other in index.get(key(item), ())]


def _pairs_with(others: list[Any]) -> Callable[[Any], Any]:
    return lambda item: zip(itertools.repeat(item), others, strict=False)


def _share(number: int, count: int, items: list[Any]) -> list[Any]:
    return items[len(items) * number // count : len(items) * (number + 1) // count]


def _first_items(count: int, warns: bool, lists: list[list[Any]]) -> list[Any]:
    items = chained(lists)[:count]
    if warns and len(items) < count:
        warnings.warn(
            f"Insufficient elements for `take`: {count} were asked for, and there are {len(items)}",
            stacklevel=4,
        )
    return items


class Bag(Reductions, Writers):
    """A sequence of any Python objects, in partitions that are worked on in parallel."""

    @recorded
    def _map(
        self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], spreads: bool
    ) -> Bag:
        _check_callable(function)
        name = name_of(function)
        if not (args or kwargs or spreads):
            return self._then("map", name, function)
        if lazy := _lazy_arguments(args, kwargs):
            return self._then(
                "map", name, partial(_with_computed, function, spreads), [[lazy]] * self.npartitions
            )
        return self._then("map", name, WithArguments(function, tuple(args), kwargs, spreads))

    def map(self, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Bag:
        """Replace each item by `func(item, *args, **kwargs)`.

        Another bag among the arguments gives its own item, and any other lazy value or future its result.
        """
        return bag_map(func, self, *args, **kwargs)

    def starmap(self, func: Callable[..., Any], /, **kwargs: Any) -> Bag:
        """Replace each item by `func(*item, **kwargs)`."""
        return self._map(func, (), kwargs, spreads=True)

    def map_partitions(self, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Bag:
        """Replace each partition by `func(its list, *args, **kwargs)`."""
        return map_partitions(func, self, *args, **kwargs)

    def filter(self, predicate: Callable[[Any], Any] | None) -> Bag:
        """Keep the items for which `predicate` is true."""
        _check_callable(predicate := bool if predicate is None else predicate)
        return self._then("filter", "filter", predicate)

    def remove(self, predicate: Callable[[Any], Any] | None) -> Bag:
        """Keep the items for which `predicate` is false."""
        _check_callable(predicate := bool if predicate is None else predicate)
        return self._then("remove", "remove", predicate)

    @recorded
    def pluck(self, key: Any, default: Any = ABSENT) -> Bag:
        """Replace each item by `item[key]`, or by a tuple for a list of keys."""
        return self._then("map", "pluck", _plucker(key, default))

    def flatten(self) -> Bag:
        """Replace each item by the items in it."""
        return self._then("flatten", "flatten", None)

    def unzip(self, n: int) -> tuple[Bag, ...]:
        """A bag for each of the first `n` places of the items."""
        return tuple(self.pluck(position) for position in range(n))

    @recorded
    def accumulate(self, binop: Callable[[Any, Any], Any], initial: Any = ABSENT) -> Bag:
        """The running totals through the whole bag, after `initial` if that is given."""
        before: Any = ([], [] if initial is ABSENT else [initial])
        totals = []
        for number, items in enumerate(self._drain()):
            before = task(partial(_accumulate, binop, number == 0), "accumulate", items, before)
            totals.append(task(operator.itemgetter(0), "accumulate", before))
        return self._of_tasks("accumulate", totals, self._size)

    def random_sample(self, prob: float, random_state: Any = None) -> Bag:
        """Keep each item with this probability. `random_state` is a seed or a `random.Random`."""
        if not 0 <= prob <= 1:
            raise ValueError(f"prob must be between 0 and 1, not {prob!r}")
        seeds = random_state if isinstance(random_state, random.Random) else random.Random(random_state)
        samplers = [partial(_sample, prob, seeds.getrandbits(64)) for _ in self._parts]
        return self._each("random_sample", samplers)

    def join(self, other: Any, on_self: Any, on_other: Any = None) -> Bag:
        """A pair `(other's item, item)` wherever their keys are equal. `other` is held in memory."""
        if not (isinstance(other, (Iterable, Task)) or hasattr(type(other), "__shoal_task__")):
            raise TypeError(f"join takes an iterable, a Bag or a Delayed, not a {type(other).__name__}")
        return self._join(list(other) if isinstance(other, Iterator) else other, on_self, on_other)

    @recorded
    def _join(self, other: Any, on_self: Any, on_other: Any) -> Bag:
        index = Task(partial(_index, getter(on_self if on_other is None else on_other)), "index", (other,))
        return self._map(_matches, (getter(on_self), index), {}, spreads=False).flatten()

    @recorded
    def product(self, other: Bag) -> Bag:
        """Every pair of an item and one of `other`, in a partition for each pair of partitions."""
        lists = _only_bags([other])[0]._drain()
        repeated = Bag([part for part in self._parts for _ in lists], self._name)
        return repeated._then(
            "map", "product", _pairs_with, [[items] for items in lists] * self.npartitions
        ).flatten()

    @recorded
    def groupby(
        self,
        grouper: Any,
        method: str | None = None,
        npartitions: int | None = None,
        blocksize: int | None = None,
        max_branch: int | None = None,
        shuffle: str | None = None,
    ) -> Bag:
        """A pair of each key and the list of its items, in their order. Items must be picklable.

        Whichever `shuffle` is named, items wait in memory as far as the budget allows, and then on disk.
        `blocksize` and `max_branch` are hints that it does not need.
        """
        from shoal.bag._grouping import Dealing, grouped

        if method is not None:
            raise NotImplementedError("method= is now called shuffle=")
        if shuffle not in (None, "disk", "tasks"):
            raise ValueError(f"shuffle must be 'disk' or 'tasks', not {shuffle!r}")
        count = positive("npartitions", self.npartitions if npartitions is None else npartitions)
        each = self._size // (count * _BUCKET_BYTES) + 1
        sink = Sink("groupby", partial(Dealing, getter(grouper), count * each), is_users=True, deals=True)
        return Bag(Part.shuffle(self._parts, sink, STORE, count, each, grouped), "groupby", self._size)

    def repartition(self, npartitions: int | None = None, partition_size: int | str | None = None) -> Bag:
        """The same items in the same order. `partition_size` takes a pass over them, to measure them."""
        if (npartitions is None) == (partition_size is None):
            raise ValueError("repartition takes either npartitions or partition_size")
        if npartitions is None:
            limit = positive("partition_size", parse_bytes(partition_size or 0))
            sizes = compute_all(*self.map_partitions(lambda items: [sizeof(items)]).to_delayed())
            counts = [-(-size // limit) for (size,) in sizes]
            shares = [
                size / count for (size,), count in zip(sizes, counts, strict=True) for _ in range(count)
            ]
            return self._split(counts)._merge(_starts(shares, limit))
        old, new = self.npartitions, positive("npartitions", npartitions)
        if new <= old:
            return self._merge([old * number // new for number in range(new)])
        return self._split([new * (number + 1) // old - new * number // old for number in range(old)])

    @recorded
    def _split(self, counts: list[int]) -> Bag:
        shares = [
            task(partial(_share, number, count), "repartition", items)
            for items, count in zip(self._drain(), counts, strict=True)
            for number in range(count)
        ]
        return self._of_tasks("repartition", shares, self._size)

    @recorded
    def _merge(self, starts: list[int]) -> Bag:
        if len(starts) == self.npartitions:
            return self
        stored = self._drain(STORE)
        parts = [
            Part.of_plans(stored[start:stop]) for start, stop in itertools.pairwise([*starts, len(stored)])
        ]
        return Bag(parts, "repartition", self._size)

    @recorded
    def take(self, k: int, npartitions: int = -1, compute: bool = True, warn: bool = True) -> Any:
        """A tuple of the first `k` items, from as many partitions as it takes, up to `npartitions`."""
        if npartitions != -1 and not 0 < npartitions <= self.npartitions:
            raise ValueError(f"npartitions must be -1 or from 1 to {self.npartitions}, not {npartitions!r}")
        if operator.index(k) < 0:
            raise ValueError(f"k cannot be negative, as {k} is")
        lists = self._drain(Sink("take", Keeping, limit=k))[: None if npartitions == -1 else npartitions]
        first = task(partial(_first_items, k, warn and not compute), "take", Part.take(lists, k) if k else [])
        if not compute:
            return self._of_tasks("take", [first])
        # A warning on a worker would not reach the caller.
        return tuple(_first_items(k, warn, [Item(first).compute()]))

    # Last, since it hides the built-in name from the annotations below it.
    @property
    def str(self) -> Strings:
        return Strings(self)


def _starts(sizes: list[float], limit: int) -> list[int]:
    starts, filled = [0], 0.0
    for number, size in enumerate(sizes):
        filled += size
        if number and filled > limit:
            starts.append(number)
            filled = size
    return starts
