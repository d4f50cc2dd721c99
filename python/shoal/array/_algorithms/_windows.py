"""Sliding windows."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shoal.array._algorithms._regions import most_values, read_once, shrunk
from shoal.array._chunks import between, bounds, spans
from shoal.array._core import Array
from shoal.array._functions import Reach, mapped
from shoal.array._sources import asanyarray

# Windows are copied out, and that is quickest while the copy stays near the cache.
_GOOD_VALUES = 1 << 21


def _windows(window: tuple[int, ...], axes: tuple[int, ...], _: tuple[int, ...], block: Any) -> Any:
    view = partial(np.lib.stride_tricks.sliding_window_view, window_shape=window, axis=axes)
    if isinstance(block, np.ma.MaskedArray):
        return np.ma.MaskedArray(view(block.data), view(np.ma.getmaskarray(block)), copy=True)
    return view(block).copy()


def sliding_window_view(
    x: Any,
    window_shape: Any,
    axis: Any = None,
    automatic_rechunk: bool = True,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """Every window of this shape, along new last axes, as in NumPy.

    A block holds a copy of its windows, so blocks are cut smaller unless `automatic_rechunk` is False.
    """
    if writeable:
        raise NotImplementedError("the windows are copies, so writing to them would not change the array")
    x = asanyarray(x)
    if not subok and isinstance(x._meta, np.ma.MaskedArray):
        x = x.map_blocks(np.asarray, dtype=x.dtype)
    # NumPy checks the arguments, on an array that takes no memory.
    shape = np.lib.stride_tricks.sliding_window_view(
        np.broadcast_to(False, x.shape), window_shape, axis
    ).shape
    window = shape[x.ndim :]
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim, allow_duplicate=True)
    if 0 in shape:
        return asanyarray(np.empty(shape, x.dtype), chunks=-1)
    chunks = [
        between([cut for cut in bounds(lengths) if cut < length], length)
        for lengths, length in zip(x.chunks, shape, strict=False)
    ]
    if automatic_rechunk:
        chunks = shrunk(chunks, range(x.ndim), min(_GOOD_VALUES, most_values(x.dtype)) / math.prod(window))
    reaches: list[Reach] = [
        (at, [(start, stop + x.shape[at] - shape[at]) for start, stop in spans(lengths)])
        for at, lengths in enumerate(chunks)
    ]
    chunks += [(length,) for length in window]
    return mapped(
        "sliding_window_view", partial(_windows, window, axes), [(read_once(x), reaches)], chunks, x._meta
    )
