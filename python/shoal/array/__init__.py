"""NumPy's arrays, in chunks that are worked on in parallel and need not fit in memory together."""

# ruff: noqa: F401

from shoal.array import (
    _xarray,
    chunk,
    core,
    creation,
    fft,
    gufunc,
    lib,
    linalg,
    ma,
    overlap,
    random,
    reductions,
    routines,
    ufunc,
    utils,
    wrap,
)
from shoal.array._algorithms import *  # type: ignore[no-redef]
from shoal.array._basics import *
from shoal.array._routines import *
from shoal.array._storage import *
from shoal.array.chunk_types import register_chunk_type
from shoal.array.core import PerformanceWarning
from shoal.array.utils import assert_eq

_xarray.adapt()

__all__ = [name for name in dir() if not name.startswith("_")]
