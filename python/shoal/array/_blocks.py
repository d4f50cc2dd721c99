"""Blocks as NumPy arrays: what the engine asks of NumPy, and the check of what functions return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

_NATIVE = {np.dtype(code): np.dtype(code).name for code in "?bhilBHILfd"}


def meta_of(like: Any, ndim: int = 1, dtype: Any = None) -> Any:
    """An array without values, of the type and the dtype that blocks have. It has at least one axis."""
    shape = (0,) * max(ndim, 1)
    like = getattr(like, "_meta", like)
    if isinstance(like, type):
        like = np.empty(0) if like is np.ndarray else like(np.empty(0))
    dtype = (
        np.dtype(dtype)
        if dtype is not None
        else like.dtype
        if hasattr(like, "dtype")
        else np.asarray(like).dtype
    )
    if isinstance(like, np.ma.MaskedArray):
        return np.ma.empty(shape, dtype)
    if isinstance(like, np.ndarray) or not hasattr(like, "__array_function__"):
        return np.empty(shape, dtype)
    return like.reshape((-1,))[:0].reshape(shape).astype(dtype)


def native_name(meta: Any) -> str | None:
    """The dtype's name, if the engine holds such blocks itself."""
    return _NATIVE.get(meta.dtype) if type(meta) is np.ndarray else None


def conformed(block: Any, meta: Any, shape: Sequence[int] | None, what: str) -> Any:
    """The block in the dtype of `meta`, if it is what was promised."""
    if type(block) is not np.ndarray and (
        isinstance(block, np.memmap) or not hasattr(block, "__array_function__")
    ):
        block = np.asarray(block, object if meta.dtype == object else None)
    if type(block) is not np.ndarray and native_name(meta):
        if isinstance(block, np.ma.MaskedArray) or not isinstance(block, np.ndarray):
            raise TypeError(
                f"{what} is a {type(block).__name__}, not a plain array; pass an empty one as meta="
            )
        block = np.asarray(block)
    if shape is not None and block.shape != tuple(shape):
        raise ValueError(
            f"{what} has the shape {block.shape}, but its chunks say {tuple(shape)}; pass the true chunks"
        )
    if block.dtype == meta.dtype or not meta.dtype.itemsize:
        return block
    with np.errstate(invalid="ignore"):
        cast = block.astype(meta.dtype)
    if not np.can_cast(
        block.dtype, meta.dtype, "same_kind" if meta.dtype.kind in "fc" else "safe"
    ) and not np.array_equal(cast, block):
        raise TypeError(
            f"{what} holds {block.dtype}, which would lose values as {meta.dtype}; pass the true dtype"
        )
    return cast


def as_bytes(array: Any, dtype: str) -> Any:
    return np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)


def of_words(words: Any, dtype: str, shape: list[int]) -> Any:
    return np.ndarray(shape, dtype, words)


def pick(block: Any, picks: list[tuple[int, int, int | None]], shape: list[int]) -> Any:
    """A copy, since the block may be read again, and whoever gets the result may write to it."""
    index: list[Any] = []
    for start, step, axis in picks:
        stop = start + step * (0 if axis is None else shape[axis])
        index.append(
            start
            if axis is None
            else slice(start, stop if stop >= 0 else None, step)
            if shape[axis]
            else slice(0, 0)
        )
    axes = [axis for _, _, axis in picks if axis is not None]
    if 0 in shape:
        return meta_of(block).reshape(shape)
    picked = block[(*index, ...)].transpose(sorted(range(len(axes)), key=axes.__getitem__))
    picked = picked.reshape([length if axis in axes else 1 for axis, length in enumerate(shape)])
    for axis, length in enumerate(shape):
        picked = picked if picked.shape[axis] == length else picked.repeat(length, axis)
    return picked.copy()


def concatenate(blocks: Sequence[Any], axis: int) -> Any:
    is_masked = any(isinstance(block, np.ma.MaskedArray) for block in blocks)
    if not is_masked:
        return np.concatenate(blocks, axis)
    joined = np.ma.concatenate(blocks, axis)  # type: ignore[no-untyped-call]
    joined.fill_value = getattr(blocks[0], "fill_value", None)
    return joined
