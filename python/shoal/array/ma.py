"""Masked arrays. Their blocks are NumPy's, which does all the work on them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shoal.array._core import Array
from shoal.array._elementwise import choose, elemwise
from shoal.array._routines import creation
from shoal.array._routines.selecting import nonzero
from shoal.array._routines.statistics import weighted
from shoal.array._routines.working import is_masked
from shoal.array._sources import asanyarray

__all__ = [
    "average", "count", "empty_like", "filled", "fix_invalid", "getdata", "getmaskarray", "masked_array",
    "masked_equal", "masked_greater", "masked_greater_equal", "masked_inside", "masked_invalid",
    "masked_less", "masked_less_equal", "masked_not_equal", "masked_outside", "masked_values", "masked_where",
    "nonzero", "ones_like", "set_fill_value", "where", "zeros_like",
]  # fmt: skip


def _scalar(name: str, value: Any) -> Any:
    """For what becomes the fill value, of which an array has one."""
    if np.ndim(value):
        raise ValueError(f"{name} must be one value, not an array")
    return value.compute() if isinstance(value, Array) else value


def _lazy_form(name: str) -> Callable[..., Array]:
    function = getattr(np.ma, name)

    def lazy(x: Any, *args: Any, **kwargs: Any) -> Array:
        return elemwise(function, asanyarray(x), *args, **kwargs)

    lazy.__name__ = lazy.__qualname__ = name
    lazy.__doc__ = f"As `numpy.ma.{name}`."
    return lazy


getdata, getmaskarray, masked_invalid = map(_lazy_form, ("getdata", "getmaskarray", "masked_invalid"))
masked_inside, masked_outside = map(_lazy_form, ("masked_inside", "masked_outside"))


def _comparison(name: str, compare: np.ufunc) -> Callable[..., Array]:
    def lazy(x: Any, value: Any) -> Array:
        x = asanyarray(x)
        return masked_where(elemwise(compare, x, value), x)

    lazy.__name__ = lazy.__qualname__ = f"masked_{name}"
    lazy.__doc__ = f"As `numpy.ma.masked_{name}`."
    return lazy


masked_greater, masked_greater_equal, masked_less, masked_less_equal, masked_not_equal = (
    _comparison(own.__name__, own)
    for own in (np.greater, np.greater_equal, np.less, np.less_equal, np.not_equal)
)


def masked_equal(a: Any, value: Any) -> Array:
    """As `numpy.ma.masked_equal`, for one value."""
    return elemwise(np.ma.masked_equal, asanyarray(a), value=_scalar("value", value))


def masked_values(x: Any, value: Any, rtol: float = 1e-5, atol: float = 1e-8, shrink: bool = True) -> Array:
    """As `numpy.ma.masked_values`, for one value."""
    options = {"value": _scalar("value", value), "rtol": rtol, "atol": atol, "shrink": shrink}
    return elemwise(np.ma.masked_values, asanyarray(x), **options)


def masked_where(condition: Any, a: Any) -> Array:
    """As `numpy.ma.masked_where`."""
    x, condition = asanyarray(a), asanyarray(condition)
    if condition.shape not in ((), x.shape):
        raise IndexError(f"a condition of the shape {condition.shape} does not match an array of {x.shape}")
    return elemwise(np.ma.masked_where, condition, x)


def masked_array(
    data: Any, mask: Any = np.ma.nomask, fill_value: Any = None, chunks: Any = None, **kwargs: Any
) -> Array:
    """As `numpy.ma.masked_array`."""
    x, mask = asanyarray(data), asanyarray(False if mask is None else mask)
    x = x[(None,) * max(0, kwargs.pop("ndmin", 0) - x.ndim)]
    if mask.size not in (1, x.size):
        raise np.ma.MaskError(f"a mask of the shape {mask.shape} does not match data of {x.shape}")
    make = partial(np.ma.masked_array, fill_value=_scalar("fill_value", fill_value), **kwargs)
    result = elemwise(make, x, mask.reshape(() if mask.size == 1 else x.shape))
    return result.rechunk(x.chunks if chunks is None else chunks)


def filled(a: Any, fill_value: Any = None) -> Array:
    """As `numpy.ma.filled`."""
    return elemwise(np.ma.filled, asanyarray(a), fill_value)


def fix_invalid(a: Any, fill_value: Any = None) -> Array:
    """As `numpy.ma.fix_invalid`."""
    return elemwise(np.ma.fix_invalid, asanyarray(a), fill_value=_scalar("fill_value", fill_value))


def _with_fill_value(fill_value: Any, block: Any) -> Any:
    block = block.copy()
    block.fill_value = fill_value
    return block


def set_fill_value(a: Array, fill_value: Any) -> None:
    """As `numpy.ma.set_fill_value`: it changes a masked array, and leaves any other alone."""
    if not isinstance(a, Array):
        raise TypeError(f"expected a lazy array, not a {type(a).__name__}; use numpy.ma.set_fill_value")
    change = partial(_with_fill_value, _scalar("fill_value", fill_value))
    if is_masked(a):
        a._become(elemwise(change, a))


def count(a: Any, axis: Any = None, keepdims: bool = False, split_every: Any = None) -> Array:
    """How many values are not masked."""
    return (~getmaskarray(a)).sum(axis, np.intp, keepdims, split_every)


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, keepdims: bool = False
) -> Any:
    """As `numpy.ma.average`."""
    x = masked_array(a)
    if weights is None:
        result = x.mean(axis, keepdims=keepdims)
        total = count(x, axis, keepdims).astype(result.dtype)
    else:
        x, weights = weighted(x, axis, weights)
        total = masked_array(weights, getmaskarray(x)).sum(axis, keepdims=keepdims)
        result = (x * weights).sum(axis, keepdims=keepdims) / total
    return (result, total) if returned else result


def _like(make: Callable[..., Array]) -> Callable[..., Array]:
    def like(a: Any, **kwargs: Any) -> Array:
        return make(masked_array(a), **kwargs)

    like.__name__ = like.__qualname__ = make.__name__
    like.__doc__ = f"As `numpy.ma.{make.__name__}`."
    return like


empty_like, ones_like, zeros_like = map(_like, (creation.empty_like, creation.ones_like, creation.zeros_like))


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """As `numpy.ma.where`."""
    if (x is None) != (y is None):
        raise ValueError("where takes both x and y, or neither")
    return nonzero(condition) if x is None else choose(masked_array(condition), x, y)
