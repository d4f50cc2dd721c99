"""A bag's reductions: a summary of each partition, and a tree that merges the summaries."""

from __future__ import annotations

import copy
import functools
import heapq
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

from shoal._engine import Plan, Sink, Task
from shoal.bag._accumulators import ABSENT, Counting, Folding, FoldingBy, Listing, Running, chained
from shoal.bag._item import Item
from shoal.bag._origins import recorded
from shoal.bag._partitions import Partitions, gathering, task
from shoal.delayed import name_of

_DEFAULT_SPLIT_EVERY = 8
Merge = Callable[[list[Any]], Any]
_first = operator.itemgetter(0)


def getter(key: Any) -> Callable[[Any], Any]:
    """A function, or else an index or a list of them."""
    if callable(key):
        return key
    if not isinstance(key, list):
        return operator.itemgetter(key)
    return operator.itemgetter(*key) if len(key) > 1 else partial(_several, key)


def _several(keys: list[Any], item: Any) -> tuple[Any, ...]:
    return tuple(item[key] for key in keys)


def tree(
    name: str, level: Sequence[Task | Plan], merge: Merge, split_every: Any, last: Merge | None = None
) -> Task:
    width = _DEFAULT_SPLIT_EVERY if split_every is None else split_every
    if width is not False and (not hasattr(width, "__index__") or width < 2):
        raise ValueError(f"split_every must be False or an integer of 2 or more, not {split_every!r}")
    while width and len(level) > width:
        level = [gathering(merge, name, level[at : at + width]) for at in range(0, len(level), width)]
    return gathering(last or merge, name, level)


def _unless_empty(function: Merge, items: list[Any]) -> list[Any]:
    return [function(items)] if items else []


def _of_present(function: Merge, summaries: list[list[Any]]) -> list[Any]:
    return _unless_empty(function, chained(summaries))


def _aggregate(aggregate: Merge, of_nothing: Merge, summaries: list[list[Any]]) -> Any:
    return aggregate(chained(summaries) or [of_nothing([])])


def _fold_nothing(binop: Any, initial: Any, items: list[Any]) -> Any:
    return functools.reduce(binop, items) if initial is ABSENT else copy.deepcopy(initial)


def _moments(items: list[Any]) -> tuple[int, Any, Any]:
    """The count, the mean and the sum of squared deviations, which unlike sums of squares do not cancel."""
    mean = sum(items) / len(items) if items else 0
    return len(items), mean, sum([abs(item - mean) ** 2 for item in items])


def _merge_moments(summaries: list[tuple[int, Any, Any]]) -> tuple[int, Any, Any]:
    count = sum(summary[0] for summary in summaries)
    mean = sum(n * mean for n, mean, _ in summaries) / count if count else 0
    return count, mean, sum(squares + n * abs(own - mean) ** 2 for n, own, squares in summaries)


def _variance(ddof: int, moments: tuple[int, Any, Any]) -> Any:
    return moments[2] / max(0, moments[0] - ddof)


def _sum_and_count(items: list[Any]) -> tuple[Any, int]:
    return sum(items), len(items)


def _sum_each(summaries: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(map(sum, zip(*summaries, strict=True)))


def _divide(pair: tuple[Any, int]) -> Any:
    return pair[0] / pair[1]


def _add_counts(summaries: list[dict[Any, int]]) -> dict[Any, int]:
    counts = dict(summaries[0])
    known = counts.get
    for summary in summaries[1:]:
        for key, count in summary.items():
            counts[key] = known(key, 0) + count
    return counts


def _pairs(sort: bool, totals: dict[Any, Any]) -> list[tuple[Any, Any]]:
    return sorted(totals.items(), key=operator.itemgetter(1), reverse=True) if sort else list(totals.items())


def _combine_totals(combine: Any, initial: Any, summaries: list[dict[Any, Any]]) -> dict[Any, Any]:
    folding = FoldingBy(_first, combine, initial)
    for summary in summaries:
        folding.push_pairs(summary.items())
    return folding.totals


def _keyed(key: Callable[[Any], Any], spreads: bool, item: Any) -> tuple[Any, Any]:
    return key(*item) if spreads else key(item), item


def _takes_several(function: Callable[..., Any]) -> bool:
    code = getattr(function, "__code__", None)
    defaults = len(getattr(function, "__defaults__", None) or ())
    return code is not None and code.co_argcount - defaults - hasattr(function, "__self__") > 1


def _seconds(pairs: list[tuple[Any, Any]]) -> list[Any]:
    return [pair[1] for pair in pairs]


class _Largest(Listing):
    def __init__(self, merge: Merge, count: int) -> None:
        super().__init__()
        self.merge, self.count = merge, count

    def push(self, items: list[Any]) -> None:
        self.items += items
        if len(self.items) > 2 * self.count:
            self.items = self.finish()

    def finish(self) -> list[Any]:
        return self.merge([self.items])


def _largest(count: int, key: Any, summaries: list[list[Any]]) -> list[Any]:
    return heapq.nlargest(count, chained(summaries), key)


def _keep_first(first: Any, _: Any) -> Any:
    return first


def _values(totals: dict[Any, Any]) -> list[Any]:
    return list(totals.values())


class Reductions(Partitions):
    @recorded
    def _summary(
        self, name: str, summarize: Merge, merge: Merge, split_every: Any = None, **sink: Any
    ) -> Item:
        summaries = self._drain(Sink(name, partial(Running, summarize, merge), join=merge, **sink))
        return Item(tree(name, summaries, merge, split_every))

    def _as_bag(self, name: str, finish: Callable[[Any], Any], summary: Task) -> Self:
        return self._of_tasks(name, [task(finish, name, summary)])

    def _reduce(
        self, name: str, sink: Sink, aggregate: Merge, of_nothing: Merge, split_every: Any, out_type: type
    ) -> Any:
        """Empty partitions take no part, unless all are."""
        last = partial(_aggregate, aggregate, of_nothing)
        result = tree(name, self._drain(sink), partial(_of_present, aggregate), split_every, last)
        if out_type not in (Item, type(self)):
            raise TypeError(f"out_type must be Item or Bag, not {out_type!r}")
        return Item(result) if out_type is Item else self._as_bag(name, list, result)

    @recorded
    def reduction(
        self,
        perpartition: Merge,
        aggregate: Merge,
        split_every: Any = None,
        out_type: type = Item,
        name: str | None = None,
    ) -> Any:
        """Call `perpartition` on each partition's list, and `aggregate` on lists of `split_every` results."""
        name = name or name_of(perpartition)
        sink = Sink(name, partial(Listing, partial(_unless_empty, perpartition)), is_users=True)
        return self._reduce(name, sink, aggregate, perpartition, split_every, out_type)

    @recorded
    def fold(
        self,
        binop: Callable[[Any, Any], Any],
        combine: Callable[[Any, Any], Any] | None = None,
        initial: Any = ABSENT,
        split_every: Any = None,
        out_type: type = Item,
    ) -> Any:
        """Reduce each partition with `binop`, from a copy of `initial`, and the results with `combine`."""
        sink = Sink("fold", partial(Folding, binop, initial), is_users=True)
        aggregate = partial(functools.reduce, combine or binop)
        return self._reduce(
            "fold", sink, aggregate, partial(_fold_nothing, binop, initial), split_every, out_type
        )

    @recorded
    def foldby(
        self,
        key: Any,
        binop: Callable[[Any, Any], Any],
        initial: Any = ABSENT,
        combine: Callable[[Any, Any], Any] | None = None,
        combine_initial: Any = ABSENT,
        split_every: Any = None,
    ) -> Self:
        """A pair of each key and the `fold` of its items. Unlike `groupby`, this moves no item."""
        key = getter(key)
        native = ("foldby", key, binop, () if initial is ABSENT else (initial,))
        totals = self._drain(
            Sink("foldby", partial(FoldingBy, key, binop, initial), reduction=native, is_users=True)
        )
        merge = partial(_combine_totals, combine or binop, combine_initial)
        return self._as_bag("foldby", partial(_pairs, False), tree("foldby", totals, merge, split_every))

    @recorded
    def frequencies(self, split_every: Any = None, sort: bool = False) -> Self:
        """A pair of each distinct item and its count, the commonest first if `sort`."""
        counts = self._drain(Sink("frequencies", Counting, join=_add_counts, reduction=("frequencies",)))
        return self._as_bag(
            "frequencies", partial(_pairs, sort), tree("frequencies", counts, _add_counts, split_every)
        )

    @recorded
    def distinct(self, key: Any = None) -> Self:
        """The first item with each value, or with each value of `key`."""
        if key is None:
            return self.frequencies()._then("map", "distinct", _first)
        merge = partial(_combine_totals, _keep_first, ABSENT)
        sink = Sink(
            "distinct",
            partial(FoldingBy, getter(key), _keep_first, ABSENT),
            join=merge,
            is_users=callable(key),
        )
        return self._as_bag("distinct", _values, tree("distinct", self._drain(sink), merge, None))

    @recorded
    def topk(self, k: int, key: Any = None, split_every: Any = None) -> Self:
        """The `k` largest items, largest first. A `key` of several parameters is given an item's parts."""
        finish: Merge = list
        items, merge = self, partial(_largest, operator.index(k), None if key is None else _first)
        if key is not None:
            items, finish = (
                self._then("map", "key", partial(_keyed, getter(key), _takes_several(key))),
                _seconds,
            )
        largest = items._drain(Sink("topk", partial(_Largest, merge, k), join=merge))
        return self._as_bag("topk", finish, tree("topk", largest, merge, split_every))

    def count(self, split_every: Any = None) -> Item:
        return self._summary("count", len, sum, split_every, reduction=("count",))

    def sum(self, split_every: Any = None) -> Item:
        return self._summary("sum", sum, sum, split_every)

    def any(self, split_every: Any = None) -> Item:
        return self._summary("any", any, any, split_every)

    def all(self, split_every: Any = None) -> Item:
        return self._summary("all", all, all, split_every)

    def min(self, split_every: Any = None) -> Item:
        return self._summary(
            "min", partial(_unless_empty, min), partial(_of_present, min), split_every
        ).apply(min)

    def max(self, split_every: Any = None) -> Item:
        return self._summary(
            "max", partial(_unless_empty, max), partial(_of_present, max), split_every
        ).apply(max)

    def mean(self) -> Item:
        return self._summary("mean", _sum_and_count, _sum_each).apply(_divide)

    def var(self, ddof: int = 0) -> Item:
        return self._summary("var", _moments, _merge_moments).apply(partial(_variance, ddof))

    def std(self, ddof: int = 0) -> Item:
        return self.var(ddof).apply(math.sqrt)
