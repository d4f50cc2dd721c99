"""The public names that all others are built on."""

from shoal.array._chunks import normalize_chunks
from shoal.array._core import Array
from shoal.array._elementwise import astype, elemwise, where
from shoal.array._functions import blockwise, map_blocks, unify_chunks
from shoal.array._reductions import (
    all,
    any,
    argmax,
    argmin,
    max,
    mean,
    min,
    nanargmax,
    nanargmin,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
    prod,
    std,
    sum,
    var,
)
from shoal.array._reshape import reshape
from shoal.array._sources import asanyarray, asarray, from_array, from_delayed, full
from shoal.array._trees import reduction
from shoal.array._views import broadcast_to, concatenate, expand_dims, rechunk, squeeze, stack, transpose
from shoal.base import compute

__all__ = [
    "Array",
    "all",
    "any",
    "argmax",
    "argmin",
    "asanyarray",
    "asarray",
    "astype",
    "blockwise",
    "broadcast_to",
    "compute",
    "concatenate",
    "elemwise",
    "expand_dims",
    "from_array",
    "from_delayed",
    "full",
    "map_blocks",
    "max",
    "mean",
    "min",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "normalize_chunks",
    "prod",
    "rechunk",
    "reduction",
    "reshape",
    "squeeze",
    "stack",
    "std",
    "sum",
    "transpose",
    "unify_chunks",
    "var",
    "where",
]
