"""Summaries that are built from the plain reductions."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from shoal.array._core import Array, placed
from shoal.array._elementwise import elemwise
from shoal.array._reductions import _count
from shoal.array._routines.axes import atleast_2d, cut
from shoal.array._routines.creation import positions
from shoal.array._routines.diagonals import diagonal
from shoal.array._routines.quantiles import weights_for
from shoal.array._routines.selecting import truth, with_axis
from shoal.array._routines.working import batched, in_chunks, refuse_masked, replaced
from shoal.array._sources import asanyarray
from shoal.array._trees import axes_of, reduction
from shoal.array._views import broadcast_to, concatenate, squeeze

__all__ = ["argtopk", "average", "corrcoef", "count_nonzero", "cov", "moment", "ptp", "topk"]


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    """As `numpy.count_nonzero`."""
    return truth(a).sum(axis, np.intp, keepdims)


def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Array:
    """As `numpy.ptp`."""
    x = asanyarray(a)
    return placed(x.max(axis, keepdims) - x.min(axis, keepdims), out)


def moment(
    a: Any,
    order: int,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    ddof: float = 0,
    split_every: Any = None,
    out: Any = None,
) -> Array:
    """The mean of the deviations from the mean, raised to this power."""
    if not isinstance(order, (int, np.integer)) or order < 0:
        raise ValueError(f"the order must be an integer that is not negative, not {order!r}")
    x = asanyarray(a)
    axes, dtype = axes_of(x, axis), np.mean(np.ones(1, x.dtype)).dtype if dtype is None else dtype
    x = x.astype(np.promote_types(x.dtype, float))
    deviations = x - x.mean(axes, None, True, split_every)
    # The first moment is zero by definition, and not by rounding.
    total = (deviations * 0 if order == 1 else deviations ** int(order)).sum(axes, None, True, split_every)
    result = total / np.maximum(_count(x, axes, False) - (ddof if order else 0), 0)
    return placed((result if keepdims else squeeze(result, axes)).astype(dtype), out)


def _not_zero(total: Any) -> Any:
    if np.any(total == 0):
        raise ZeroDivisionError("the weights sum to zero")
    return total


def weighted(x: Array, axis: Any, weights: Any) -> tuple[Array, Array]:
    """The values and a weight for each, in the dtype of their average."""
    weights = weights_for(x, axis, weights)
    dtype = np.result_type(x.dtype, weights.dtype, *([float] if x.dtype.kind in "biu" else []))
    return x.astype(dtype), weights.astype(dtype)


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, keepdims: bool = False
) -> Any:
    """As `numpy.average`."""
    x = asanyarray(a)
    if weights is None:
        result = x.mean(axis, keepdims=keepdims)
        total = broadcast_to(result.dtype.type(x.size / max(1, result.size)), result.shape, result.chunks)
    else:
        x, weights = weighted(x, axis, weights)
        total = elemwise(_not_zero, weights.sum(axis, keepdims=keepdims))
        result = (x * weights).sum(axis, keepdims=keepdims) / total
    return (result, total) if returned else result


def _variables(m: Any, rowvar: bool) -> Array:
    x = asanyarray(m)
    if x.ndim > 2:
        raise ValueError(f"the observations have {x.ndim} axes, not 1 or 2")
    return x.T if x.ndim == 2 and not rowvar else atleast_2d(x)


def _checked_weights(are_counts: bool, weights: Any) -> Any:
    if are_counts and (weights != np.round(weights)).any():
        raise TypeError("fweights must be integers")
    if (weights < 0).any():
        raise ValueError("weights cannot be negative")
    return weights


def _observation_weights(weights: Any, count: int, are_counts: bool) -> Array:
    check = partial(_checked_weights, are_counts)
    weights = (
        elemwise(check, weights.astype(float))
        if isinstance(weights, Array)
        else check(np.array(weights, float))
    )
    if weights.shape != (count,):
        raise RuntimeError(f"weights of the shape {weights.shape} do not match {count} observations")
    return asanyarray(weights)


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Array:
    """As `numpy.cov`."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be an integer")
    parts = [_variables(m, rowvar)]
    if y is not None:
        # NumPy leaves a second array of one row as it is.
        parts.append(_variables(y, rowvar or np.shape(y)[:1] == (1,)))
    dtype = np.result_type(*(own.dtype for own in parts), float) if dtype is None else dtype
    x, ddof = concatenate(parts, dtype=dtype), int(not bias) if ddof is None else ddof
    counts, shares = (
        None if own is None else _observation_weights(own, x.shape[1], are_counts)
        for own, are_counts in ((fweights, True), (aweights, False))
    )
    weights = shares if counts is None else counts if shares is None else counts * shares
    x = (x - average(x, 1, weights, keepdims=True)).astype(dtype)
    if weights is None:
        return squeeze((x @ x.T.conj()) / max(x.shape[1] - ddof, 0))
    freedom = weights.sum() - ddof * (1 if shares is None else (weights * shares).sum() / weights.sum())
    return squeeze((x @ (x * weights).T.conj()) / np.maximum(freedom, 0))


def _within_one(block: Any) -> Any:
    return (
        block.real.clip(-1, 1) + 1j * block.imag.clip(-1, 1) if block.dtype.kind == "c" else block.clip(-1, 1)
    )


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Array:
    """As `numpy.corrcoef`."""
    products = cov(x, y, rowvar, dtype=dtype)
    if not products.ndim:
        return products / products
    deviations = diagonal(products).real ** 0.5
    return elemwise(_within_one, products / deviations[:, None] / deviations)


def _extremes(k: int, values: Any, axis: tuple[int], keepdims: bool) -> Any:
    (at,), kept = axis, slice(-k, None) if k > 0 else slice(-k)
    if abs(k) < values.shape[at]:
        values = cut(np.partition(values, -k, at), at, kept)
    return cut(np.sort(values, at), at, slice(None, None, -1 if k > 0 else 1))


def _with_places(k: int, values: Any, places: Any, axis: tuple[int], keepdims: bool) -> dict[str, Any]:
    (at,), step = axis, -1 if k > 0 else 1
    # Equal values stand in the order of their places, before and after.
    order = np.argsort(cut(values, at, slice(None, None, step)), at, kind="stable")
    order = cut(cut(order, at, slice(None, None, step)), at, slice(abs(k)))
    order = values.shape[at] - 1 - order if k > 0 else order
    return {"values": np.take_along_axis(values, order, at), "places": np.take_along_axis(places, order, at)}


def _merged_places(k: int, part: dict[str, Any], axis: tuple[int], keepdims: bool) -> dict[str, Any]:
    return _with_places(k, part["values"], part["places"], axis, keepdims)


def _only_places(k: int, part: dict[str, Any], axis: tuple[int], keepdims: bool) -> Any:
    return _merged_places(k, part, axis, keepdims)["places"]


def _top(name: str, a: Any, k: int, axis: int, split_every: Any) -> Array:
    (x, axis), k = with_axis(a, axis), operator.index(k)
    refuse_masked(name, x)
    blocks, count = batched(x, [axis]), min(abs(k), x.shape[axis])
    options: dict[str, Any] = {
        "axis": axis,
        "keepdims": True,
        "split_every": split_every,
        "name": name,
        "output_size": count,
    }
    if name == "topk":
        result = reduction(blocks, partial(_extremes, k), partial(_extremes, k), dtype=x.dtype, **options)
    else:
        first, merge, last = (partial(own, k) for own in (_with_places, _merged_places, _only_places))
        places = positions(blocks.chunks, axis)
        result = reduction(blocks, first, last, dtype=np.intp, combine=merge, weights=places, **options)
    return in_chunks(result, replaced(x.chunks, axis, (count,)))


def topk(a: Any, k: int, axis: int = -1, split_every: Any = None) -> Array:
    """The `k` largest values along an axis, the largest first; or, for a negative `k`, the smallest."""
    return _top("topk", a, k, axis, split_every)


def argtopk(a: Any, k: int, axis: int = -1, split_every: Any = None) -> Array:
    """The positions of the values of `topk`. Of equal values, the earlier comes first."""
    return _top("argtopk", a, k, axis, split_every)
