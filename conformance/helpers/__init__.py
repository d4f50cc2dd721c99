"""Our own versions of the tools that Dask's tests import to check results and to make files."""

# For each of Dask's modules, the ones here that are searched before Shoal's.
HELPERS = {
    "dask._compatibility": ["versions"],
    "dask._pandas_compat": ["versions", "sample_frames"],
    "dask.array": ["arrays"],
    "dask.array.numpy_compat": ["versions"],
    "dask.array.scipy_compat": ["versions"],
    "dask.array.utils": ["arrays"],
    "dask.bag.core": ["sizes"],
    "dask.bag.utils": ["bags"],
    "dask.bytes": ["compression"],
    "dask.bytes.utils": ["compression"],
    "dask.dataframe": ["frames"],
    "dask.dataframe._compat": ["versions", "sample_frames"],
    "dask.dataframe.dask_expr": ["frame_internals"],
    "dask.dataframe.dask_expr._collection": ["frame_internals"],
    "dask.dataframe.dask_expr._groupby": ["frame_internals"],
    "dask.dataframe.dask_expr.datasets": ["frame_internals"],
    "dask.dataframe.dask_expr.tests": ["frames"],
    "dask.dataframe.dask_expr.tests._util": ["frames"],
    "dask.dataframe.groupby": ["frame_internals"],
    "dask.dataframe.utils": ["frames"],
    "dask.utils": ["files"],
    "dask.utils_test": ["functions"],
}
