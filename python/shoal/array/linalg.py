"""Linear algebra on matrices of any chunks."""

from numpy.linalg import LinAlgError

from shoal.array._algorithms._norms import norm
from shoal.array._algorithms._orthogonal import lstsq, qr, sfqr, svd, svd_compressed, tsqr
from shoal.array._algorithms._orthogonal import numpy_svd as _numpy_svd  # noqa: F401
from shoal.array._algorithms._solvers import cholesky, inv, lu, solve, solve_triangular
from shoal.array._algorithms._solvers import numpy_cholesky as _numpy_cholesky  # noqa: F401

__all__ = [
    "LinAlgError",
    "cholesky",
    "inv",
    "lstsq",
    "lu",
    "norm",
    "qr",
    "sfqr",
    "solve",
    "solve_triangular",
    "svd",
    "svd_compressed",
    "tsqr",
]
