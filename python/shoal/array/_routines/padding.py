"""Borders around an array, one axis after another."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shoal.array._chunks import by_axis
from shoal.array._core import Array
from shoal.array._elementwise import elemwise
from shoal.array._routines.axes import cut, flip, moveaxis
from shoal.array._routines.creation import linspace
from shoal.array._routines.lines import apply_along_axis
from shoal.array._routines.quantiles import median
from shoal.array._routines.selecting import tile
from shoal.array._routines.working import replaced, room_along
from shoal.array._sources import asanyarray
from shoal.array._views import broadcast_to, concatenate

__all__ = ["pad"]

_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": Array.max, "minimum": Array.min, "mean": Array.mean, "median": median,
}  # fmt: skip
# Each mode's option, with its default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "linear_ramp": {"end_values": 0},
    "reflect": {"reflect_type": "even"},
    "symmetric": {"reflect_type": "even"},
    "edge": {},
    "wrap": {},
    "empty": {},
    **{name: {"stat_length": None} for name in _STATISTICS},
}


def _pairs(values: Any, ndim: int) -> Any:
    return np.broadcast_to(np.asarray(values), (ndim, 2))


def _lengths(values: Any, ndim: int) -> list[list[int]]:
    pairs = np.round(_pairs(values, ndim)).astype(np.intp)
    if (pairs < 0).any():
        raise ValueError(f"lengths cannot be negative, as in {values}")
    return pairs.tolist()


def _outer(x: Array, axis: int, is_after: bool, length: int | None) -> Array:
    """So many values from one end."""
    start = 0 if length is None else max(0, x.shape[axis] - length)
    return cut(x, axis, slice(start, None) if is_after else slice(length))


def _border(x: Array, axis: int, mode: str, is_after: bool, width: int, option: Any) -> Array:
    if mode == "linear_ramp":
        edge = cut(x, axis, -1 if is_after else 0)
        ramp = moveaxis(linspace(option, edge, width, endpoint=False, dtype=x.dtype), 0, axis)
        return flip(ramp, axis) if is_after else ramp
    if mode in _STATISTICS:
        if option == 0 and mode in ("maximum", "minimum"):
            raise ValueError("a stat_length of 0 gives no value to pad with")
        value = _STATISTICS[mode](_outer(x, axis, is_after, option), axis, keepdims=True)
        is_rounded = x.dtype.kind in "iu" and value.dtype.kind == "f"
        value = (elemwise(np.rint, value) if is_rounded else value).astype(x.dtype)
    elif mode == "edge":
        value = _outer(x, axis, is_after, 1)
    else:
        constant = np.zeros((), x.dtype)
        if mode == "constant":
            constant[...] = option
        value = asanyarray(constant)
    chunks = replaced(
        x.chunks, axis, max(1, x.chunksize[axis]) if x.numblocks[axis] > 1 else room_along(x, axis)
    )
    return broadcast_to(value, replaced(x.shape, axis, width), chunks)


def _wrapped(x: Array, axis: int, before: int, after: int) -> Array:
    length = x.shape[axis]
    start = -before % length
    stop = start + before + length + after
    return cut(tile(x, replaced([1] * x.ndim, axis, -(-stop // length))), axis, slice(start, stop))


def _mirrored(x: Array, axis: int, widths: list[int], repeats_edge: bool, is_odd: bool) -> Array:
    skipped = int(not repeats_edge)
    period = x.shape[axis] - skipped
    while any(widths):
        # A border that is wider than the array mirrors what has been added so far, in whole periods.
        most, parts = (x.shape[axis] - skipped) // period * period, []
        for is_after, width in zip((False, True), widths, strict=True):
            inner = _outer(
                _outer(x, axis, is_after, min(most, width) + skipped), axis, not is_after, min(most, width)
            )
            part = flip(inner, axis)
            parts.append((2 * _outer(x, axis, is_after, 1) - part).astype(x.dtype) if is_odd else part)
        x, widths = concatenate([parts[0], x, parts[1]], axis), [max(0, width - most) for width in widths]
    return x


def _filled_in(function: Callable[..., Any], widths: Any, axis: int, options: Any, line: Any) -> Any:
    function(line, tuple(widths), axis, options)
    return line


def _by_function(x: Array, widths: list[list[int]], function: Callable[..., Any], options: Any) -> Array:
    x = pad(x, widths)
    for axis, own in enumerate(widths if x.size else []):
        fill = partial(_filled_in, function, own, axis, options)
        x = apply_along_axis(fill, axis, x, dtype=x.dtype, shape=x.shape[axis])
    return x


def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Array:
    """As `numpy.pad`, in every mode."""
    x = asanyarray(array).copy()
    if isinstance(pad_width, dict):
        pad_width = [np.broadcast_to(0 if own is None else own, 2) for own in by_axis(pad_width, x.ndim)]
    if np.asarray(pad_width).dtype.kind not in "iu":
        raise TypeError("pad_width must hold integers")
    widths = _lengths(pad_width, x.ndim)
    if callable(mode):
        return _by_function(x, widths, mode, kwargs)
    if mode not in _OPTIONS:
        raise ValueError(f"there is no mode {mode!r}; the modes are {', '.join(_OPTIONS)}")
    if unknown := kwargs.keys() - _OPTIONS[mode].keys():
        raise ValueError(f"the mode {mode!r} does not take {', '.join(sorted(unknown))}")
    option = next(iter((_OPTIONS[mode] | kwargs).values()), None)
    if "reflect_type" in kwargs and option not in ("even", "odd"):
        raise ValueError(f"reflect_type must be 'even' or 'odd', not {option!r}")
    options = (_lengths if mode in _STATISTICS and option is not None else _pairs)(option, x.ndim)
    for axis, (before, after) in enumerate(widths):
        if not before + after:
            continue
        if not x.shape[axis] and mode not in ("constant", "empty"):
            raise ValueError(f"axis {axis} is empty, so only the modes 'constant' and 'empty' can extend it")
        is_mirror = mode in ("reflect", "symmetric")
        if mode == "wrap":
            x = _wrapped(x, axis, before, after)
        elif is_mirror and x.shape[axis] > 1:
            x = _mirrored(x, axis, [before, after], mode == "symmetric", option == "odd")
        else:
            first, last = (
                _border(x, axis, "edge" if is_mirror else mode, *own)
                for own in zip((False, True), (before, after), options[axis], strict=True)
            )
            x = concatenate([first, x, last], axis, dtype=x.dtype)
    return x
