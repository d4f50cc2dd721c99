"""Differences between neighbours."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from shoal.array._chunks import spans
from shoal.array._core import Array
from shoal.array._functions import mapped, own_blocks
from shoal.array._routines.axes import cut, ravel
from shoal.array._routines.working import batched, in_chunks, replaced
from shoal.array._sources import asanyarray
from shoal.array._views import broadcast_to, concatenate

__all__ = ["diff", "ediff1d", "gradient"]


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    """As `numpy.diff`."""
    x = asanyarray(a)
    if n < 0:
        raise ValueError(f"the order cannot be negative, as {n} is")
    if n == 0:
        return x.copy()
    axis = normalize_axis_index(axis, x.ndim)
    parts = [asanyarray(own) for own in (prepend, x, append) if own is not None]
    x = concatenate(
        [own if own.ndim else broadcast_to(own, replaced(x.shape, axis, 1)) for own in parts], axis
    )
    for _ in range(n):
        ahead, behind = cut(x, axis, slice(1, None)), cut(x, axis, slice(-1))
        # Chunks that are one place apart would leave a sliver between every two.
        behind = in_chunks(behind, ahead.chunks)
        x = ahead != behind if x.dtype == bool else ahead - behind
    return x


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Array:
    """As `numpy.ediff1d`."""
    x = ravel(ary)
    steps = x[1:] - in_chunks(x[:-1], x[1:].chunks)
    parts = [ravel(own) for own in (to_begin, steps, to_end) if own is not None]
    return concatenate([own.astype(steps.dtype, casting="same_kind") for own in parts])


def _slopes(
    axis: int, edge_order: Any, kept: list[slice], index: tuple[int, ...], block: Any, spacing: Any
) -> Any:
    return cut(np.gradient(block, spacing, axis=axis, edge_order=edge_order), axis, kept[index[axis]])


def _gradient(x: Array, axis: int, spacing: Array, edge_order: Any) -> Array:
    length, blocks = x.shape[axis], batched(x, [axis])
    if spacing.shape not in ((), (length,)):
        raise ValueError(f"a spacing is a number, or a coordinate for each of the {length} places")
    if length <= edge_order:
        raise ValueError(f"a gradient of this edge order needs {edge_order + 1} values, not {length}")
    example = np.gradient(np.ones_like(x._meta, shape=3), edge_order=edge_order)
    own = spans(blocks.chunks[axis])
    wide = [(max(0, start - 2), min(length, stop + 2)) for start, stop in own]
    kept = [slice(start - first, stop - first) for (start, stop), (first, _) in zip(own, wide, strict=True)]
    operands = [
        (blocks, replaced(own_blocks(blocks), axis, (axis, wide))),
        (spacing, ((axis, wide),) * spacing.ndim),
    ]
    result = mapped("gradient", partial(_slopes, axis, edge_order, kept), operands, blocks.chunks, example)
    return in_chunks(result, x.chunks)


def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    """As `numpy.gradient`."""
    x = asanyarray(f)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    spacings = [asanyarray(own) for own in varargs or [1.0]]
    if len(spacings) == 1 and not spacings[0].ndim:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"give one spacing, or one for each of the {len(axes)} axes")
    results = tuple(_gradient(x, at, own, edge_order) for at, own in zip(axes, spacings, strict=True))
    return results[0] if len(results) == 1 else results
