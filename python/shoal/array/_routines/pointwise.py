"""Functions of each value that are not ufuncs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import numpy as np

from shoal.array import _elementwise
from shoal.array._core import Array, placed
from shoal.array._dispatch import defers
from shoal.array._elementwise import elemwise
from shoal.array._routines.creation import zeros_like
from shoal.array._sources import asanyarray, holds_lazy
from shoal.base import compute

__all__ = [
    "allclose",
    "angle",
    "around",
    "choose",
    "clip",
    "digitize",
    "fix",
    "i0",
    "imag",
    "isclose",
    "iscomplex",
    "iscomplexobj",
    "isneginf",
    "isnull",
    "isposinf",
    "isreal",
    "isrealobj",
    "nan_to_num",
    "notnull",
    "piecewise",
    "ravel_multi_index",
    "real",
    "round",
    "select",
    "sinc",
    "unravel_index",
]  # fmt: skip


def _numpys_unless_lazy(function: Callable[..., Array]) -> Callable[..., Any]:
    """Like a ufunc, it can then be called on blocks too."""

    @wraps(function)
    def either(*args: Any, **kwargs: Any) -> Any:
        is_ours = holds_lazy((args, kwargs)) and not any(map(defers, args))
        return (function if is_ours else getattr(np, either.__name__))(*args, **kwargs)

    return either


def _lazy_form(function: Any) -> Callable[..., Array]:
    def lazy(x: Any, /, out: Any = None) -> Array:
        return elemwise(function, asanyarray(x), out=out)

    lazy.__name__ = lazy.__qualname__ = function.__name__
    lazy.__doc__ = f"As `numpy.{function.__name__}`."
    return _numpys_unless_lazy(lazy)


i0, sinc, iscomplex, isreal = map(_lazy_form, (np.i0, np.sinc, np.iscomplex, np.isreal))
isneginf, isposinf = map(_lazy_form, (np.isneginf, np.isposinf))


@_numpys_unless_lazy
def fix(x: Any, out: Any = None) -> Array:
    """As `numpy.fix`."""
    return elemwise(np.trunc, x, out=out)


@_numpys_unless_lazy
def real(val: Any) -> Array:
    """As `numpy.real`."""
    x = asanyarray(val)
    return elemwise(np.real, x) if x.dtype.kind == "c" else x.copy()


@_numpys_unless_lazy
def imag(val: Any) -> Array:
    """As `numpy.imag`."""
    x = asanyarray(val)
    return elemwise(np.imag, x) if x.dtype.kind == "c" else zeros_like(x)


@_numpys_unless_lazy
def angle(x: Any, deg: bool = False) -> Array:
    """As `numpy.angle`."""
    return elemwise(np.angle, x, deg=deg)


@_numpys_unless_lazy
def clip(
    a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None
) -> Array:
    """As `numpy.clip`."""
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("a limit is given under both its names")
    x, low, high = asanyarray(a), min if a_min is None else a_min, max if a_max is None else a_max
    if x.dtype.kind in "iu":
        # A Python integer that the dtype cannot hold limits nothing.
        low = None if type(low) is int and low <= np.iinfo(x.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(x.dtype).max else high
    x = x if low is None else elemwise(np.maximum, x, low)
    return placed(x.copy() if high is None else elemwise(np.minimum, x, high), out)


def round(a: Any, decimals: int = 0, out: Any = None) -> Array:
    """As `numpy.round`."""
    x = asanyarray(a)
    if decimals == 0 and x.dtype.kind == "f":
        return elemwise(np.rint, x, out=out)
    return elemwise(np.round, x, decimals=decimals, out=out)


around = round


def isclose(arr1: Any, arr2: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    """As `numpy.isclose`."""
    return elemwise(np.isclose, arr1, arr2, rtol, atol, equal_nan=equal_nan)


def allclose(arr1: Any, arr2: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    """As `numpy.allclose`."""
    return isclose(arr1, arr2, rtol, atol, equal_nan).all()


@_numpys_unless_lazy
def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    """As `numpy.nan_to_num`. Without `copy`, a lazy array takes the result's place."""
    result = elemwise(np.nan_to_num, x, True, nan, posinf, neginf)
    return result if copy else placed(result, x)


def iscomplexobj(x: Any) -> bool:
    """As `numpy.iscomplexobj`."""
    return asanyarray(x).dtype.kind == "c"


def isrealobj(x: Any) -> bool:
    """As `numpy.isrealobj`."""
    return not iscomplexobj(x)


def _is_missing(block: Any) -> Any:
    import pandas as pd

    return pd.isna(block)


def isnull(values: Any) -> Array:
    """As `pandas.isnull`."""
    x = asanyarray(values)
    return elemwise(_is_missing, x, dtype=bool) if x.dtype.kind in "OT" else elemwise(np.not_equal, x, x)


def notnull(values: Any) -> Array:
    """As `pandas.notnull`."""
    return ~isnull(values)


def digitize(a: Any, bins: Any, right: bool = False) -> Array:
    """As `numpy.digitize`. Lazy bins are computed now."""
    return elemwise(np.digitize, a, bins=np.array(bins), right=right)


def _chosen(mode: Any, index: Any, *choices: Any) -> Any:
    return np.choose(index, choices, mode=mode)


def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Array:
    """As `numpy.choose`."""
    return elemwise(partial(_chosen, mode), asanyarray(a), *choices, out=out)


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Array:
    """As `numpy.select`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("select needs as many choices as conditions, and at least one")
    conditions = [asanyarray(condition) for condition in condlist]
    if any(condition.dtype != bool for condition in conditions):
        raise TypeError("the conditions must be boolean arrays")
    choices = [x if type(x) in (int, float, complex) else asanyarray(x) for x in (*choicelist, default)]
    dtype = np.result_type(*(x.dtype if isinstance(x, Array) else x for x in choices))
    *arrays, result = (asanyarray(x, dtype) for x in choices)
    for condition, choice in zip(conditions[::-1], arrays[::-1], strict=True):
        result = _elementwise.choose(condition, choice, result)
    return result


def _pieces(functions: Any, args: Any, kwargs: Any, x: Any, *conditions: Any) -> Any:
    return np.piecewise(x, list(conditions), functions, *args, **kwargs)


def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """As `numpy.piecewise`, for functions that work value by value."""
    x = asanyarray(x)
    is_one = np.isscalar(condlist) or (x.ndim > 0 and np.ndim(condlist[0]) == 0)
    conditions = [asanyarray(own, bool) for own in ([condlist] if is_one else condlist)]
    if len(funclist) - len(conditions) not in (0, 1):
        raise ValueError(f"{len(conditions)} conditions need as many functions, or one more")
    if any(condition.shape != x.shape for condition in conditions):
        raise IndexError(f"the conditions must have the array's shape of {x.shape}")
    return elemwise(partial(_pieces, list(funclist), args, kw), x, *conditions, dtype=x.dtype)


def _flat_index(dims: Any, mode: Any, order: Any, *coordinates: Any) -> Any:
    return np.ravel_multi_index(coordinates, dims, mode, order)


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Array:
    """As `numpy.ravel_multi_index`."""
    (dims,) = compute(dims)
    return elemwise(partial(_flat_index, dims, mode, order), *map(asanyarray, multi_index))


def _coordinates(shape: Any, order: Any, flat: Any) -> Any:
    return np.unravel_index(flat, shape, order)


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Array, ...]:
    """As `numpy.unravel_index`."""
    return elemwise(partial(_coordinates, shape, order), asanyarray(indices)) if np.size(shape) else ()
