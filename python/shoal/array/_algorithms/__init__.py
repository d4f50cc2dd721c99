"""Blocked algorithms: products, linear algebra, transforms, and functions that see their neighbours."""

from shoal.array._algorithms._einsum import einsum
from shoal.array._algorithms._gufunc import apply_gufunc, as_gufunc, gufunc
from shoal.array._algorithms._overlap import map_overlap
from shoal.array._algorithms._products import dot, inner, matmul, outer, tensordot, vdot
from shoal.array._algorithms._windows import sliding_window_view

__all__ = [
    "apply_gufunc",
    "as_gufunc",
    "dot",
    "einsum",
    "gufunc",
    "inner",
    "map_overlap",
    "matmul",
    "outer",
    "sliding_window_view",
    "tensordot",
    "vdot",
]
