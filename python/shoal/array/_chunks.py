"""Chunks: for each axis, the lengths of its blocks."""

from __future__ import annotations

import bisect
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from shoal import config
from shoal._engine import machine
from shoal.utils import format_bytes, parse_bytes

Chunks = tuple[tuple[int, ...], ...]
# A budget is for the work, so an array of this size is allowed however small the budget is.
ALWAYS_FITS = 1 << 30


def chunk_limit(limit: Any = None) -> int:
    return parse_bytes(config.get("array.chunk-size", "128MiB", override_with=limit))


def chunk_tolerance() -> float:
    """By what factor a block may pass its size, where cutting it would leave slivers."""
    return config.get("array.chunk-size-tolerance", 1.25)


def check_block_fits(shape: Sequence[int], itemsize: int) -> None:
    """For a block that a function gets whole."""
    size = math.prod(shape) * itemsize
    if size > ALWAYS_FITS and size > machine()[1]:
        raise MemoryError(
            f"a block of the shape {tuple(shape)} takes {format_bytes(size)}, which is more than this "
            "machine has; rechunk the array into smaller ones"
        )


def bounds(lengths: Iterable[int]) -> list[int]:
    """Where each block starts, and then the end."""
    return [0, *itertools.accumulate(lengths)]


def spans(lengths: Iterable[int]) -> list[tuple[int, int]]:
    """Each block's start and stop."""
    return list(itertools.pairwise(bounds(lengths)))


def between(places: Iterable[int], length: int) -> tuple[int, ...]:
    """The lengths of the blocks of an axis that is cut at these places."""
    return tuple(stop - start for start, stop in itertools.pairwise(sorted({0, length, *places}))) or (0,)


def common(choices: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    """The coarsest blocks that none of the choices cuts."""
    first, *others = choices
    if all(other is first or other == first for other in others):
        return first
    return between([place for lengths in (first, *others) for place in bounds(lengths)], sum(first))


def sliced(lengths: tuple[int, ...], places: range) -> tuple[int, ...]:
    """The blocks of these places of an axis, in their order."""
    if len(lengths) == 1:
        return (len(places),)
    if places == range(sum(lengths)):
        return lengths
    rising = places if places.step > 0 else places[::-1]
    counts = between([bisect.bisect_left(rising, bound) for bound in bounds(lengths)], len(places))
    return counts if places.step > 0 else counts[::-1]


def regular(length: int, size: int) -> tuple[int, ...]:
    if size < 1 and length:
        raise ValueError(f"a chunk's size must be positive, or -1 for a whole axis, not {size}")
    return (size,) * (length // size) + (length % size,) * bool(length % size) if length else (0,)


def by_axis(given: dict[Any, Any], ndim: int) -> list[Any]:
    """A dict's value for each axis, or None."""
    for axis in given:
        if not hasattr(axis, "__index__"):
            raise TypeError(f"an axis is an integer, not {axis!r}")
    known = {np.lib.array_utils.normalize_axis_index(axis, ndim): own for axis, own in given.items()}
    return [known.get(axis) for axis in range(ndim)]


def _integer(size: Any) -> int:
    if isinstance(size, (float, np.floating)) and float(size).is_integer():
        return int(size)
    try:
        return operator.index(size)
    except TypeError:
        raise ValueError(f"a chunk's size must be an integer, not {size!r}") from None


def normalize_chunks(
    chunks: Any,
    shape: Sequence[int] | None = None,
    limit: Any = None,
    dtype: Any = None,
    previous_chunks: Any = None,
) -> Chunks:
    """The blocks' lengths, from any way to say them.

    For each axis, or for all at once, give a size, the lengths themselves, -1 or None for the whole axis,
    "auto", or a number of bytes such as "64MB". A dict gives them by axis.
    """
    if chunks is None:
        raise ValueError("chunks must be given, for example as chunks=1000 or chunks='auto'")
    if shape is None:
        return tuple(tuple(map(_integer, lengths)) for lengths in chunks)
    if isinstance(chunks, dict):
        chunks = by_axis(chunks, len(shape))
    chunks = chunks.tolist() if isinstance(chunks, np.ndarray) else chunks
    chunks = list(chunks) if isinstance(chunks, (tuple, list)) else [chunks] * len(shape)
    if not len(shape) and chunks in ([1], [(1,)]):
        return ()
    if not chunks and not any(shape):
        return ((0,),) * len(shape)
    if len(shape) == 1 and len(chunks) > 1 and not any(isinstance(own, (tuple, list, str)) for own in chunks):
        chunks = [chunks]
    if len(chunks) != len(shape):
        raise ValueError(f"chunks are given for {len(chunks)} axes, but the shape is {tuple(shape)}")
    for axis, (own, length) in enumerate(zip(chunks, shape, strict=True)):
        if isinstance(own, str):
            if own != "auto" and limit is not None and parse_bytes(limit) != parse_bytes(own):
                raise ValueError(f"chunks can have one limit in bytes, not both {limit} and {own}")
            limit = limit if own == "auto" else own
        elif isinstance(own, (tuple, list, np.ndarray)):
            chunks[axis] = (
                own if type(own) is tuple and {int}.issuperset(map(type, own)) else tuple(map(_integer, own))
            )
            if sum(chunks[axis]) != length or min(chunks[axis], default=-1) < 0:
                raise ValueError(f"the chunks of axis {axis} do not add up to its length of {length}: {own}")
        else:
            chunks[axis] = regular(length, length if own is None or own == -1 else _integer(own))
    if any(isinstance(own, str) for own in chunks):
        _choose(chunks, shape, chunk_limit(limit) / _itemsize(dtype), previous_chunks)
    return tuple(chunks)


def _itemsize(dtype: Any) -> int:
    if dtype is None:
        raise TypeError("automatic chunks need a dtype")
    # An object takes more than its pointer.
    return 64 if np.dtype(dtype).hasobject else max(1, np.dtype(dtype).itemsize)


def _choose(chunks: list[Any], shape: Sequence[int], values: float, previous: Any) -> None:
    """Scale the automatic axes alike, in multiples of their previous size where they have one."""
    open_axes = [axis for axis, own in enumerate(chunks) if isinstance(own, str)]
    values /= math.prod(max(*own, 1) for own in chunks if not isinstance(own, str))
    units = [max(1, int(np.max(own))) for own in previous] if previous is not None else [1] * len(shape)
    before = math.prod(units[axis] for axis in open_axes)
    values = before if values < before <= values * chunk_tolerance() else values
    # An axis that cannot grow or shrink any further leaves that to the others, so it goes first.
    open_axes.sort(key=lambda axis: shape[axis] / units[axis] if values >= before else units[axis])
    for at, axis in enumerate(open_axes):
        rest = open_axes[at:]
        scale = (values / math.prod(units[other] for other in rest)) ** (1 / len(rest)) * (1 + 1e-12)
        size = int(scale) * units[axis] if scale >= 1 else max(1, int(scale * units[axis]))
        chunks[axis] = regular(shape[axis], size)
        values /= max(1, chunks[axis][0])
