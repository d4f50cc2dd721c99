"""NumPy's functions, under the name of Dask's module for them."""

from shoal.array._algorithms import *
from shoal.array._basics import *
from shoal.array._routines import *
