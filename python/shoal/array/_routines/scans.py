"""Running results along an axis. Each block hands its last values to the next, so memory does not grow."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shoal._engine import Task
from shoal.array._blocks import meta_of
from shoal.array._core import Array, placed
from shoal.array._elementwise import choose, elemwise
from shoal.array._routines.axes import cut
from shoal.array._routines.creation import along, positions
from shoal.array._routines.pointwise import isnull
from shoal.array._routines.selecting import with_axis
from shoal.array._routines.working import batched, in_chunks, is_masked
from shoal.array._sources import asanyarray, from_tasks

__all__ = ["cumprod", "cumreduction", "cumsum", "nancumprod", "nancumsum", "push"]


def _last(axis: int, block: Any) -> Any:
    return cut(block, axis, slice(-1, None)).copy()


def _scanned(name: str, x: Array, axis: int, meta: Any, step: Callable[[Any, Any], tuple[Any, Any]]) -> Array:
    """`step` turns the tasks of the carry, if any, and of a block into those of the result and the carry."""
    if not x.size:
        return x.astype(meta.dtype)
    blocks = batched(x, [axis])
    tasks = np.fromiter(blocks._block_plans(), object).reshape(blocks.numblocks)
    lines = np.moveaxis(tasks, axis, -1)
    for line in np.ndindex(lines.shape[:-1]):
        carry = None
        for at in range(lines.shape[-1]):
            lines[(*line, at)], carry = step(carry, lines[(*line, at)])
    return in_chunks(from_tasks(name, list(tasks.flat), blocks.chunks, meta), x.chunks)


def _task(name: str, function: Callable[..., Any], *arguments: Any) -> Task:
    return Task(function, name, arguments, traverse=False)


def _in_turn(name: str, resume: Callable[..., Any], axis: int, carry: Any, block: Any) -> tuple[Any, Any]:
    result = _task(name, resume, carry, block)
    return result, _task(name, partial(_last, axis), result)


def _side_by_side(
    name: str,
    scan: Callable[..., Any],
    total: Any,
    combine: Callable[..., Any],
    axis: int,
    carry: Any,
    block: Any,
) -> tuple[Any, Any]:
    alone = _task(name, scan, block)
    own = _task(name, partial(_last, axis), alone) if total is None else _task(name, total, block)
    return (
        (alone, own)
        if carry is None
        else (_task(name, combine, carry, alone), _task(name, combine, carry, own))
    )


def _check_method(method: str) -> None:
    if method not in ("sequential", "blelloch"):
        raise ValueError(f"method must be 'sequential' or 'blelloch', not {method!r}")


def _in_dtype(function: Callable[..., Any], dtype: Any, block: Any, **keywords: Any) -> Any:
    return function(block.astype(dtype, copy=False), **keywords).astype(dtype, copy=False)


def cumreduction(
    func: Callable[..., Any],
    binop: Callable[..., Any],
    ident: Any,
    x: Any,
    axis: int | None = None,
    dtype: Any = None,
    out: Any = None,
    method: str = "sequential",
    preop: Callable[..., Any] | None = None,
) -> Array:
    """A scan, from `func(block, axis=)` and the `binop` that applies what came before to a block's result.

    `ident` is the neutral value, which the first block does without. A block's total is its last result, or
    `preop(block, axis=, keepdims=True)`. Blocks are scanned side by side with either method.
    """
    _check_method(method)
    x, axis = with_axis(x, axis)
    meta = meta_of(
        x, dtype=func(np.ones((1,) * x.ndim, x.dtype), axis=axis).dtype if dtype is None else dtype
    )
    scan = partial(_in_dtype, func, meta.dtype, axis=axis)
    total = preop and partial(_in_dtype, preop, meta.dtype, axis=axis, keepdims=True)
    step = partial(_side_by_side, "cumreduction", scan, total, binop, axis)
    return placed(_scanned("cumreduction", x, axis, meta, step), out)


def _resumed(ufunc: np.ufunc, axis: int, carry: Any, block: Any) -> Any:
    if carry is not None:
        first = cut(block, axis, slice(1))
        ufunc(carry, first, out=first)
    return ufunc.accumulate(block, axis, block.dtype if block.dtype.kind in "biu" else None, block)


def _accumulation(name: str, ufunc: np.ufunc) -> Callable[..., Array]:
    def scan(
        x: Any, axis: int | None = None, dtype: Any = None, out: Any = None, method: str = "sequential"
    ) -> Array:
        _check_method(method)
        x = asanyarray(x)
        x, axis = with_axis(x if x.ndim else x[None], axis)
        values = elemwise(np.ma.filled, x, ufunc.identity) if is_masked(x) else x
        if name.startswith("nan") and x.dtype.kind in "fcO":
            values = choose(elemwise(np.not_equal, values, values), ufunc.identity, values)
        values = values.astype(ufunc.accumulate(np.empty(0, x.dtype), dtype=dtype).dtype)
        resume = partial(_resumed, ufunc, axis)
        if method == "sequential":
            step = partial(_in_turn, name, resume, axis)
        else:
            step = partial(_side_by_side, name, partial(resume, None), None, ufunc, axis)
        result = _scanned(name, values, axis, values._meta, step)
        if is_masked(x):
            result = elemwise(np.ma.masked_array, result, elemwise(np.ma.getmaskarray, x))
        return placed(result, out)

    scan.__name__ = scan.__qualname__ = name
    scan.__doc__ = (
        f"As `numpy.{name}`. With 'blelloch', blocks are scanned side by side, which rounds otherwise."
    )
    return scan


cumsum, nancumsum = _accumulation("cumsum", np.add), _accumulation("nancumsum", np.add)
cumprod, nancumprod = _accumulation("cumprod", np.multiply), _accumulation("nancumprod", np.multiply)


def _filled_forward(axis: int, carry: Any, block: Any) -> Any:
    if carry is not None:
        return cut(_filled_forward(axis, None, np.concatenate([carry, block], axis)), axis, slice(1, None))
    sources = np.where(np.not_equal(block, block), 0, along(np.arange(block.shape[axis]), axis, block.ndim))
    return np.take_along_axis(block, np.maximum.accumulate(sources, axis), axis)


def push(array: Any, n: int | None = None, axis: int = -1) -> Array:
    """Fill each NaN with the last value before it along an axis, if that is at most `n` places away."""
    if n is not None and n < 0:
        raise ValueError(f"n cannot be negative, as {n} is")
    x, axis = with_axis(array, axis)
    filled = _scanned(
        "push", x, axis, x._meta, partial(_in_turn, "push", partial(_filled_forward, axis), axis)
    )
    if n is None:
        return filled
    here = positions(x.chunks, axis)
    known = choose(isnull(x), 0, here)
    step = partial(_in_turn, "push", partial(_resumed, np.maximum, axis), axis)
    return choose(here - _scanned("push", known, axis, known._meta, step) <= n, filled, x)
