"""Arrays to and from files and dataframes."""

from shoal.array._storage._dataframes import to_dask_dataframe as to_dask_dataframe
from shoal.array._storage._hdf5 import to_hdf5
from shoal.array._storage._npy_stack import from_npy_stack, to_npy_stack
from shoal.array._storage._store import store
from shoal.array._storage._zarr_reader import from_zarr
from shoal.array._storage._zarr_writer import to_zarr

__all__ = ["from_npy_stack", "from_zarr", "store", "to_hdf5", "to_npy_stack", "to_zarr"]
