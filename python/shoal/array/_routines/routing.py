"""Sends keys to the blocks that can answer them, and the answers back."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from shoal._engine import Tensor
from shoal.array._blocks import taken
from shoal.array._chunks import regular, spans
from shoal.array._core import Array
from shoal.array._functions import mapped, own_blocks
from shoal.array._routines.working import following, in_chunks, replaced
from shoal.array._sources import from_array

CellOf = Callable[[Any], Any]
"""For keys, the number of each one's cell, which is a block along the axes that are looked up."""


def in_runs(x: Array, axis: int, runs: Sequence[Sequence[int]], lengths: tuple[int, ...]) -> Array:
    """A view of the runs along an axis, each a start and a length, one after another in these chunks."""
    picks = [(0, 1, at) for at in range(x.ndim)]
    parts = [
        x._tensor.view(replaced(picks, axis, (start, 1, axis)), replaced(x.shape, axis, length))
        for start, length in runs
    ]
    return Array._of(Tensor.concat(parts, axis), replaced(x.chunks, axis, lengths), x._meta)


def _exchanged(x: Array, axis: int, counts: Any) -> Array:
    """Runs that lie in the order of the rows of `counts`, in the order of its columns."""
    starts = (counts.cumsum() - counts.ravel()).reshape(counts.shape)
    runs = np.stack([starts.T, counts.T], -1)[counts.T > 0]
    return in_runs(x, axis, runs.tolist(), (x.shape[axis],))


def _tally(cell_of: CellOf, cells: int, _: tuple[int, ...], keys: Any) -> Any:
    return np.bincount(cell_of(keys), minlength=cells)


def _permuted(cell_of: CellOf, axis: int, undoes: bool, _: tuple[int, ...], block: Any, keys: Any) -> Any:
    cells = cell_of(keys)
    # NumPy sorts narrow integers in linear time.
    order = np.argsort(cells.astype(np.min_scalar_type(cells.max())), kind="stable")
    if undoes:
        order[order.copy()] = np.arange(len(order))
    return taken(block, order, axis)


def _answered(
    answer: Callable[..., Any], corners: Any, axis: int, index: tuple[int, ...], *blocks: Any
) -> Any:
    return answer(corners[index[axis]], *blocks)


class Routes:
    """The way of a line of keys, at least one, to their cells. Lazy keys are computed now, to count them."""

    def __init__(self, keys: Any, cell_of: CellOf, cells: int, room: int) -> None:
        self.cell_of, self.room, lengths = cell_of, room, regular(len(keys), room)
        if isinstance(keys, Array):
            self.keys, self.is_ordered = keys.rechunk((lengths,)), False
            operands, chunks = [(self.keys, own_blocks(self.keys))], [(cells,) * len(lengths)]
            tallies = mapped("tally", partial(_tally, cell_of, cells), operands, chunks, np.empty(0, np.intp))
            self.counts = tallies.compute().reshape(-1, cells)
        else:
            own = cell_of(keys)
            self.keys, self.is_ordered = from_array(keys, (lengths,)), bool((own[1:] >= own[:-1]).all())
            self.counts = np.stack(
                [np.bincount(own[slice(*ends)], minlength=cells) for ends in spans(lengths)]
            )
        self.totals: list[int] = self.counts.sum(0).tolist()

    def _permute(self, x: Array, axis: int, undoes: bool) -> Array:
        x = in_chunks(x, replaced(x.chunks, axis, self.keys.chunks[0]))
        operands = [(x, own_blocks(x)), (self.keys, following(self.keys.chunks, axis))]
        return mapped("route", partial(_permuted, self.cell_of, axis, undoes), operands, x.chunks, x._meta)

    def to_cells(self, x: Array, axis: int) -> Array:
        """What lies along an axis in the keys' order, cell by cell. Within a cell, the order stays."""
        return x if self.is_ordered else _exchanged(self._permute(x, axis, False), axis, self.counts)

    def looked_up(self, table: Array, axis: int, count: int, answer: Callable[..., Any], meta: Any) -> Array:
        """One axis for `count` of the table's, by `answer(a block's start on those, the block, its keys)`."""
        batches = [
            (cell, own)
            for cell, total in enumerate(self.totals)
            if total
            for own in regular(total, self.room)
        ]
        cells, lengths = zip(*batches, strict=True)
        blocks = np.unravel_index(cells, table.numblocks[axis : axis + count])
        ranges = [np.array(spans(table.chunks[at]))[own] for at, own in enumerate(blocks, axis)]
        reaches = [
            *following(table.chunks[:axis], 0),
            *((axis, list(map(tuple, own.tolist()))) for own in ranges),
            *following(table.chunks[axis + count :], axis + 1),
        ]
        answers = mapped(
            "look-up",
            partial(_answered, answer, np.stack([own[:, 0] for own in ranges], 1), axis),
            [(table, reaches), (self.to_cells(self.keys, 0), following((lengths,), axis))],
            replaced(table.chunks, axis, lengths, count=count),
            meta,
        )
        return (
            answers
            if self.is_ordered
            else self._permute(_exchanged(answers, axis, self.counts.T), axis, True)
        )


def _cell_of_places(shape: tuple[int, ...], ends: Sequence[Any], flat: Any) -> Any:
    cells = 0
    for own, coordinates in zip(ends, coordinates_of(flat, shape), strict=True):
        cells = cells * len(own) + own.searchsorted(coordinates, "right")
    return cells


def coordinates_of(flat: Any, shape: tuple[int, ...]) -> Sequence[Any]:
    return [flat] if len(shape) == 1 else np.unravel_index(flat, shape)


def routes_to_places(flat: Any, x: Array, axis: int, count: int, room: int) -> Routes:
    """For places that are numbered in C order over these axes."""
    axes = slice(axis, axis + count)
    cell_of = partial(_cell_of_places, x.shape[axes], [np.cumsum(own) for own in x.chunks[axes]])
    return Routes(flat, cell_of, math.prod(x.numblocks[axes]), room)
