"""Helpers for code that works on both lazy arrays and NumPy's, and for its tests."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shoal.array._blocks import is_block, is_scipy, meta_of
from shoal.array._core import Array

__all__ = ["allclose", "assert_eq", "meta_from_array", "same_keys", "svd_flip", "validate_axis"]


def meta_from_array(x: Any, ndim: int | None = None, dtype: Any = None) -> Any:
    """An array like the blocks of `x`, with a length of zero along each axis. What is no array comes back."""
    if not (is_block(x) or isinstance(x, (type, str, bytes)) or hasattr(x, "__array__")):
        return x
    ndim = (0 if isinstance(x, type) else np.ndim(x)) if ndim is None else ndim
    meta = meta_of(x, ndim, dtype)
    if isinstance(x, (str, bytes)) and not ndim and meta.dtype.kind in "SU":
        return np.array(x, dtype)
    return meta if ndim else np.zeros_like(meta, shape=())


def validate_axis(axis: Any, ndim: int) -> Any:
    """An axis, or a tuple of them, counted from the start."""
    if isinstance(axis, (tuple, list)):
        return tuple(validate_axis(own, ndim) for own in axis)
    return normalize_axis_index(axis, ndim)


def same_keys(a: Array, b: Array) -> bool:
    """Whether two arrays are known to be the same work."""
    return a.name == b.name


def svd_flip(u: Any, v: Any, u_based_decision: bool = False) -> tuple[Any, Any]:
    """Singular vectors with signs such that no row of `v`, or else no column of `u`, has a negative sum."""
    sums = u.sum(axis=-2) if u_based_decision else v.sum(axis=-1)
    signs = np.where(sums.real < 0, -1, 1).astype(u.dtype)
    return u * signs[..., None, :], v * signs[..., None]


def _dense(x: Any, scheduler: Any = None) -> Any:
    values = x.compute(scheduler=scheduler) if isinstance(x, Array) else x
    if is_scipy(values) or hasattr(values, "todense"):
        values = np.asarray(values.todense())
    if values is np.ma.masked and isinstance(x, Array):
        return np.ma.MaskedArray(np.zeros((), x.dtype), True)
    return np.asanyarray(values, object if isinstance(x, Array) and x.dtype == object else None)


def allclose(a: Any, b: Any, equal_nan: bool = False, **kwargs: Any) -> bool:
    """As `numpy.allclose`, for any dtype. Masks must be equal."""
    a, b = _dense(a), _dense(b)
    masks = np.broadcast_arrays(np.ma.getmask(a), np.ma.getmask(b), a, b)[:2]
    if not np.array_equal(masks[0], masks[1]):
        return False
    a, b = (own[~masks[0]] for own in np.broadcast_arrays(a, b))
    if a.dtype.kind in "biufc" and b.dtype.kind in "biufc":
        return bool(np.allclose(a, b, equal_nan=equal_nan, **kwargs))
    return bool(np.all((a == b) | ((a != a) & (b != b) & equal_nan)))  # noqa: PLR0124


def assert_eq(
    a: Any,
    b: Any,
    check_shape: bool = True,
    check_graph: bool = True,
    check_meta: bool = True,
    check_chunks: bool = True,
    check_ndim: bool = True,
    check_type: bool = True,
    check_dtype: bool = True,
    equal_nan: bool = True,
    scheduler: Any = "sync",
    **kwargs: Any,
) -> bool:
    """Raise AssertionError unless two arrays have one shape and dtype, and values that are close.

    Every computation checks its blocks against what the array declares, so only `check_type` and
    `check_dtype` can leave a check out.
    """
    a, b = _dense(a, scheduler), _dense(b, scheduler)
    if check_dtype and a.dtype != b.dtype:
        raise AssertionError(f"the dtypes differ: {a.dtype} and {b.dtype}")
    if a.shape != b.shape:
        raise AssertionError(f"the shapes differ: {a.shape} and {b.shape}")
    if check_type and a.ndim and type(a) is not type(b):
        raise AssertionError(f"the types differ: {type(a).__name__} and {type(b).__name__}")
    if not allclose(a, b, equal_nan, **kwargs):
        raise AssertionError(f"the values differ:\n{a!r}\n{b!r}")
    return True
