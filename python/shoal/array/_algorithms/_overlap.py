"""Blocks with a margin of their neighbours' values."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shoal.array._algorithms._regions import of_ranges, read_once
from shoal.array._chunks import between, bounds, by_axis, spans
from shoal.array._core import Array
from shoal.array._functions import map_blocks, unify_chunks
from shoal.array._sources import asanyarray, full
from shoal.array._views import broadcast_to, concatenate

Margin = tuple[int, int]
"""How many values are added before and after."""

_KINDS = ("none", "periodic", "reflect", "nearest")


def _by_axis(given: Any, ndim: int, default: Any, what: str) -> list[Any]:
    if isinstance(given, dict):
        given = by_axis(given, ndim)
    elif not isinstance(given, (tuple, list)):
        given = [given] * ndim
    if len(given) != ndim:
        raise ValueError(f"{what} is given for {len(given)} axes, but the array has {ndim}")
    return [default if own is None else own for own in given]


def _depths(depth: Any, ndim: int) -> list[Margin]:
    pairs = [
        own if isinstance(own, (tuple, list)) else (own, own) for own in _by_axis(depth, ndim, 0, "depth")
    ]
    if any(len(pair) != 2 or min(pair) < 0 for pair in pairs):
        raise ValueError(f"a depth is a number that is not negative, or a pair of them, not {depth!r}")
    return [(operator.index(before), operator.index(after)) for before, after in pairs]


def _kinds(boundary: Any, ndim: int) -> list[Any]:
    """For each axis a name or a constant, or None where nothing is added."""
    kinds = _by_axis(boundary, ndim, "none", "boundary")
    for kind in kinds:
        if isinstance(kind, str) and kind not in _KINDS:
            raise ValueError(f"a boundary is a constant or one of {', '.join(_KINDS)}, not {kind!r}")
    return [None if isinstance(kind, str) and kind == "none" else kind for kind in kinds]


def _edge(x: Array, axis: int, kind: Any, depth: int) -> Array:
    """The values that come before the start, the nearest last."""
    shape, before = (*x.shape[:axis], depth, *x.shape[axis + 1 :]), (slice(None),) * axis
    if not isinstance(kind, str):
        return full(shape, np.pad(np.empty(0, x.dtype), (1, 0), constant_values=kind).reshape(()), chunks=-1)
    if not x.shape[axis]:
        raise ValueError(f"axis {axis} is empty, so only a constant can extend it")
    if kind == "nearest":
        return broadcast_to(x[(*before, slice(1))], shape)
    period = [x] if kind == "periodic" else [x, _flipped(x, axis)]
    repeats = math.ceil(depth / (len(period) * x.shape[axis]))
    return concatenate(period * repeats, axis)[(*before, slice(-depth, None))]


def _flipped(x: Array, axis: int) -> Array:
    return x[(*[slice(None)] * axis, slice(None, None, -1))]


def _extended(x: Array, depths: Sequence[Margin], kinds: Sequence[Any]) -> Array:
    for axis, ((before, after), kind) in enumerate(zip(depths, kinds, strict=True)):
        if kind is None or not before + after:
            continue
        first = [_edge(x, axis, kind, before)] if before else []
        last = [_flipped(_edge(_flipped(x, axis), axis, kind, after), axis)] if after else []
        lengths = (before,) * len(first) + x.chunks[axis] + (after,) * len(last)
        joined = concatenate([*first, x, *last], axis)
        x = Array._of(joined._tensor, (*x.chunks[:axis], lengths, *x.chunks[axis + 1 :]), joined._meta)
    return x


def boundaries(x: Any, depth: Any = None, kind: Any = None) -> Array:
    """With a block of `depth` values added at both ends of each axis. See `map_overlap` for the kinds."""
    x = asanyarray(x)
    return _extended(x, _depths(depth, x.ndim), _kinds(kind, x.ndim))


def _margins(lengths: Sequence[int], depth: Margin, kind: Any) -> list[Margin]:
    """Each block's margin, which without a boundary ends where the array does."""
    if kind is not None:
        return [depth] * len(lengths)
    total = sum(lengths)
    return [(min(depth[0], start), min(depth[1], total - stop)) for start, stop in spans(lengths)]


def _overlapped(x: Array, depths: Sequence[Margin], kinds: Sequence[Any]) -> Array:
    if not any(map(any, depths)):
        return x
    ranges = []
    for lengths, depth, kind in zip(x.chunks, depths, kinds, strict=True):
        shift = 0 if kind is None else depth[0]
        blocks = zip(spans(lengths), _margins(lengths, depth, kind), strict=True)
        ranges.append(
            [(shift + start - before, shift + stop + after) for (start, stop), (before, after) in blocks]
        )
    return of_ranges(_extended(read_once(x), depths, kinds), ranges)


def _trimmed(x: Array, margins: Sequence[Sequence[Margin] | None]) -> Array:
    ranges = []
    for axis, (lengths, own) in enumerate(zip(x.chunks, margins, strict=True)):
        blocks = zip(spans(lengths), own or [(0, 0)] * len(lengths), strict=True)
        ranges.append([(start + before, stop - after) for (start, stop), (before, after) in blocks])
        if any(start > stop for start, stop in ranges[-1]):
            raise ValueError(f"a block along axis {axis} is shorter than what must be trimmed off it")
    return of_ranges(x, ranges)


def overlap(x: Any, depth: Any, boundary: Any, *, allow_rechunk: bool = True) -> Array:
    """The array in which each block also has `depth` values of those around it. See `map_overlap`.

    Without a boundary, the blocks at the ends are joined with their neighbours until they are `depth` long,
    or `trim_internal` could not tell the margins. `allow_rechunk=False` makes that an error.
    """
    x = asanyarray(x)
    depths, kinds = _depths(depth, x.ndim), _kinds(boundary, x.ndim)
    for axis, ((before, after), kind) in enumerate(zip(depths, kinds, strict=True)):
        cuts = bounds(x.chunks[axis])[1:-1]
        kept = [cut for cut in cuts if before <= cut <= x.shape[axis] - after]
        if kind is None and kept != cuts:
            if not allow_rechunk:
                raise ValueError(
                    f"a block at an end of axis {axis} is shorter than the depth; rechunk the array"
                )
            x = x.rechunk({axis: between(kept, x.shape[axis])})
    return _overlapped(x, depths, kinds)


def trim_internal(x: Any, axes: Any, boundary: Any = None) -> Array:
    """Undo `overlap`: cut the depths in `axes` off each block, and with a boundary off the ends too."""
    x = asanyarray(x)
    margins = [
        [
            (before * (kind is not None or at > 0), after * (kind is not None or at < count - 1))
            for at in range(count)
        ]
        for count, (before, after), kind in zip(
            x.numblocks, _depths(axes, x.ndim), _kinds(boundary, x.ndim), strict=True
        )
    ]
    return _trimmed(x, margins)


def trim_overlap(x: Any, depth: Any, boundary: Any = None) -> Array:
    """As `trim_internal`."""
    return trim_internal(x, depth, boundary)


def _for_each(given: Any, count: int, what: str) -> list[Any]:
    if isinstance(given, list) and len(given) != count:
        raise ValueError(f"a list gives the {what} of each array, but it has {len(given)} items for {count}")
    return given if isinstance(given, list) else [given] * count


def map_overlap(
    func: Callable[..., Any],
    /,
    *args: Any,
    depth: Any = None,
    boundary: Any = None,
    trim: bool = True,
    align_arrays: bool = True,
    allow_rechunk: bool = True,
    **kwargs: Any,
) -> Array:
    """Call `func` on each block together with a margin of the values around it, and cut that off the result.

    Other keywords are those of `map_blocks`.

    Parameters
    ----------
    depth
        The margin: a number, or a tuple or a dict with one for each axis, where a pair says before and after.
        It may be deeper than the blocks are long. A list has one such item for each array.
    boundary
        What lies past the array's ends: "none" (the default), "periodic", "reflect" (which repeats the last
        value), "nearest" or a constant. It is given by axis and by array as `depth` is.
    trim
        False if `func` cuts the margin off itself. The margin is that of the first array with the most axes.
    align_arrays
        Whether to give the arrays the same chunks first.
    allow_rechunk
        Whether empty blocks may be left out. No other change of chunks is needed.
    """
    if not callable(func):
        raise TypeError(f"the first argument must be a function, not {func!r}")
    if not args or not all(isinstance(x, Array) for x in args):
        raise TypeError("map_overlap takes lazy arrays after the function; pass anything else by keyword")
    depths = [_depths(own, x.ndim) for x, own in zip(args, _for_each(depth, len(args), "depth"), strict=True)]
    kinds = [
        _kinds(own, x.ndim) for x, own in zip(args, _for_each(boundary, len(args), "boundary"), strict=True)
    ]
    arrays = list(args)
    if align_arrays:
        arrays = unify_chunks(*[item for x in args for item in (x, range(x.ndim)[::-1])])[1]
    leader = max(range(len(arrays)), key=lambda at: arrays[at].ndim)
    ndim, new_axis, chunks = arrays[leader].ndim, kwargs.get("new_axis"), kwargs.get("chunks")
    dropped = normalize_axis_tuple(() if kwargs.get("drop_axis") is None else kwargs["drop_axis"], ndim)
    for at, x in enumerate(arrays):
        if allow_rechunk and align_arrays and chunks is None:
            x = x.rechunk([between(bounds(lengths), sum(lengths)) for lengths in x.chunks])
        arrays[at] = x.rechunk({axis - ndim: -1 for axis in dropped if ndim - axis <= x.ndim})

    # For each axis of the result, the leader's that it comes from.
    origins: list[int | None] = [axis for axis in range(ndim) if axis not in dropped]
    if new_axis is None:
        new_axis = range(0 if chunks is None else len(chunks) - len(origins))
    for axis in sorted(normalize_axis_tuple(new_axis, len(origins) + np.size(new_axis))):
        origins.insert(axis, None)
    own, margins = list(arrays[leader].chunks), []
    for axis in range(ndim):
        # Where the leader is broadcast, another array has the blocks.
        having = [at for at, x in enumerate(arrays) if x.ndim >= ndim - axis and x.shape[axis - ndim] != 1]
        at = leader if leader in having or not having else having[0]
        own[axis] = arrays[at].chunks[axis - ndim]
        margins.append(_margins(own[axis], depths[at][axis - ndim], kinds[at][axis - ndim]))
    if chunks is None:
        if trim:
            own = [
                tuple(length + sum(margin) for length, margin in zip(*pair, strict=True))
                for pair in zip(own, margins, strict=True)
            ]
        kwargs["chunks"] = [(1,) if axis is None else own[axis] for axis in origins]
    result = map_blocks(func, *map(_overlapped, arrays, depths, kinds), **kwargs)
    if not trim:
        return result

    def trimmed() -> Array:
        return _trimmed(result, [None if axis is None else margins[axis] for axis in origins])

    return (
        trimmed()
        if "_tensor" in vars(result)
        else Array._later(trimmed, result.ndim, vars(result).get("_meta"))
    )
