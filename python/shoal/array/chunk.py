"""Functions of single blocks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from shoal.array import _routines
from shoal.array._chunks import by_axis

__all__ = ["coarsen", "getitem", "keepdims_wrapper", "trim"]


def coarsen(
    reduction: Callable[..., Any], x: Any, axes: Mapping[int, int], trim_excess: bool = False, **kwargs: Any
) -> Any:
    """As `shoal.array.coarsen`, at once."""
    return _routines.coarsen(reduction, x, axes, trim_excess, **kwargs).compute(scheduler="sync")


def getitem(obj: Any, index: Any) -> Any:
    """`obj[index]`, copied if it is a view that would keep a much larger array alive."""
    part = obj[index]
    return part.copy() if isinstance(part, np.ndarray) and 2 * part.size <= np.size(obj) else part


def keepdims_wrapper(a_callable: Callable[..., Any]) -> Callable[..., Any]:
    """A reduction that also takes `keepdims`."""

    @functools.wraps(a_callable)
    def reduce(x: Any, axis: Any = None, keepdims: Any = None, **kwargs: Any) -> Any:
        result = a_callable(x, axis=axis, **kwargs)
        return np.expand_dims(result, tuple(range(x.ndim)) if axis is None else axis) if keepdims else result

    return reduce


def trim(x: Any, axes: Any = None) -> Any:
    """Cut values off both ends of each axis: a number for all, or a list or a dict with one for each."""
    depths = by_axis(axes, x.ndim) if isinstance(axes, dict) else np.broadcast_to(axes, x.ndim).tolist()
    return x[tuple(slice(depth, -depth if depth else None) for depth in depths)]
