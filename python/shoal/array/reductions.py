"""Reductions, under the name of Dask's module for them."""

from shoal.array._basics import *
from shoal.array._routines.quantiles import *
from shoal.array._routines.scans import *
from shoal.array._routines.statistics import *
