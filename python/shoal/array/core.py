"""The array class, and helpers for code that works with chunks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from shoal.array._basics import *
from shoal.array._blocks import concatenate as _concatenate
from shoal.array._chunks import Chunks, common, normalize_chunks, spans
from shoal.array._core import Array
from shoal.array._locks import holding
from shoal.array._routines.axes import block, broadcast_arrays  # noqa: F401
from shoal.array._routines.indexing import Blocks as BlockView  # noqa: F401
from shoal.array._sources import from_delayed
from shoal.array._storage import *
from shoal.delayed import delayed

broadcast_shapes = np.broadcast_shapes


class PerformanceWarning(Warning):
    """For programs that filter it. Shoal gives none."""


def slices_from_chunks(chunks: Chunks) -> list[tuple[slice, ...]]:
    """The index of each block, in C order."""
    return list(itertools.product(*([slice(*own) for own in spans(lengths)] for lengths in chunks)))


def blockdims_from_blockshape(shape: Sequence[int], chunks: Sequence[int]) -> Chunks:
    """The chunks of an array whose blocks have one shape."""
    return normalize_chunks(tuple(chunks), tuple(map(int, shape)))


def common_blockdim(blockdims: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    """The coarsest blocks of an axis that none of the choices cuts."""
    choices = list(blockdims)
    if len({np.sum(own) for own in choices}) > 1:
        raise ValueError(f"the chunks do not add up to one length: {choices}")
    return common(choices)


def getter(a: Any, b: Any, asarray: bool = True, lock: Any = None) -> Any:
    """`a[b]`, read under a lock."""
    with holding(lock):
        return np.asarray(a[b]) if asarray else a[b]


def concatenate_axes(arrays: Any, axes: Sequence[int]) -> Any:
    """Join nested lists of blocks, each level along its axis."""
    if isinstance(arrays, list) != bool(axes):
        raise ValueError("the lists must be as deep as there are axes")
    return _concatenate([concatenate_axes(own, axes[1:]) for own in arrays], axes[0]) if axes else arrays


def concatenate3(arrays: Any) -> Any:
    """Join nested lists of blocks, the innermost along the last axis."""
    return np.block(arrays)


def from_func(
    func: Callable[..., Any],
    shape: Sequence[int],
    dtype: Any = None,
    name: str | None = None,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
) -> Array:
    """An array of one block, which a call gives."""
    return from_delayed(delayed(func)(*args, **kwargs or {}), shape, dtype, name=name)
