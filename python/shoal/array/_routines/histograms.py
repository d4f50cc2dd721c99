"""Counts by bin. Each block is counted by NumPy, and the counts are summed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from shoal.array._core import Array
from shoal.array._elementwise import unmasked
from shoal.array._functions import mapped, own_blocks
from shoal.array._routines.creation import along, zeros
from shoal.array._routines.sets import distinct_columns
from shoal.array._routines.working import batched, room_along, whole
from shoal.array._sources import asanyarray, holds_lazy
from shoal.base import compute

__all__ = ["bincount", "histogram", "histogram2d", "histogramdd"]


def _counted(count: Callable[..., Any], index: tuple[int, ...], *blocks: Any) -> Any:
    counts = count(*blocks)
    return counts[(None,) * (len(index) - counts.ndim)]


def _summed(
    name: str,
    count: Callable[..., Any],
    shared: Sequence[Array],
    data: Sequence[Array],
    shape: Any,
    dtype: Any,
) -> Array:
    """The sum of `count(all of each shared array, a block of each of the data)`."""
    x = batched(data[0])
    operands = [(own, whole(own)) for own in shared] + [
        (own.rechunk(x.chunks), own_blocks(x)) for own in data
    ]
    chunks = [*((1,) * blocks for blocks in x.numblocks), *((length,) for length in shape)]
    counts = mapped(name, partial(_counted, count), operands, chunks, np.empty(0, dtype))
    return counts.sum(tuple(range(x.ndim)), dtype)


def _with_weights(data: list[Array], weights: Any) -> list[Array]:
    data = data if weights is None else [*data, asanyarray(weights)]
    if len(shapes := dict.fromkeys(own.shape for own in data)) > 1:
        raise ValueError(f"the values and their weights must have one shape, not {list(shapes)}")
    return data


def _called(function: Callable[..., Any], _: tuple[int, ...], *blocks: Any) -> Any:
    return function(*blocks)


def _even_edges(dtype: Any, bins: int, ends: Any) -> Any:
    return np.histogram_bin_edges(np.empty(0, dtype), bins, None if ends is None else tuple(ends))


def _edges(x: Array, bins: Any, ends: Any, dtype: Any) -> Any:
    """Lazy only if they depend on something that is."""
    if ends is not None and np.shape(asanyarray(ends) if holds_lazy(ends) else ends) != (2,):
        raise ValueError("a range is a pair of numbers")
    if isinstance(bins, str):
        raise NotImplementedError(
            f"bins must be a number or the edges; {bins!r} would need all values at once"
        )
    if np.ndim(bins) if not holds_lazy(bins) else asanyarray(bins).ndim:
        if not holds_lazy(bins):
            return np.histogram_bin_edges(np.empty(0), np.array(bins))
        if (edges := asanyarray(bins)).ndim != 1:
            raise ValueError("bins must be a number, or edges along one axis")
        return edges
    bins = bins.compute() if isinstance(bins, Array) else bins
    ends = [x.min(), x.max()] if ends is None and x.size else ends
    if not holds_lazy(ends):
        return _even_edges(dtype, bins, ends)
    ends = asanyarray(ends)
    meta = _even_edges(dtype, bins, np.arange(2).astype(ends.dtype))
    return mapped(
        "edges",
        partial(_called, partial(_even_edges, dtype, bins)),
        [(ends, whole(ends))],
        [meta.shape],
        meta,
    )


def _histogram(is_even: bool, edges: Any, values: Any, weights: Any = None) -> Any:
    # NumPy needs no search for even bins, but only if it makes the same edges again.
    ends = edges[0], edges[-1]
    if is_even and np.array_equal(_even_edges(values.dtype, len(edges) - 1, ends), edges):
        return np.histogram(values, len(edges) - 1, ends, weights=weights)[0]
    return np.histogram(values, edges, weights=weights)[0]


def histogram(
    a: Any, bins: Any = 10, range: Any = None, normed: bool = False, weights: Any = None, density: Any = None
) -> tuple[Array, Any]:
    """As `numpy.histogram`. The edges are a NumPy array, unless they depend on something lazy."""
    if normed:
        raise ValueError("normed is deprecated and gone from NumPy; use density")
    x, bins = unmasked(asanyarray(a)), 10 if bins is None else bins
    data = _with_weights([x.astype(np.uint8) if x.dtype == bool else x], weights)
    edges = _edges(data[0], bins, range, data[0].dtype)
    count = partial(_histogram, not holds_lazy(bins) and np.ndim(bins) == 0)
    dtype = np.intp if weights is None else data[1].dtype
    counts = _summed("histogram", count, [asanyarray(edges)], data, [len(edges) - 1], dtype)
    return counts / (edges[1:] - edges[:-1]).astype(float) / counts.sum() if density else counts, edges


def _histogramdd(axes: int, *blocks: Any) -> Any:
    weights = blocks[-1] if len(blocks) > 2 * axes else None
    return np.histogramdd(blocks[axes : 2 * axes], blocks[:axes], weights=weights)[0]


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    normed: Any = None,
    weights: Any = None,
    density: Any = None,
) -> tuple[Array, list[Array]]:
    """As `numpy.histogramdd`. `normed` is another name for `density`."""
    if normed is not None and density is not None:
        raise TypeError("give normed or density, not both")
    density = density or normed
    if hasattr(sample, "shape"):
        sample = asanyarray(sample)
        sample = [sample] if sample.ndim == 1 else sample.T
    columns = [unmasked(asanyarray(own)) for own in sample]
    if not columns or columns[0].ndim != 1:
        raise ValueError("the sample must be a matrix with a row for each point, or a list of its columns")
    dtype = np.result_type(*(own.dtype for own in columns))
    columns, axes = [own.astype(dtype) for own in columns], len(columns)
    bins, ranges = bins if np.iterable(bins) else [bins] * axes, [None] * axes if range is None else range
    if len(bins) != axes or len(ranges) != axes:
        raise ValueError(f"bins and range must be given for each of the {axes} coordinates")
    edges = [
        asanyarray(_edges(x, own, ends, dtype if ends is None else np.float64))
        for x, own, ends in zip(columns, bins, ranges, strict=True)
    ]
    data, shape = _with_weights(columns, weights), [len(own) - 1 for own in edges]
    counts = _summed("histogramdd", partial(_histogramdd, axes), edges, data, shape, float)
    if density:
        counts = counts / counts.sum()
        for axis, own in enumerate(edges):
            counts = counts / along(own[1:] - own[:-1], axis, axes)
    return counts, edges


def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    normed: Any = None,
    weights: Any = None,
    density: Any = None,
) -> tuple[Array, ...]:
    """As `numpy.histogram2d`."""
    is_shared = np.iterable(bins) and len(bins) != 2  # type: ignore[arg-type]
    counts, edges = histogramdd((x, y), [bins, bins] if is_shared else bins, range, normed, weights, density)
    return counts, *edges


def bincount(x: Any, weights: Any = None, minlength: int = 0, split_every: Any = None) -> Array:
    """As `numpy.bincount`. The counts are summed natively, so `split_every` has no tree to shape."""
    data = [own.copy() for own in _with_weights([asanyarray(x)], weights)]
    if data[0].ndim != 1:
        raise ValueError("bincount needs an array of one axis")
    examples = [np.ones(1, own.dtype) for own in data]
    dtype = np.bincount(examples[0], None if weights is None else examples[1], min(minlength, 1)).dtype

    def counts() -> Array:
        values = data[0]
        least, most = compute(values.min(), values.max()) if values.size else (0, -1)
        if least < 0:
            raise ValueError(f"bincount cannot count negative values, such as {least}")
        length = max(int(most) + 1, minlength)
        if length <= room_along(batched(values), 0) or not values.size:
            return _summed("bincount", partial(np.bincount, minlength=length), [], data, [length], dtype)
        # Every block would give more counts than it has values.
        totals = {} if weights is None else {"total": data[1].astype(dtype)}
        table = distinct_columns({"values": values.astype(np.intp)} | totals, counts=not totals)
        result = zeros(length, dtype)
        result[table["values"]] = table["total"]
        return result

    return Array._later(counts, 1, np.empty(0, dtype))
