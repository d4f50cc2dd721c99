"""Exact quantiles. A line that fits in a block goes to NumPy; a longer one is searched in two passes."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shoal._engine import Task
from shoal.array._core import Array, placed
from shoal.array._functions import mapped
from shoal.array._routines.working import batched, fits_a_block, following, in_chunks, in_lines, refuse_masked
from shoal.array._sources import asanyarray, from_tasks
from shoal.array._trees import axes_of
from shoal.array._views import broadcast_to, expand_dims, stack

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# Hyndman and Fan's constants for the methods that interpolate.
_ALPHA_BETA = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS: dict[str, Callable[[float], float]] = {
    "linear": float,
    "lower": math.floor,
    "higher": math.ceil,
    "nearest": round,
    "midpoint": lambda rank: (math.floor(rank) + math.ceil(rank)) / 2,
}


def _rank(method: str, count: int, q: float) -> float:
    """Where the quantile lies among the sorted values."""
    if method in _ROUNDINGS:
        rank = _ROUNDINGS[method]((count - 1) * q)
    elif method in _ALPHA_BETA:
        alpha, beta = _ALPHA_BETA[method]
        rank = count * q + (alpha + q * (1 - alpha - beta)) - 1
    elif method == "closest_observation":
        rank = round(count * q) - 1
    else:
        is_averaged = method == "averaged_inverted_cdf" and (count * q).is_integer()
        rank = count * q - 0.5 if is_averaged else math.ceil(count * q - 1)
    return min(max(rank, 0), count - 1)


def _sorted(block: Any) -> tuple[Any, Any]:
    """The values in order, and one of the NaNs that are left out, if there are any."""
    values = np.sort(block, axis=None)
    count = len(values) - np.count_nonzero(np.not_equal(values, values))
    return values[:count], values[count : count + 1]


def _sample(stride: int, block: Any) -> tuple[Any, ...]:
    values, nan = _sorted(block)
    return (
        len(values),
        values[stride - 1 :: stride].copy(),
        np.concatenate([values[:1], values[-1:]]),
        nan.copy(),
    )


def _brackets(stride: int, method: str, qs: list[float], skips_nan: bool, *samples: Any) -> tuple[Any, Any]:
    """A NaN if that is the answer; else each quantile's rank, with two values around its neighbours."""
    counts, *columns = zip(*samples, strict=True)
    marks, ends, nans = (np.sort(np.concatenate(own)) for own in columns)
    if len(nans) and not (skips_nan and sum(counts)):
        return nans[:1], []
    brackets = []
    for q in qs:
        rank = _rank(method, sum(counts), q)
        # Each mark stands for `stride` values, and each block may hide one fewer than that between two marks.
        low = min((math.floor(rank) - len(samples) * (stride - 1)) // stride, len(marks) - 1)
        high = math.ceil(rank) // stride
        brackets.append(
            (rank, marks[low] if low >= 0 else ends[0], marks[high] if high < len(marks) else ends[-1])
        )
    return None, brackets


def _inside(plan: tuple[Any, Any], block: Any) -> list[tuple[int, Any]]:
    values = _sorted(block)[0]
    ends = [(values.searchsorted(low, "right"), values.searchsorted(high)) for _, low, high in plan[1]]
    return [(start, values[start:stop].copy()) for start, stop in ends]


def _answers(between: Callable[..., Any], shape: tuple[int, ...], dtype: Any, plan: Any, *found: Any) -> Any:
    nan, brackets = plan
    if nan is not None:
        return np.full(shape, nan[0], dtype)
    answers = []
    for (rank, low, high), own in zip(brackets, zip(*found, strict=True), strict=True):
        values = np.concatenate([[low], np.sort(np.concatenate([inside for _, inside in own])), [high]])
        at = np.array([math.floor(rank), math.ceil(rank)]) - sum(before for before, _ in own) + 1
        answers.append(between(values.take(at, mode="clip"), rank % 1))
    return np.array(answers, dtype).reshape(shape)


def _interpolated(pair: Any, fraction: float) -> Any:
    return np.quantile(pair, fraction) if fraction else pair[0]


def _middle(pair: Any, fraction: float) -> Any:
    return np.median(pair) if fraction else pair[0]


def _of_long_line(name: str, x: Array, q: Any, method: str, dtype: Any) -> Array:
    x = batched(x)
    # This keeps the samples and the values between two of them equally few.
    stride = max(1, math.isqrt(math.prod(x.chunksize) // max(1, 2 * q.size)))
    task = partial(Task, traverse=False)
    samples = tuple(task(partial(_sample, stride), name, (block,)) for block in x._block_plans())
    plan = task(partial(_brackets, stride, method, q.ravel().tolist(), name.startswith("nan")), name, samples)
    found = [task(_inside, name, (plan, block)) for block in x._block_plans()]
    finish = partial(_answers, _middle if name.endswith("median") else _interpolated, q.shape, dtype)
    chunks = [(length,) for length in q.shape]
    return from_tasks(name, [task(finish, name, (plan, *found))], chunks, np.empty(0, dtype))


def _of_lines(function: Callable[..., Any], kept: int, _: tuple[int, ...], *blocks: Any) -> Any:
    values, *weights = (own.reshape(*own.shape[:kept], math.prod(own.shape[kept:])) for own in blocks)
    return function(values, axis=-1, **({"weights": weights[0]} if weights else {}))


def weights_for(x: Array, axis: Any, weights: Any) -> Array:
    weights = asanyarray(weights)
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise TypeError("weights of another shape than the array's need an axis")
    axes = np.lib.array_utils.normalize_axis_tuple(axis, x.ndim)
    if weights.shape != tuple(x.shape[at] for at in axes):
        raise ValueError(f"weights of the shape {weights.shape} do not match the axes {axes} of {x.shape}")
    others = [at for at in range(x.ndim) if at not in axes]
    return broadcast_to(expand_dims(weights.transpose(np.argsort(axes).tolist()), others), x.shape, x.chunks)


def _order_statistic(
    name: str, a: Any, axis: Any, keepdims: bool, fractions: Any, weights: Any = None, **options: Any
) -> Array:
    x = asanyarray(a)
    refuse_masked(name, x)
    axes, function = axes_of(x, axis), partial(getattr(np, name), **options)
    others = [at for at in range(x.ndim) if at not in axes]
    operands = [x] if weights is None else [x, weights_for(x, axis, weights)]
    examples = [np.ones((1, 1), own.dtype) for own in operands]
    dtype = _of_lines(function, 1, (), *examples).dtype
    x, *rest = (own.transpose([*others, *axes]) for own in operands)
    kept, labels = len(others), (*zip(fractions.shape), *x.chunks[: len(others)])
    if not x.size or fits_a_block(x, math.prod(x.shape[kept:])):
        x = in_lines(x, range(kept, x.ndim))
        reaches = [
            *following(x.chunks[:kept], fractions.ndim),
            *((None, [(0, own)]) for own in x.shape[kept:]),
        ]
        chunks = [*((own,) for own in fractions.shape), *x.chunks[:kept]]
        arrays = [(own, reaches) for own in (x, *(own.rechunk(x.chunks) for own in rest))]
        result = mapped(name, partial(_of_lines, function, kept), arrays, chunks, np.empty(0, dtype))
    elif rest or x.dtype.kind in "cO":
        raise NotImplementedError(
            f"{name} with weights, or of complex numbers or objects, needs lines that fit in array.chunk-size"
        )
    else:
        method = options.get("method", "linear")
        lines = [_of_long_line(name, x[at], fractions, method, dtype) for at in np.ndindex(x.shape[:kept])]
        result = stack(lines, -1).reshape(fractions.shape + x.shape[:kept])
    result = in_chunks(result, labels)
    return expand_dims(result, [fractions.ndim + at for at in axes]) if keepdims else result


def _median(name: str) -> Callable[..., Array]:
    def median(a: Any, axis: Any = None, keepdims: bool = False, out: Any = None) -> Array:
        return placed(_order_statistic(name, a, axis, keepdims, np.array(0.5)), out)

    median.__name__ = median.__qualname__ = name
    median.__doc__ = f"As `numpy.{name}`, and exact."
    return median


def _quantile(name: str, whole: int) -> Callable[..., Array]:
    def quantile(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
        interpolation: str | None = None,
        internal_method: str = "default",
    ) -> Array:
        # Dask's percentile has the method third.
        axis, method = (None, axis) if isinstance(axis, str) else (axis, interpolation or method)
        if internal_method not in ("default", "dask", "tdigest"):
            raise ValueError(f"there is no internal_method {internal_method!r}")
        q = q if type(q) in (int, float) else np.array(q)
        fractions = np.asarray(np.true_divide(q, whole))
        return placed(_order_statistic(name, a, axis, keepdims, fractions, weights, q=q, method=method), out)

    quantile.__name__ = quantile.__qualname__ = name
    quantile.__doc__ = (
        f"As `numpy.{name}`: exact whatever `internal_method` allows, and the input is never overwritten."
    )
    return quantile


median, nanmedian = map(_median, ("median", "nanmedian"))
quantile, nanquantile = _quantile("quantile", 1), _quantile("nanquantile", 1)
percentile, nanpercentile = _quantile("percentile", 100), _quantile("nanpercentile", 100)
