"""What the functions of linear algebra ask of their operands."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from shoal.array._algorithms._blas import sharing_blas
from shoal.array._algorithms._gufunc import apply_gufunc
from shoal.array._algorithms._products import conjugated
from shoal.array._core import Array
from shoal.array._sources import asanyarray
from shoal.array._views import transpose


def inexact(*operands: Any) -> list[Array]:
    """The operands in the dtype that NumPy would compute in."""
    arrays = [asanyarray(x) for x in operands]
    for x in arrays:
        if x.dtype.kind not in "biu" and x.dtype.char not in "fdFD":
            raise TypeError(f"array type {x.dtype} is unsupported in linalg")
        if isinstance(x._meta, np.ma.MaskedArray):
            raise NotImplementedError("linalg does not take masked arrays; fill them first")
    dtype = np.result_type(*(x.dtype if x.dtype.kind in "fc" else np.float64 for x in arrays))
    return [x.astype(dtype) for x in arrays]


def real_dtype(x: Array) -> np.dtype[Any]:
    return np.finfo(x.dtype).dtype


def check_matrix(x: Array, *, square: bool = False, stacked: bool = True) -> None:
    if x.ndim < 2 or (x.ndim > 2 and not stacked):
        raise LinAlgError(
            f"{x.ndim}-dimensional array given. Array must be {'at least ' * stacked}two-dimensional"
        )
    if square and x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"the last 2 dimensions of the array must be square, unlike those of {x.shape}")


def adjoint(x: Array) -> Array:
    return transpose(conjugated(x), (*range(x.ndim - 2), -1, -2))


def each_matrix(function: Callable[..., Any], signature: str, *stacks: Array, **options: Any) -> Any:
    """For stacks of matrices, of which a task takes whole ones."""
    shared = partial(sharing_blas, max(x.npartitions for x in stacks), function)
    return apply_gufunc(shared, signature, *stacks, **options)
