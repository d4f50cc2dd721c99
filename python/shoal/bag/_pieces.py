"""What a function of a partition returns, in pieces that give both its items and, if need be, itself."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from shoal.bag._accumulators import chained

# Few, so that a generator of large items still streams.
_ITEMS_IN_A_PIECE = 16


class _Whole:
    """A result that is no list, such as a dataframe. Text, or what cannot be iterated over, is one item."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __iter__(self) -> Iterator[Any]:
        is_many = isinstance(self.value, Iterable) and not isinstance(self.value, str)
        return iter(self.value if is_many else [self.value])


def in_pieces(result: Any) -> Iterable[Iterable[Any]]:
    if type(result) is list:
        return [result]
    if isinstance(result, Iterator):
        return iter(lambda: list(itertools.islice(result, _ITEMS_IN_A_PIECE)), [])
    return [_Whole(result)]


def whole(pieces: list[Any]) -> Any:
    return pieces[0].value if pieces and type(pieces[0]) is _Whole else chained(pieces)
