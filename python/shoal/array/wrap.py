"""Arrays of one value, under the name of Dask's module for them."""

from shoal.array._routines.creation import *
from shoal.array._sources import full  # noqa: F401
