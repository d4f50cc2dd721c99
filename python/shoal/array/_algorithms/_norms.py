"""Norms of vectors and matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shoal.array._algorithms._orthogonal import svd
from shoal.array._core import Array
from shoal.array._sources import asanyarray
from shoal.array._views import expand_dims, squeeze, transpose


def _largest(sizes: Array, axis: int) -> Array:
    """Zero if there are none, as a sum is."""
    return sizes.max(axis, keepdims=True) if sizes.shape[axis] else sizes.sum(axis, keepdims=True)


def _of_vectors(x: Array, order: Any, axis: int) -> Array:
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order {order!r} for vectors")
    if order in (np.inf, -np.inf):
        return _largest(abs(x), axis) if order > 0 else abs(x).min(axis, keepdims=True)
    if order == 0:
        return (x != 0).astype(abs(x).dtype).sum(axis, keepdims=True)
    return (abs(x) ** float(order)).sum(axis, keepdims=True) ** (1 / float(order))


def _of_matrices(x: Array, order: Any, rows: int, columns: int) -> Array:
    if order in (2, -2, "nuc"):
        others = [axis for axis in range(x.ndim) if axis not in (rows, columns)]
        values = svd(transpose(x, [*others, rows, columns]), compute_uv=False)
        return expand_dims(
            _of_vectors(values, 1 if order == "nuc" else order * np.inf, -1)[..., 0], (rows, columns)
        )
    if order not in (1, -1, np.inf, -np.inf):
        raise ValueError(f"Invalid norm order {order!r} for matrices")
    summed, compared = (rows, columns) if abs(order) == 1 else (columns, rows)
    return _of_vectors(abs(x).sum(summed, keepdims=True), order * np.inf, compared)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    """As `numpy.linalg.norm`."""
    x = asanyarray(x)
    x = x if x.dtype.kind in "fcO" else x.astype(np.float64)
    if not (axis is None or isinstance(axis, tuple) or hasattr(axis, "__index__")):
        raise TypeError("'axis' must be None, an integer or a tuple of integers")
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if len(axes) not in (1, 2) and not (axis is None and ord is None):
        raise ValueError("Improper number of dimensions to norm.")
    if ord is None or (ord in ("fro", "f") and len(axes) == 2):
        result = (abs(x) ** 2).sum(axes, keepdims=True) ** 0.5
    else:
        result = _of_vectors(x, ord, *axes) if len(axes) == 1 else _of_matrices(x, ord, *axes)
    return result if keepdims else squeeze(result, axes)
