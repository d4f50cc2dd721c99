"""Values by their positions, or by a count for each."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shoal.array._blocks import taken
from shoal.array._chunks import bounds, regular
from shoal.array._core import Array
from shoal.array._functions import mapped, own_blocks
from shoal.array._routines.axes import cut
from shoal.array._routines.routing import coordinates_of, in_runs, routes_to_places
from shoal.array._routines.working import (
    batched,
    following,
    in_batches,
    in_chunks,
    replaced,
    room_along,
    whole,
)
from shoal.array._sources import asanyarray
from shoal.array._views import broadcast_to

# Up to this many runs of neighbours are views. More would be more work to plan than to copy.
MOST_RUNS = 32


def as_slice(positions: Any) -> slice | None:
    """The slice that picks these positions, none of which is negative, if there is one."""
    if len(positions) < 2:
        return slice(int(positions[0]), int(positions[0]) + 1) if len(positions) else slice(0)
    start, step = int(positions[0]), int(positions[1] - positions[0])
    stop = start + step * len(positions)
    is_regular = step and stop == positions[-1] + step and (np.diff(positions) == step).all()
    return slice(start, stop if stop >= 0 else None, step) if is_regular else None


def _as_view(x: Array, axis: int, positions: Any) -> Array | None:
    if (regular_steps := as_slice(positions)) is not None:
        return cut(x, axis, regular_steps)
    firsts = np.flatnonzero(np.diff(positions, prepend=-2) != 1)
    if len(firsts) > MOST_RUNS:
        return None
    runs = np.stack([positions[firsts], np.diff(firsts, append=len(positions))], 1)
    return in_runs(x, axis, runs.tolist(), (len(positions),))


def _picked(axis: int, shape: tuple[int, ...], corner: Any, block: Any, flat: Any) -> Any:
    inside = [own - start for own, start in zip(coordinates_of(flat, shape), corner, strict=True)]
    return taken(block, inside[0], axis) if len(shape) == 1 else block[(slice(None),) * axis + (*inside, ...)]


def _picked_from_all(axis: int, count: int, _: tuple[int, ...], block: Any, flat: Any) -> Any:
    merged = replaced(block.shape, axis, math.prod(block.shape[axis : axis + count]), count=count)
    picked = taken(block.reshape(merged), flat.reshape(-1), axis)
    return picked.reshape(replaced(merged, axis, *flat.shape))


def is_one_cell(x: Array, axis: int, count: int) -> bool:
    """Whether `gathered` need not know the places to plan its work."""
    return max(batched(x, range(axis, axis + count)).numblocks[axis : axis + count]) == 1


def gathered(x: Array, axis: int, count: int, flat: Any) -> Array:
    """The values at places numbered in C order over `count` axes, for which the axes of `flat` stand."""
    axes, table = slice(axis, axis + count), batched(x, range(axis, axis + count))
    room, shape = room_along(table, axis, count), replaced(x.shape, axis, *flat.shape, count=count)
    is_line = flat.ndim == count == 1 and not isinstance(flat, Array)
    if is_line and (view := _as_view(x, axis, flat)) is not None:
        result = view
    elif not math.prod(shape):
        result = broadcast_to(np.zeros_like(x._meta, shape=()), shape)
    elif max(table.numblocks[axes]) == 1:
        keys = in_batches(asanyarray(flat), room)
        reaches = [
            *own_blocks(table)[:axis],
            *whole(table)[axes],
            *following(table.chunks[axis + count :], axis + keys.ndim),
        ]
        operands = [(table, reaches), (keys, following(keys.chunks, axis))]
        chunks = replaced(table.chunks, axis, *keys.chunks, count=count)
        result = mapped("take", partial(_picked_from_all, axis, count), operands, chunks, x._meta)
    else:
        routes = routes_to_places(flat.reshape(-1), table, axis, count, room)
        result = routes.looked_up(table, axis, count, partial(_picked, axis, x.shape[axes]), x._meta).reshape(
            shape
        )
    if isinstance(flat, Array):
        own = flat.chunks
    elif is_line:
        own = (regular(len(flat), x.chunksize[axis] if x.numblocks[axis] > 1 else room),)
    else:
        own = result.chunks[axis : axis + flat.ndim]
    return in_chunks(result, replaced(x.chunks, axis, *own, count=count))


def _totals(ends: list[Any], index: tuple[int, ...], counts: Any) -> Any:
    parts, total = np.split(counts, ends[index[0]][:-1]), np.count_nonzero if counts.dtype == bool else np.sum
    return np.array([total(part) for part in parts], np.intp)


def _multiplied(axis: int, _: tuple[int, ...], block: Any, counts: Any) -> Any:
    if not isinstance(block, np.ndarray):
        return taken(block, np.arange(len(counts)).repeat(counts), axis)
    return block.compress(counts, axis) if counts.dtype == bool else block.repeat(counts, axis)


def _chunks_by_batch(lengths: tuple[int, ...], batches: tuple[int, ...]) -> list[Any]:
    """For each batch, where in it the chunks that it joins end."""
    ends, starts = np.cumsum(lengths), bounds(batches)
    groups = np.split(ends, ends.searchsorted(starts[1:-1], "right"))
    return [group - start for group, start in zip(groups, starts, strict=False)]


def by_counts(x: Array, axis: int, counts: Any) -> Array:
    """Each place along an axis as often as its count or truth value says. Lazy counts are computed now."""
    table = batched(x, [axis])
    ends = _chunks_by_batch(x.chunks[axis], table.chunks[axis])
    line = asanyarray(counts).rechunk((table.chunks[axis],))
    total: Callable[..., Any] = partial(_totals, ends)
    if isinstance(counts, Array):
        operands, chunks = [(line, own_blocks(line))], [tuple(map(len, ends))]
        lengths = mapped("count", total, operands, chunks, np.empty(0, np.intp)).compute()
    else:
        lengths = _totals([np.cumsum(x.chunks[axis])], (0,), counts)
    batches = np.add.reduceat(lengths, bounds(map(len, ends))[:-1]).tolist()
    operands = [(table, own_blocks(table)), (line, following(line.chunks, axis))]
    result = mapped(
        "select", partial(_multiplied, axis), operands, replaced(table.chunks, axis, batches), x._meta
    )
    return in_chunks(result, replaced(x.chunks, axis, lengths.tolist()))
