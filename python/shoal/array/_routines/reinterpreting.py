"""Each block's memory, read in another way."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from shoal._engine import Task
from shoal.array._chunks import between, bounds, by_axis, normalize_chunks
from shoal.array._core import Array
from shoal.array._functions import mapped, own_blocks
from shoal.array._routines.working import batched, in_chunks
from shoal.array._sources import asanyarray, from_tasks

__all__ = ["coarsen", "reshape_blockwise"]


def _in_multiples(lengths: tuple[int, ...], unit: int) -> tuple[int, ...]:
    return between([bound - bound % unit for bound in bounds(lengths)], sum(lengths))


def _viewed(dtype: Any, _: tuple[int, ...], block: Any) -> Any:
    return (block if block.flags.c_contiguous else block.copy()).view(dtype)


def view(x: Array, dtype: Any = None, order: str = "C") -> Array:
    """The same bytes in another dtype. The last axis takes up a change of size, or in F order the first."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    if order == "F":
        return view(x.T, dtype).T
    meta = x._meta.view(x.dtype if dtype is None else dtype)
    chunks, old, new = list(x.chunks), x.itemsize, meta.itemsize
    if old != new:
        if not x.ndim or x.shape[-1] * old % new:
            raise ValueError(
                f"the last axis of the shape {x.shape} is no whole number of {meta.dtype} values"
            )
        x = x.rechunk({-1: _in_multiples(x.chunks[-1], new // math.gcd(old, new))})
        chunks[-1] = tuple(length * old // new for length in x.chunks[-1])
    return mapped("view", partial(_viewed, meta.dtype), [(x, own_blocks(x))], chunks, meta)


def _coarsened(reduce: Callable[..., Any], factors: list[int], _: tuple[int, ...], block: Any) -> Any:
    shape = [
        own for length, factor in zip(block.shape, factors, strict=True) for own in (length // factor, factor)
    ]
    return reduce(block.reshape(shape), axis=tuple(range(1, len(shape), 2)))


def coarsen(
    reduction: Callable[..., Any], x: Any, axes: Mapping[int, int], trim_excess: bool = False, **kwargs: Any
) -> Array:
    """Reduce each neighbourhood, of the lengths that `axes` gives by axis, to one value."""
    x = asanyarray(x)
    factors = [1 if own is None else own for own in by_axis(dict(axes), x.ndim)]
    if min(factors, default=1) < 1:
        raise ValueError(f"the factors must be positive, not {factors}")
    kept = tuple(length - length % factor for length, factor in zip(x.shape, factors, strict=True))
    if kept != x.shape and not trim_excess:
        raise ValueError(f"the factors {factors} do not divide the shape {x.shape}; pass trim_excess=True")
    if getattr(reduction, "__module__", "").startswith("shoal."):
        reduction = getattr(np, reduction.__name__)
    x = x[tuple(map(slice, kept))]
    x = x.rechunk(list(map(_in_multiples, x.chunks, factors)))

    def shrunk(own: Array) -> list[list[int]]:
        return [
            [length // factor for length in lengths]
            for lengths, factor in zip(own.chunks, factors, strict=True)
        ]

    function, blocks = partial(_coarsened, partial(reduction, **kwargs), factors), batched(x)
    result = mapped("coarsen", function, [(blocks, own_blocks(blocks))], shrunk(blocks), None)
    return Array._later(lambda: in_chunks(result, shrunk(x)), x.ndim)


def _merged_chunks(x: Array, shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    chunks, axis = [], 0
    for at, length in enumerate(shape):
        ends = [end for end in range(axis + 1, x.ndim + 1) if math.prod(x.shape[axis:end]) == length]
        if not ends and length != 1:
            raise ValueError(f"{shape} does not merge neighbouring axes of {x.shape}; pass the chunks")
        end = axis if not ends else ends[-1] if at == len(shape) - 1 else ends[0]
        chunks.append(tuple(map(math.prod, itertools.product(*x.chunks[axis:end]))))
        axis = end
    return chunks


def reshape_blockwise(x: Any, shape: Any, chunks: Any = None) -> Array:
    """Reshape each block on its own, so values are not in C order. To split axes, give the new chunks."""
    x = asanyarray(x)
    shape = np.broadcast_to(False, x.shape).reshape(shape).shape
    chunks = normalize_chunks(_merged_chunks(x, shape) if chunks is None else chunks, shape)
    shapes = list(itertools.product(*chunks))
    if list(map(math.prod, shapes)) != list(map(math.prod, itertools.product(*x.chunks))):
        raise ValueError("the new chunks must hold as many values as the old, block by block")
    tasks = [Task(np.reshape, "reshape", own) for own in zip(x._block_plans(), shapes, strict=True)]
    return from_tasks("reshape", tasks, chunks, x._meta)
