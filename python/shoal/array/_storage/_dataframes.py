"""Arrays to dataframes. The work is in `shoal.dataframe`, which is imported late since it imports pandas."""

from __future__ import annotations

from typing import Any


def to_dask_dataframe(x: Any, columns: Any = None, index: Any = None, meta: Any = None) -> Any:
    """As `shoal.dataframe.from_dask_array`."""
    from shoal.dataframe import from_dask_array

    return from_dask_array(x, columns, index, meta)
