"""NumPy's arrays, in chunks that are worked on in parallel and need not fit in memory together."""

# ruff: noqa: F401

from shoal.array import _xarray, fft, gufunc, lib, linalg, overlap, random
from shoal.array._algorithms import *
from shoal.array._basics import *
from shoal.array._routines import *
from shoal.array._storage import *

_xarray.become_default()

__all__ = [name for name in dir() if not name.startswith("_")]
