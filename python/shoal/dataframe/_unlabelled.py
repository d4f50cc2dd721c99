"""Lists and arrays as operands. They have no labels, so they are paired with rows by position."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from shoal.base import Lazy
from shoal.dataframe._core import wrap
from shoal.dataframe._positions import beside_as_many


def is_lazy_array(value: object) -> bool:
    return isinstance(value, Lazy) and hasattr(type(value), "rechunk")


def dimensions(value: Any) -> int:
    """Those of a list or an array, lazy or not. Anything else has none."""
    if isinstance(value, list):
        return 2 if value and all(isinstance(row, list) for row in value) else 1
    is_array = isinstance(value, (np.ndarray, pd.Index, pd.api.extensions.ExtensionArray))
    return value.ndim if is_array or is_lazy_array(value) else 0


def labelled_like(target: Any, values: Any) -> Any:
    """The values with the row labels of `target`, and if they are as wide, with its columns' too."""
    from shoal.dataframe.io.memory import from_pandas

    is_table = dimensions(values) > 1
    if is_lazy_array(values):
        from shoal.dataframe.io.lazy_arrays import from_dask_array

        lazy = from_dask_array(values)
    else:
        lazy = from_pandas(pd.DataFrame(values) if is_table else pd.Series(values))
    layout = target._layout.as_series(getattr(values, "name", None) if isinstance(values, pd.Index) else None)
    if is_table:
        is_as_wide = target.ndim == 2 and len(target.columns) == len(lazy.columns)
        layout = layout.as_frame(target.columns if is_as_wide else lazy.columns)
    message = f"a {type(values).__name__} must have one value for each row"
    paired = beside_as_many(target._frame.select([], []), lazy._frame, message)
    return wrap(paired.select(layout.column_names, paired.columns), layout)


def as_operand(target: Any, value: Any) -> Any:
    """A list or an array that must fit `target`, as a series or a frame. Anything else as it is."""
    if not dimensions(value):
        return value
    labelled = labelled_like(target, value)
    if labelled.ndim == 2 and not (target.ndim == 2 and len(target.columns) == len(labelled.columns)):
        raise ValueError(
            f"an array of {len(labelled.columns)} columns does not fit this {type(target).__name__}"
        )
    return labelled
