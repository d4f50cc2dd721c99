"""The user's functions of whole lines and axes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shoal.array._core import Array
from shoal.array._functions import mapped
from shoal.array._routines.selecting import with_axis
from shoal.array._routines.working import following, in_chunks, in_lines, is_masked, replaced
from shoal.array._sources import as_shape, asanyarray
from shoal.array._views import expand_dims
from shoal.delayed import name_of

__all__ = ["apply_along_axis", "apply_over_axes"]


def _on_lines(function: Callable[..., Any], axis: int, _: tuple[int, ...], block: Any) -> Any:
    return np.apply_along_axis(function, axis, block)


def _bound(function: Callable[..., Any], args: Any, kwargs: Any, line: Any) -> Any:
    return function(line, *args, **kwargs)


def apply_along_axis(
    func1d: Callable[..., Any],
    axis: int,
    arr: Any,
    *args: Any,
    dtype: Any = None,
    shape: Any = None,
    **kwargs: Any,
) -> Array:
    """As `numpy.apply_along_axis`. Without one result's `dtype` and `shape`, it computes a line now."""
    (x, axis), function = with_axis(arr, axis), partial(_bound, func1d, args, kwargs)
    if 0 in replaced(x.shape, axis):
        raise ValueError("there is no line to apply the function to")
    if dtype is None or shape is None:
        first = np.asanyarray(function(x[replaced([0] * x.ndim, axis, slice(None))].compute()))
        dtype, shape = first.dtype if dtype is None else dtype, first.shape if shape is None else shape
    x, shape, labels = in_lines(x, [axis]), as_shape(shape), x.chunks
    reaches = [
        *following(x.chunks[:axis], 0),
        (None, [(0, x.shape[axis])]),
        *following(x.chunks[axis + 1 :], axis + len(shape)),
    ]
    chunks, labels = (replaced(own, axis, *zip(shape)) for own in (x.chunks, labels))
    function, meta = (
        partial(_on_lines, function, axis),
        (x._meta if is_masked(x) else np.empty(0)).astype(dtype),
    )
    return in_chunks(mapped(name_of(func1d), function, [(x, reaches)], chunks, meta), labels)


def apply_over_axes(func: Callable[..., Any], a: Any, axes: Any) -> Array:
    """As `numpy.apply_over_axes`. The function gets a lazy array, as NumPy's reductions may."""
    x = asanyarray(a).copy()
    for axis in normalize_axis_tuple(axes, x.ndim, allow_duplicate=True):
        result = asanyarray(func(x, axis))
        if x.ndim - result.ndim not in (0, 1):
            raise ValueError(f"the function made {result.ndim} axes of {x.ndim}")
        x = result if result.ndim == x.ndim else expand_dims(result, axis)
    return x
