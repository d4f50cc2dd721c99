"""NumPy's arrays, in chunks that are worked on in parallel and need not fit in memory together."""

# ruff: noqa: F401, F403

from shoal.array import random
from shoal.array._algorithms import *
from shoal.array._basics import *
from shoal.array._routines import *
from shoal.array._storage import *

__all__ = [name for name in dir() if not name.startswith("_")]
