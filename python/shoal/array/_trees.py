"""Reductions by Python's functions: one on each block, and a tree that merges their results."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shoal import config
from shoal._engine import Task
from shoal.array._blocks import concatenate as concatenate_blocks
from shoal.array._core import Array, placed
from shoal.array._functions import declared
from shoal.array._sources import asanyarray, from_tasks
from shoal.array._views import broadcast_to
from shoal.delayed import name_of

_DEFAULT_SPLIT_EVERY = 16


def axes_of(x: Array, axis: Any) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else tuple(sorted(normalize_axis_tuple(axis, x.ndim)))


def _joined(parts: list[Any], axis: int) -> Any:
    if isinstance(parts[0], dict):
        return {key: _joined([part[key] for part in parts], axis) for key in parts[0]}
    return parts[0] if len(parts) == 1 else concatenate_blocks(parts, axis)


def _nested(parts: Sequence[Any], counts: Sequence[int], axes: Sequence[int], joins: bool) -> Any:
    if not counts:
        return parts[0]
    size = len(parts) // counts[0]
    inner = [_nested(parts[at : at + size], counts[1:], axes[1:], joins) for at in range(0, len(parts), size)]
    return _joined(inner, axes[0]) if joins else inner


def _merge(
    function: Callable[..., Any], counts: Sequence[int], axes: Sequence[int], joins: bool, *parts: Any
) -> Any:
    return function(_nested(parts, counts, axes, joins))


def _bound(function: Callable[..., Any], dtype: Any, **keywords: Any) -> Callable[..., Any]:
    try:
        takes_dtype = "dtype" in inspect.signature(function).parameters
    except (TypeError, ValueError):
        takes_dtype = False
    is_open = takes_dtype and "dtype" not in getattr(function, "keywords", ())
    return partial(function, **keywords, **({"dtype": dtype} if is_open else {}))


def _widths(axes: tuple[int, ...], split_every: Any) -> list[int]:
    split_every = config.get("split_every", _DEFAULT_SPLIT_EVERY, override_with=split_every)
    if isinstance(split_every, dict):
        return [max(2, split_every.get(axis, 2)) for axis in axes]
    if not hasattr(split_every, "__index__") or split_every < 2:
        raise ValueError(
            f"split_every must be an integer of 2 or more, or a dict of them, not {split_every!r}"
        )
    return [max(2, int(split_every ** (1 / len(axes)))) for _ in axes]


def _level(
    name: str,
    function: Callable[..., Any],
    tasks: Any,
    axes: tuple[int, ...],
    widths: Sequence[int],
    joins: bool,
) -> Any:
    steps = [widths[axes.index(axis)] if axis in axes else 1 for axis in range(tasks.ndim)]
    merged = np.empty(
        [math.ceil(count / step) for count, step in zip(tasks.shape, steps, strict=True)], object
    )
    for index in np.ndindex(merged.shape):
        group = tasks[
            (*(slice(at * step, (at + 1) * step) for at, step in zip(index, steps, strict=True)), ...)
        ]
        merged[index] = Task(
            partial(_merge, function, [group.shape[axis] for axis in axes], axes, joins),
            name,
            tuple(group.flat),
            traverse=False,
        )
    return merged


def reduction(
    x: Any,
    chunk: Callable[..., Any],
    aggregate: Callable[..., Any],
    axis: Any = None,
    keepdims: bool = False,
    dtype: Any = None,
    split_every: Any = None,
    combine: Callable[..., Any] | None = None,
    name: str | None = None,
    out: Any = None,
    concatenate: bool = True,
    output_size: float = 1,
    meta: Any = None,
    weights: Any = None,
) -> Array:
    """Call `chunk` on each block, `combine` on `split_every` results at a time, and `aggregate` on the last.

    All three take `axis` and `keepdims`, and `dtype` if they have such a parameter. The last two get one
    array, or without `concatenate` nested lists. With `weights`, `chunk` gets a block of those too.
    """
    if dtype is None and meta is None:
        raise ValueError("reduction needs the result's dtype")
    x = asanyarray(x)
    axes, name, meta = axes_of(x, axis), name or name_of(aggregate), declared(meta, dtype)
    operands = [x] if weights is None else [x, broadcast_to(weights, x.shape).rechunk(x.chunks)]
    first, combine = (
        _bound(function, dtype, axis=axes, keepdims=True) for function in (chunk, combine or aggregate)
    )
    blocks = zip(*[operand._block_plans() for operand in operands], strict=True)
    tasks = np.fromiter((Task(first, name, own, traverse=False) for own in blocks), object).reshape(
        x.numblocks
    )
    widths = _widths(axes, split_every)
    while any(tasks.shape[axis] > width for axis, width in zip(axes, widths, strict=True)):
        tasks = _level(name, combine, tasks, axes, widths, concatenate)
    tasks = _level(
        name, _bound(aggregate, dtype, axis=axes, keepdims=keepdims), tasks, axes, widths, concatenate
    )
    chunks = [(output_size,) if axis in axes else x.chunks[axis] for axis in range(x.ndim)]
    kept = list(itertools.compress(chunks, [keepdims or axis not in axes for axis in range(x.ndim)]))
    return placed(from_tasks(name, list(tasks.flat), kept, meta), out)
