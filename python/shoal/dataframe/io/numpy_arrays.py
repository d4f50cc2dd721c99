"""Frames from arrays that are already in memory."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from shoal.base import Lazy
from shoal.dataframe._core import refuse
from shoal.dataframe.io.memory import from_pandas


def from_array(arr: Any, chunksize: int = 50_000, columns: Any = None, meta: Any = None) -> Any:
    """A lazy frame that holds a snapshot of a NumPy array, with `chunksize` rows in each partition.

    `columns` labels the columns, or picks the fields of a structured array. A plain array of one dimension
    gives a series with that name, unless it is a list. A lazy array keeps its own blocks of rows.
    """
    refuse(meta=(None if isinstance(meta, (pd.DataFrame, pd.Series)) else meta, None))
    if isinstance(arr, Lazy):
        if not hasattr(arr, "to_dask_dataframe") or not hasattr(arr, "chunks"):
            raise TypeError(f"expected an array, not a {type(arr).__name__}; compute it first")
        return arr.to_dask_dataframe(columns)
    return from_pandas(labelled(np.asanyarray(arr), columns), chunksize=chunksize)


def labelled(values: Any, columns: Any) -> Any:
    """The pandas object that an array becomes."""
    is_list = pd.api.types.is_list_like(columns)
    if values.ndim not in (1, 2):
        raise ValueError(f"the array must have one or two dimensions, not {values.ndim}")
    if values.ndim == 1 and not values.dtype.names and not is_list:
        return pd.Series(values, name=columns)
    labels = columns if is_list or columns is None else [columns]
    return pd.DataFrame(values, columns=labels)
