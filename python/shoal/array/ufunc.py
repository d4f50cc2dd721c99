"""Functions of each value, under the name of Dask's module for them."""

from shoal.array._routines.pointwise import *
from shoal.array._routines.ufuncs import *
from shoal.array._routines.ufuncs import Ufunc as ufunc  # noqa: F401
