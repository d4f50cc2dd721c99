"""Linear algebra on matrices of any chunks."""

from numpy.linalg import LinAlgError

from shoal.array._algorithms._norms import norm
from shoal.array._algorithms._orthogonal import (
    compression_level,
    compression_matrix,
    lstsq,
    qr,
    sfqr,
    svd,
    svd_compressed,
    tsqr,
)
from shoal.array._algorithms._solvers import cholesky, inv, lu, solve, solve_triangular

__all__ = [
    "LinAlgError",
    "cholesky",
    "compression_level",
    "compression_matrix",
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
