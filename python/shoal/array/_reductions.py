"""NumPy's reductions.

Native ones work on 64-bit values and choose their own tree, so `split_every` shapes only the others'.
"""

from __future__ import annotations

import builtins
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shoal.array._blocks import meta_of, native_name
from shoal.array._chunks import between, bounds
from shoal.array._core import Array, placed
from shoal.array._elementwise import choose, elemwise
from shoal.array._functions import map_blocks
from shoal.array._sources import asanyarray
from shoal.array._trees import axes_of, reduction
from shoal.array._views import squeeze

_WIDEST = {"b": np.uint64, "u": np.uint64, "i": np.int64, "f": np.float64}


def _meta(function: Callable[..., Any], x: Array, **keywords: Any) -> Any:
    """NumPy's answer for one value shows the dtype, and objects to one that makes no sense."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return meta_of(x, dtype=function(np.ones(1, x.dtype), keepdims=True, **keywords).dtype)


def _fold(name: str, x: Array, axes: tuple[int, ...], dtype: Any = None) -> Array:
    """A native reduction that keeps its axes."""
    wide = x.astype(_WIDEST[x.dtype.kind])
    tensor = wide._tensor.reduce(name, axes)
    assert tensor is not None
    chunks = tuple((1,) if axis in axes else lengths for axis, lengths in enumerate(x.chunks))
    return Array._of(tensor, chunks, np.empty(0, dtype or wide.dtype))


def _finish(name: str, result: Array, axes: tuple[int, ...], keepdims: bool, out: Any) -> Array:
    return placed((result if keepdims else squeeze(result, axes))._named(name), out, "unsafe")


def _without_empty_blocks(x: Array) -> Array:
    return x.rechunk(
        [between(bounds(lengths), length) for lengths, length in zip(x.chunks, x.shape, strict=True)]
    )


def _simple(
    name: str, function: Callable[..., Any], x: Array, axes: tuple[int, ...], meta: Any, split_every: Any
) -> Array:
    """A reduction that is the same for blocks and for their results."""
    if x._native and native_name(meta):
        return _fold(name, x.astype(meta.dtype), axes).astype(meta.dtype)
    dtype = meta.dtype if meta.dtype.kind in "biufc" else None
    return reduction(_without_empty_blocks(x), function, function, axes, True, dtype, split_every, meta=meta)


def _has_nan(x: Array) -> bool:
    return x.dtype.kind in "fcO"


def _is_nan(x: Array) -> Array:
    """Objects can be NaN too, which `isnan` refuses."""
    return elemwise(np.not_equal, x, x)


def _replacing_nan(x: Array, value: Any) -> Array:
    return choose(_is_nan(x), value, x) if _has_nan(x) else x


def _accumulation(name: str, neutral: int | None = None) -> Callable[..., Array]:
    function = getattr(np, name)

    def reduce(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        keepdims: bool = False,
        split_every: Any = None,
        out: Any = None,
    ) -> Array:
        x = asanyarray(a) if neutral is None else _replacing_nan(asanyarray(a), neutral)
        axes = axes_of(x, axis)
        return _finish(
            name,
            _simple(name, function, x, axes, _meta(function, x, dtype=dtype), split_every),
            axes,
            keepdims,
            out,
        )

    return _named(reduce, name if neutral is None else f"nan{name}")


def _named(function: Callable[..., Array], name: str) -> Callable[..., Array]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As `numpy.{name}`."
    return function


def _check_not_empty(name: str, x: Array, axes: tuple[int, ...]) -> None:
    if not builtins.all(x.shape[axis] for axis in axes):
        # NumPy objects in its own words.
        getattr(np, name)(np.empty(0))


def _selection(name: str, fold: str) -> Callable[..., Array]:
    function = getattr(np, name)

    def reduce(
        a: Any, axis: Any = None, keepdims: bool = False, split_every: Any = None, out: Any = None
    ) -> Array:
        x = asanyarray(a)
        axes = axes_of(x, axis)
        if name not in ("any", "all"):
            _check_not_empty(name, x, axes)
        own = fold if x.dtype.kind == "f" else fold.removeprefix("nan")
        return _finish(
            name, _simple(own, function, x, axes, _meta(function, x), split_every), axes, keepdims, out
        )

    return _named(reduce, name)


def _count(x: Array, axes: tuple[int, ...], skips_nan: bool) -> Any:
    """How many values each result is of."""
    if isinstance(x._meta, np.ma.MaskedArray):
        is_present = ~elemwise(np.ma.getmaskarray, x)
        return sum(
            is_present & elemwise(np.ma.filled, ~_is_nan(x), False) if skips_nan else is_present,
            axes,
            keepdims=True,
        )
    count = math.prod(x.shape[axis] for axis in axes)
    return count - sum(_is_nan(x), axes, keepdims=True) if skips_nan and _has_nan(x) else count


def _mean(x: Array, axes: tuple[int, ...], dtype: np.dtype[Any], skips_nan: bool, split_every: Any) -> Array:
    wide = (
        np.promote_types(dtype, np.float64) if dtype.kind in "fc" else dtype if dtype.kind in "iu" else None
    )
    return (nansum if skips_nan else sum)(x, axes, wide, True, split_every) / _count(x, axes, skips_nan)


def _average(name: str) -> Callable[..., Array]:
    def reduce(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        keepdims: bool = False,
        split_every: Any = None,
        out: Any = None,
    ) -> Array:
        x = asanyarray(a)
        axes, dtype = axes_of(x, axis), _meta(np.mean, x, dtype=dtype).dtype
        return _finish(
            name, _mean(x, axes, dtype, name == "nanmean", split_every).astype(dtype), axes, keepdims, out
        )

    return _named(reduce, name)


def _spread(name: str) -> Callable[..., Array]:
    skips_nan = name.startswith("nan")

    def reduce(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        keepdims: bool = False,
        ddof: float = 0,
        split_every: Any = None,
        out: Any = None,
        *,
        correction: Any = None,
    ) -> Array:
        x = asanyarray(a)
        axes, dtype = axes_of(x, axis), _meta(np.var, x, dtype=dtype).dtype
        if x._native:
            squares = _fold("nandeviations" if skips_nan else "deviations", x.astype(np.float64), axes)
        else:
            deviations = abs(x - _mean(x, axes, _meta(np.mean, x).dtype, skips_nan, split_every)) ** 2
            squares = sum(
                choose(_is_nan(x), 0, deviations) if skips_nan else deviations, axes, None, True, split_every
            )
        freedom = _count(x, axes, skips_nan) - (ddof if correction is None else correction)
        variance = squares / (
            choose(freedom > 0, freedom, np.nan) if skips_nan and _has_nan(x) else np.maximum(freedom, 0)
        )
        return _finish(
            name, (variance**0.5 if name.endswith("std") else variance).astype(dtype), axes, keepdims, out
        )

    return _named(reduce, name)


def _unless_all_nan(positions: Any, is_all_nan: Any) -> Any:
    if is_all_nan.any():
        raise ValueError("All-NaN slice encountered")
    return positions


def _position(name: str) -> Callable[..., Array]:
    plain = name.removeprefix("nan")

    def reduce(
        a: Any, axis: int | None = None, keepdims: bool = False, split_every: Any = None, out: Any = None
    ) -> Array:
        x = asanyarray(a)
        if isinstance(axis, (tuple, list)):
            raise TypeError(f"{name} takes one axis or None, not {axis}")
        axes, skips_nan = axes_of(x, axis), name != plain and _has_nan(x)
        _check_not_empty(name, x, axes)
        values = _replacing_nan(x, np.inf if plain == "argmin" else -np.inf) if skips_nan else x
        if x._native:
            result = _fold(plain, values, axes, np.intp)
        else:
            # Values without a native order are compared by NumPy, a whole line at a time.
            lines, along = (values.reshape(-1), 0) if axis is None else (values, axes[0])
            lines = lines.rechunk({at: -1 if at == along else "auto" for at in range(lines.ndim)})
            chunks = [(1,) if at == along else lengths for at, lengths in enumerate(lines.chunks)]
            result = map_blocks(
                partial(getattr(np, plain), axis=along, keepdims=True), lines, chunks=chunks, dtype=np.intp
            )
            result = result.reshape((1,) * x.ndim) if axis is None else result
        if skips_nan:
            result = elemwise(_unless_all_nan, result, all(_is_nan(x), axes, True))
        return _finish(name, result, axes, keepdims, out)

    return _named(reduce, name)


sum, prod = _accumulation("sum"), _accumulation("prod")
nansum, nanprod = _accumulation("sum", 0), _accumulation("prod", 1)
min, max, nanmin, nanmax = (_selection(name, name) for name in ("min", "max", "nanmin", "nanmax"))
any, all = _selection("any", "max"), _selection("all", "min")
mean, nanmean = map(_average, ("mean", "nanmean"))
var, std, nanvar, nanstd = map(_spread, ("var", "std", "nanvar", "nanstd"))
argmin, argmax, nanargmin, nanargmax = map(_position, ("argmin", "argmax", "nanargmin", "nanargmax"))
