"""Square systems, and the factorisations that solve them."""

from __future__ import annotations

from typing import Any

import numpy as np

from shoal.array._algorithms._matrices import adjoint, check_matrix, each_matrix, inexact
from shoal.array._algorithms._panels import lower_cholesky, lu_factors, solution, triangular_solution
from shoal.array._core import Array
from shoal.array._sources import places


def cholesky(a: Any, lower: bool = False) -> Array:
    """The upper factor U of `a = U* U`, as in SciPy, or the lower one. Only that triangle of `a` is read."""
    (x,) = inexact(a)
    check_matrix(x, square=True)
    if not lower:
        return adjoint(cholesky(adjoint(x), lower=True))
    if x.ndim > 2:
        return each_matrix(np.linalg.cholesky, "(n,n)->(n,n)", x, output_dtypes=x.dtype)
    return lower_cholesky(x).rechunk(x.chunks)


def lu(a: Any) -> tuple[Array, ...]:
    """The matrices of `a = p @ l @ u`, as in SciPy, for a square `a`. Pivots are chosen among all rows."""
    (x,) = inexact(a)
    check_matrix(x, square=True, stacked=False)
    return tuple(factor.rechunk(x.chunks) for factor in lu_factors(x))


def _system(a: Any, b: Any) -> tuple[Array, Array]:
    a, b = inexact(a, b)
    check_matrix(a, square=True)
    if not b.ndim or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} have a mismatch in their core dimension")
    return a, b


def solve_triangular(a: Any, b: Any, lower: bool = False, *, unit_diagonal: bool = False) -> Array:
    """The `x` of `a @ x = b`. Only the upper triangle of `a` is read, or the lower one."""
    a, b = _system(a, b)
    check_matrix(a, stacked=False)
    if b.ndim == 1:
        return solve_triangular(a, b[:, None], lower, unit_diagonal=unit_diagonal)[:, 0]
    check_matrix(b, stacked=False)
    return triangular_solution(a, b, lower, unit_diagonal).rechunk(b.chunks)


def solve(a: Any, b: Any, sym_pos: bool | None = None, assume_a: str = "gen") -> Array:
    """The `x` of `a @ x = b`. With `assume_a="pos"`, only the upper triangle of `a` is read."""
    if assume_a not in ("gen", "general", "pos", "positive definite"):
        raise ValueError(f"assume_a must be 'gen' or 'pos', not {assume_a!r}")
    a, b = _system(a, b)
    if b.ndim == 1:
        return solve(a, b[:, None], sym_pos, assume_a)[..., 0]
    if sym_pos or assume_a.startswith("pos"):
        upper = cholesky(a)
        if max(a.ndim, b.ndim) > 2:
            return solve(upper, solve(adjoint(upper), b))
        return solve_triangular(upper, solve_triangular(adjoint(upper), b, lower=True))
    if max(a.ndim, b.ndim) > 2:
        return each_matrix(np.linalg.solve, "(n,n),(n,k)->(n,k)", a, b, output_dtypes=a.dtype)
    return solution(a, b).rechunk(b.chunks)


def inv(a: Any) -> Array:
    """As `numpy.linalg.inv`."""
    (x,) = inexact(a)
    check_matrix(x, square=True)
    if x.ndim > 2:
        return each_matrix(np.linalg.inv, "(n,n)->(n,n)", x, output_dtypes=x.dtype)
    rows, columns = (places(x.shape[:1], (lengths,)) for lengths in x.chunks)
    return solve(x, (rows[:, None] == columns).astype(x.dtype))
