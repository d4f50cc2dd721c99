"""The rest of NumPy's functions, built from the basics."""

from shoal.array._routines import axes, constants, creation, diagonals, pointwise, ufuncs
from shoal.array._routines.axes import *
from shoal.array._routines.constants import *
from shoal.array._routines.creation import *
from shoal.array._routines.diagonals import *
from shoal.array._routines.pointwise import *
from shoal.array._routines.ufuncs import *

_MODULES = axes, constants, creation, diagonals, pointwise, ufuncs
__all__ = [name for module in _MODULES for name in module.__all__]
