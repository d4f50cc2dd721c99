"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shoal.array._algorithms._contraction import contracted
from shoal.array._core import Array, placed
from shoal.array._elementwise import elemwise
from shoal.array._sources import asanyarray


def _sample(x: Array) -> Any:
    return np.zeros((1, 1), x.dtype)


def matmul(a: Any, b: Any, /, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    """As `numpy.matmul`."""
    a, b = asanyarray(a), asanyarray(b)
    if not a.ndim or not b.ndim:
        raise ValueError("matmul does not take scalars; use * instead")
    if a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ValueError(
            f"matmul: the shapes {a.shape} and {b.shape} have a mismatch in their core dimension"
        )
    stacked = len(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]))
    dtype = np.matmul(_sample(a), _sample(b), dtype=dtype, casting=casting).dtype
    rows, columns = ["row"] * (a.ndim > 1), ["column"] * (b.ndim > 1)
    left: list[Hashable] = [*range(2 - a.ndim, 0), *rows, "inner"]
    right: list[Hashable] = [*range(2 - b.ndim, 0), "inner", *columns]
    operands = [(a.astype(dtype), left), (b.astype(dtype), right)]
    return placed(
        contracted("matmul", np.matmul, operands, [*range(-stacked, 0), *rows, *columns], dtype), out
    )


def tensordot(lhs: Any, rhs: Any, axes: Any = 2) -> Array:
    """As `numpy.tensordot`."""
    a, b = asanyarray(lhs), asanyarray(rhs)
    first, second = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    first, second = normalize_axis_tuple(first, a.ndim), normalize_axis_tuple(second, b.ndim)
    if [a.shape[axis] for axis in first] != [b.shape[axis] for axis in second]:
        raise ValueError(f"shape-mismatch for sum: the axes {first} of {a.shape} and {second} of {b.shape}")
    right = [first[second.index(axis)] if axis in second else a.ndim + axis for axis in range(b.ndim)]
    out = [label for label in (*range(a.ndim), *right) if label not in first]
    dtype = np.dot(_sample(a), _sample(b)).dtype
    operands = [(a.astype(dtype), list(range(a.ndim))), (b.astype(dtype), right)]
    return contracted("tensordot", partial(np.tensordot, axes=(first, second)), operands, out, dtype)


def dot(a: Any, b: Any, out: Any = None) -> Array:
    """As `numpy.dot`."""
    a, b = asanyarray(a), asanyarray(b)
    return placed(tensordot(a, b, (-1, -min(2, b.ndim))) if a.ndim and b.ndim else a * b, out)


def inner(a: Any, b: Any, /) -> Array:
    """As `numpy.inner`."""
    a, b = asanyarray(a), asanyarray(b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def conjugated(x: Array) -> Array:
    return elemwise(np.conjugate, x) if x.dtype.kind in "cO" else x


def vdot(a: Any, b: Any, /) -> Array:
    """As `numpy.vdot`."""
    a, b = asanyarray(a), asanyarray(b)
    if a.size != b.size:
        raise ValueError(f"vdot needs arrays of one size, not of {a.size} and {b.size}")
    if a.shape != b.shape:
        a, b = a.reshape(-1), b.reshape(-1)
    return tensordot(conjugated(a), b, a.ndim)


def outer(a: Any, b: Any, out: Any = None) -> Array:
    """As `numpy.outer`."""
    return placed(asanyarray(a).reshape(-1)[:, None] * asanyarray(b).reshape(-1), out)
