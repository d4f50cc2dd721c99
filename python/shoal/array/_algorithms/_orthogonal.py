"""The QR and singular value decompositions, and least squares."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from shoal._engine import Task
from shoal.array import random
from shoal.array._algorithms._blas import sharing_blas
from shoal.array._algorithms._dense import householder_signs
from shoal.array._algorithms._matrices import adjoint, check_matrix, each_matrix, inexact, real_dtype
from shoal.array._algorithms._panels import qr_factors
from shoal.array._algorithms._regions import most_values, read_once, resized
from shoal.array._chunks import regular
from shoal.array._core import Array
from shoal.array._elementwise import where
from shoal.array._sources import from_tasks
from shoal.array._views import concatenate
from shoal.array.utils import svd_flip

# LAPACK factors a tall block quickest while it stays near the cache.
_GOOD_VALUES = 1 << 19
# A block has at least so many rows for each column, so each level of the tree is that much shorter.
_LEAST_TALLNESS = 4


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _parts(name: str, tasks: list[Task], position: int, chunks: Any, meta: Any) -> Array:
    parts = [
        Task(operator.itemgetter(position), name, (task,), traverse=False, internal=True) for task in tasks
    ]
    return from_tasks(name, parts, chunks, meta)


def _calls(name: str, function: Any, x: Array) -> list[Task]:
    shared = partial(sharing_blas, x.npartitions, function)
    return [Task(shared, name, (block,), traverse=False) for block in x._block_plans()]


def _row_blocks(x: Array) -> tuple[int, ...]:
    rows, columns = x.shape
    height = max(_LEAST_TALLNESS * columns, min(_GOOD_VALUES, most_values(x.dtype)) // max(1, columns))
    joined = resized(x.chunks[0], height)
    return joined if 2 * len(joined) * columns <= rows else regular(rows, height)


def _q_times(factors: tuple[Any, Any], inner: Any) -> Any:
    return factors[0] @ inner


def _tree(x: Array) -> tuple[Array, Array]:
    """Factor each block of rows, and then their triangles, one on another."""
    columns, heights = x.shape[1], _row_blocks(x)
    ranks = tuple(min(height, columns) for height in heights)
    factored = _calls("qr", np.linalg.qr, x.rechunk((heights, -1)))
    r = _parts("qr", factored, 1, (ranks, (columns,)), x._meta)
    if len(heights) == 1:
        return _parts("qr", factored, 0, (heights, (columns,)), x._meta), r
    inner, r = _tree(r)
    pairs = zip(factored, inner.rechunk((ranks, -1))._block_plans(), strict=True)
    products = [
        Task(partial(sharing_blas, len(heights), _q_times), "qr", own, traverse=False) for own in pairs
    ]
    return from_tasks("qr", products, (heights, (columns,)), x._meta), r


def _tall_qr(x: Array) -> tuple[Array, Array]:
    rows, columns = x.shape
    if len(_row_blocks(x)) == 1 and x.size <= most_values(x.dtype):
        return _tree(x)
    if _LEAST_TALLNESS * columns > min(rows - 1, most_values(x.dtype) // columns):
        return qr_factors(x)
    q, r = _tree(x)
    top = _calls("qr", householder_signs, q[:columns].rechunk(-1))
    signs = from_tasks("qr", top, [(columns,)], x._meta)
    return q * signs, r * signs[:, None]


def qr(a: Any, mode: str = "reduced") -> Any:
    """As `numpy.linalg.qr`, in the modes "reduced" and "r"."""
    (x,) = inexact(a)
    check_matrix(x)
    rows, columns = x.shape[-2:]
    if mode not in ("reduced", "r") and not (mode == "complete" and rows <= columns):
        error = NotImplementedError if mode in ("complete", "raw") else ValueError
        raise error(f"mode must be 'reduced' or 'r', not {mode!r}")
    if x.ndim > 2 or not x.size:
        sizes = {"k": min(rows, columns)}
        q, r = each_matrix(
            np.linalg.qr, "(m,n)->(m,k),(k,n)", x, output_dtypes=[x.dtype] * 2, output_sizes=sizes
        )
    elif rows >= columns:
        q, r = _tall_qr(x)
        q = q.rechunk({0: x.chunks[0]})
    else:
        q, r = _tall_qr(x[:, :rows])
        r = concatenate([r, adjoint(q) @ x[:, rows:]], axis=1).rechunk({1: x.chunks[1]})
    return r if mode == "r" else QRResult(q, r)


def tsqr(data: Any, compute_svd: bool = False) -> Any:
    """`qr`, or `svd` without a choice of signs. Both pick the method for tall matrices themselves."""
    return svd(data, coerce_signs=False) if compute_svd else qr(data)


def sfqr(data: Any, name: str | None = None) -> Any:
    """`qr`, which picks the method for short and fat matrices itself. `name` is about Dask's graphs."""
    return qr(data)


def svd(a: Any, coerce_signs: bool = True, full_matrices: bool = False, *, compute_uv: bool = True) -> Any:
    """The `u`, `s` and `vh` of `a = (u * s) @ vh`, or only `s`. One task holds a square of the shorter side.

    With `coerce_signs`, no row of `vh` has a negative sum, so the signs do not depend on the chunks.
    """
    (x,) = inexact(a)
    check_matrix(x)
    (rows, columns), real = x.shape[-2:], real_dtype(x)
    if full_matrices and compute_uv and rows != columns:
        raise NotImplementedError("only the reduced decomposition is supported; pass full_matrices=False")
    if x.ndim == 2 and x.size and rows != columns:
        q, r = qr(x if rows > columns else x.T)
        if not compute_uv:
            return svd(r, compute_uv=False)
        u, s, vh = svd(r, coerce_signs=False)
        u, vh = (q @ u, vh) if rows > columns else (vh.T, (q @ u).T)
    else:
        function = partial(np.linalg.svd, full_matrices=False, compute_uv=compute_uv)
        signature = "(m,n)->(m,k),(k),(k,n)" if compute_uv else "(m,n)->(k)"
        dtypes = [x.dtype, real, x.dtype] if compute_uv else real
        results = each_matrix(
            function, signature, x, output_dtypes=dtypes, output_sizes={"k": min(rows, columns)}
        )
        if not compute_uv:
            return results
        u, s, vh = results
    u, vh = svd_flip(u, vh) if coerce_signs else (u, vh)
    return SVDResult(u, s, vh)


def compression_level(n: int, q: int, n_oversamples: int = 10, min_subspace_size: int = 20) -> int:
    """How many random columns to take, of at most `n`, to find `q` singular vectors."""
    return min(n, max(min_subspace_size, q + n_oversamples))


def compression_matrix(
    data: Any,
    q: int,
    iterator: str = "power",
    n_power_iter: int = 0,
    n_oversamples: int = 10,
    seed: Any = None,
    compute: bool = False,
) -> Array:
    """Orthonormal rows that nearly span the first `q` left singular vectors. See `svd_compressed`."""
    (x,) = inexact(data)
    check_matrix(x, stacked=False)
    if iterator not in ("power", "QR"):
        raise ValueError(f"iterator must be 'power' or 'QR', not {iterator!r}")
    if q < 1 or min(n_power_iter, n_oversamples) < 0:
        raise ValueError("the rank must be positive, and n_power_iter and n_oversamples not negative")

    def product(left: Array, right: Array) -> Array:
        result = qr(left @ right).Q if iterator == "QR" else left @ right
        return result.persist() if compute else result

    size = x.shape[1], compression_level(min(x.shape), q, n_oversamples)
    noise = random.default_rng(seed).standard_normal(size, chunks=(x.chunks[1], -1))
    sample = product(x, noise.astype(x.dtype))
    for _ in range(n_power_iter):
        sample = product(x, product(adjoint(x), sample))
    return adjoint(sample if iterator == "QR" else qr(sample).Q)


def svd_compressed(
    a: Any,
    k: int,
    iterator: str = "power",
    n_power_iter: int = 0,
    n_oversamples: int = 10,
    seed: Any = None,
    compute: bool = False,
    coerce_signs: bool = True,
) -> SVDResult:
    """The first `k` singular values and vectors, approximately, from the matrix's product with a random one.

    Parameters
    ----------
    iterator, n_power_iter
        How many more times to multiply by the matrix and its transpose, which helps if the singular values
        fall slowly, and whether to leave the product as it is ("power") or make it orthogonal ("QR").
    n_oversamples
        How many more than `k` random columns to take. There are at least 20.
    compute
        Whether to compute each product now, so that the matrix is read again and not kept between them.
    """
    (x,) = inexact(a)
    x = x if compute else read_once(x)
    rows = compression_matrix(x, k, iterator, n_power_iter, n_oversamples, seed, compute)
    u, s, vh = svd(rows @ x, coerce_signs)
    return SVDResult(adjoint(rows) @ u[:, :k], s[:k], vh[:k])


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """As `numpy.linalg.lstsq`. The residuals' shape depends on the rank, so asking for it computes that."""
    a, b = inexact(a, b)
    if b.ndim == 1:
        x, *others = lstsq(a, b[:, None], rcond)
        return x[:, 0], others[0], others[1], others[2]
    check_matrix(a, stacked=False)
    check_matrix(b, stacked=False)
    if len(a) != len(b):
        raise LinAlgError(f"incompatible dimensions: {a.shape} and {b.shape}")
    precision = float(np.finfo(a.dtype).eps)
    rcond = precision * max(a.shape) if rcond is None else rcond if 0 < rcond < 1 else precision / 2
    u, s, vh = svd(a, coerce_signs=False)
    counts = s > rcond * s[:1]
    x = adjoint(vh) @ (where(counts, 1 / where(counts, s, 1), 0)[:, None] * (adjoint(u) @ b))
    rank, squares = counts.sum().astype(np.int32), (abs(b - a @ x) ** 2).sum(axis=0)

    def residuals() -> Array:
        return squares if len(a) > a.shape[1] and rank.compute() == a.shape[1] else squares[:0]

    return x, Array._later(residuals, 1, squares._meta), rank, s
