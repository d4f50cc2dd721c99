"""NumPy's own functions, called on lazy arrays."""

from __future__ import annotations

import functools
import inspect
import operator
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from shoal._containers import substitute
from shoal.array.chunk_types import is_valid_chunk_type
from shoal.base import Lazy

_MODULES = ("numpy", "numpy.linalg", "numpy.fft", "numpy.lib.stride_tricks")
_OTHER_NAMES = {"amin": "min", "amax": "max"}
PRIORITY = 11


def public(name: str) -> Any:
    return operator.attrgetter(name)(sys.modules["shoal.array"])


def defers(other: object) -> bool:
    """Whether the other operand wraps arrays itself, as xarray's and a Delayed do."""
    if isinstance(other, (np.ndarray, np.generic, int, float)):
        return False
    if isinstance(other, Lazy):
        return not isinstance(other, public("Array"))
    if is_valid_chunk_type(type(other)):
        return False
    return hasattr(other, "__array_ufunc__") or getattr(other, "__array_priority__", 0) > PRIORITY


def _take(a: Any, indices: Any, axis: int | None = None, **options: Any) -> Any:
    return public("take")(a, indices, axis, **options)


def _svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    return public("linalg.svd")(a, full_matrices=full_matrices, compute_uv=compute_uv)


def _cholesky(a: Any, upper: bool = False) -> Any:
    return public("linalg.cholesky")(a, lower=not upper)


def _fromfunction(function: Any, shape: Any, **options: Any) -> Any:
    return public("fromfunction")(function, shape=shape, **options)


# Dask's functions of these names have other defaults than NumPy's, or need other arguments.
_ADAPTED: dict[Any, Callable[..., Any]] = {
    np.take: _take,
    np.linalg.svd: _svd,
    np.linalg.cholesky: _cholesky,
    np.fromfunction: _fromfunction,
}


@functools.cache
def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:
        return None


def _by_name(function: Any, args: Any, kwargs: Any) -> tuple[Any, Mapping[str, Any]]:
    """Optional arguments as keywords, since Dask's stand in another order. Defaults are left out."""
    if (signature := _signature(function)) is None:
        return args, kwargs
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        own = signature.parameters[name]
        if own.kind is own.VAR_POSITIONAL:
            positional += value
        elif own.kind is own.VAR_KEYWORD:
            named |= value
        elif own.kind is own.POSITIONAL_ONLY or own.default is own.empty:
            positional.append(value)
        elif value is not own.default:
            named[name] = value
    return positional, named


def call_lazy_form(function: Any, args: Any, kwargs: Any) -> Any:
    module, name = function.__module__, _OTHER_NAMES.get(function.__name__, function.__name__)
    own = _ADAPTED.get(function)
    if own is None and module in _MODULES:
        own = getattr(sys.modules[module.replace("numpy", "shoal.array")], name, None)
    if own is None:
        message = f"{module}.{name} has no lazy form, so its arguments are computed first"
        warnings.warn(message, FutureWarning, stacklevel=3)
        args, kwargs = substitute((args, kwargs), Lazy, Lazy.compute)
        return function(*args, **kwargs)
    args, kwargs = _by_name(function, args, kwargs)
    return own(*args, **kwargs)
