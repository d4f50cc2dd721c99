"""Arrays with their axes moved, added or joined. All are views, but for `ravel`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shoal.array._core import Array
from shoal.array._sources import asanyarray
from shoal.array._views import broadcast_chunks, broadcast_to, concatenate

__all__ = [
    "append", "atleast_1d", "atleast_2d", "atleast_3d", "block", "broadcast_arrays", "dstack", "flip",
    "fliplr", "flipud", "hstack", "moveaxis", "ndim", "ravel", "result_type", "roll", "rollaxis", "rot90",
    "shape", "size", "swapaxes", "vstack",
]  # fmt: skip


def cut(x: Any, axis: int, index: Any) -> Any:
    """An index into one axis."""
    return x[(slice(None),) * axis + (index,)]


def shape(array: Any) -> tuple[int, ...]:
    """As `numpy.shape`."""
    return asanyarray(array).shape


def ndim(a: Any) -> int:
    """As `numpy.ndim`."""
    return asanyarray(a).ndim


def size(a: Any, axis: Any = None) -> int:
    """As `numpy.size`."""
    return np.size(np.broadcast_to(False, shape(a)), axis)


def result_type(*args: Any) -> np.dtype[Any]:
    """As `numpy.result_type`."""
    return np.result_type(*(x.dtype if isinstance(x, Array) else x for x in args))


def ravel(array_like: Any, order: str = "C") -> Array:
    """As `numpy.ravel`."""
    return asanyarray(array_like).reshape(-1, order=order)


def _like_numpy(function: Any, a: Any, *args: Any) -> Array:
    """The transposition that NumPy does to an array without values whose lengths number its axes."""
    x = asanyarray(a)
    return x.transpose(function(np.empty(range(x.ndim), bool), *args).shape)


def swapaxes(a: Any, axis1: int, axis2: int) -> Array:
    """As `numpy.swapaxes`."""
    return _like_numpy(np.swapaxes, a, axis1, axis2)


def moveaxis(a: Any, source: Any, destination: Any) -> Array:
    """As `numpy.moveaxis`."""
    return _like_numpy(np.moveaxis, a, source, destination)


def rollaxis(a: Any, axis: int, start: int = 0) -> Array:
    """As `numpy.rollaxis`."""
    return _like_numpy(np.rollaxis, a, axis, start)


def _at_least(indices: list[Any], arrays: Iterable[Any]) -> Any:
    """`indices` has what adds the missing axes, for each number of axes that is too low."""
    results = [x[indices[x.ndim]] if x.ndim < len(indices) else x for x in map(asanyarray, arrays)]
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*arys: Any) -> Any:
    """As `numpy.atleast_1d`."""
    return _at_least([None], arys)


def atleast_2d(*arys: Any) -> Any:
    """As `numpy.atleast_2d`."""
    return _at_least([(None, None), None], arys)


def atleast_3d(*arys: Any) -> Any:
    """As `numpy.atleast_3d`."""
    return _at_least([(None, None, None), (None, ..., None), (..., None)], arys)


def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Array, ...]:
    """As `numpy.broadcast_arrays`, all in the same chunks. Masks are kept only with `subok`."""
    arrays = [asanyarray(x) for x in args]
    if not subok and any(isinstance(x._meta, np.ma.MaskedArray) for x in arrays):
        arrays = [x.map_blocks(np.asarray, dtype=x.dtype) for x in arrays]
    common = np.broadcast_shapes(*(x.shape for x in arrays))
    chunks = broadcast_chunks(arrays, common)
    return tuple(broadcast_to(x, common, chunks) for x in arrays)


def vstack(tup: Iterable[Any], allow_unknown_chunksizes: bool = False, *, dtype: Any = None) -> Array:
    """As `numpy.vstack`. Unknown chunks are always allowed."""
    return concatenate(map(atleast_2d, tup), 0, dtype=dtype)


def hstack(tup: Iterable[Any], allow_unknown_chunksizes: bool = False, *, dtype: Any = None) -> Array:
    """As `numpy.hstack`. Unknown chunks are always allowed."""
    arrays = list(map(atleast_1d, tup))
    return concatenate(arrays, 0 if arrays and arrays[0].ndim == 1 else 1, dtype=dtype)


def dstack(tup: Iterable[Any], allow_unknown_chunksizes: bool = False) -> Array:
    """As `numpy.dstack`. Unknown chunks are always allowed."""
    return concatenate(map(atleast_3d, tup), 2)


def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    """As `numpy.append`."""
    return concatenate([arr, values], axis)


def _assembled(nested: Any) -> tuple[Array, int]:
    """The array, and how deep the lists go."""
    if isinstance(nested, tuple):
        raise TypeError("only lists can arrange blocks, not tuples")
    if not isinstance(nested, list):
        return asanyarray(nested), 0
    if not nested:
        raise ValueError("a list of blocks cannot be empty")
    parts, depths = zip(*map(_assembled, nested), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"the lists of blocks have different depths: {sorted(set(depths))}")
    depth = depths[0] + 1
    axes = max(depth, *(x.ndim for x in parts))
    return concatenate([x[(None,) * (axes - x.ndim)] for x in parts], -depth), depth


def block(arrays: Any, allow_unknown_chunksizes: bool = False) -> Array:
    """As `numpy.block`. Unknown chunks are always allowed."""
    return _assembled(arrays)[0].copy()


def flip(m: Any, axis: Any = None) -> Array:
    """As `numpy.flip`."""
    x = asanyarray(m)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if at in axes else 1) for at in range(x.ndim))]


def flipud(m: Any) -> Array:
    """As `numpy.flipud`."""
    return flip(m, 0)


def fliplr(m: Any) -> Array:
    """As `numpy.fliplr`."""
    return flip(m, 1)


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Array:
    """As `numpy.rot90`."""
    x = asanyarray(m)
    first, second = normalize_axis_tuple(axes, x.ndim)
    x = flip(x, [(), (second,), (first, second), (first,)][k % 4])
    return swapaxes(x, first, second) if k % 2 else x


def roll(array: Any, shift: Any, axis: Any = None) -> Array:
    """As `numpy.roll`."""
    x = asanyarray(array)
    if axis is None:
        return roll(ravel(x), shift, 0).reshape(x.shape)
    pairs = np.broadcast(shift, np.array(normalize_axis_tuple(axis, x.ndim, allow_duplicate=True), int))
    if pairs.ndim > 1:
        raise ValueError("shift and axis must be scalars or have one axis")
    for by, at in pairs:
        split = -int(by) % max(1, x.shape[at])
        x = concatenate([cut(x, at, slice(split, None)), cut(x, at, slice(split))], int(at))
    return x.copy()
