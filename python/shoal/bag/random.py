"""A given number of a bag's items, drawn at random."""

from __future__ import annotations

import random
from functools import partial
from typing import Any

from shoal.bag._bag import Bag
from shoal.bag._origins import recorded

__all__ = ["choices", "sample"]

# How many items a draw was made from, and the draw.
_Draw = tuple[int, list[Any]]


def _choose(count: int, items: list[Any]) -> _Draw:
    return len(items), random.choices(items, k=count) if items else []


def _merge_choices(count: int, draws: list[_Draw]) -> _Draw:
    sizes = [size for size, _ in draws]
    sources = random.choices(draws, sizes, k=count) if sum(sizes) else []
    return sum(sizes), [source[1][at] for at, source in enumerate(sources)]


def _sample(count: int, items: list[Any]) -> _Draw:
    return len(items), random.sample(items, min(count, len(items)))


def _merge_samples(count: int, draws: list[_Draw]) -> _Draw:
    sizes, unread = [size for size, _ in draws], [iter(items) for _, items in draws]
    return sum(sizes), list(
        map(next, random.sample(unread, min(count, sum(sizes)), counts=sizes) if sum(sizes) else [])
    )


def _items(count: int, draw: _Draw) -> list[Any]:
    if len(draw[1]) < count:
        raise ValueError(f"Sample larger than population: cannot draw {count} items from a bag of {draw[0]}")
    return draw[1]


@recorded
def _draw(population: Bag, count: int, split_every: Any, of_partition: Any, merge: Any) -> Bag:
    if count < 0:
        raise ValueError(f"cannot draw {count} items")
    draw = population.reduction(partial(of_partition, count), partial(merge, count), split_every)
    return population._as_bag("sample", partial(_items, count), draw._task)


def sample(population: Bag, k: int, split_every: Any = None) -> Bag:
    """`k` items without replacement."""
    return _draw(population, k, split_every, _sample, _merge_samples)


def choices(population: Bag, k: int = 1, split_every: Any = None) -> Bag:
    """`k` items with replacement."""
    return _draw(population, k, split_every, _choose, _merge_choices)
