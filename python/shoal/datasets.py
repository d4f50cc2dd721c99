"""Made-up data, for trying things out."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Frame
from shoal.bag._people import make_people
from shoal.dataframe import DataFrame
from shoal.dataframe._convert import TEXT, table_of
from shoal.dataframe._core import wrap
from shoal.dataframe._layout import Layout

__all__ = ["make_people", "timeseries"]

# The names that Dask's examples filter by.
_NAMES = (
    *("Alice", "Bob", "Charlie", "Dan", "Edith", "Frank", "George", "Hannah", "Ingrid", "Jerry", "Kevin"),
    *("Laura", "Michael", "Norbert", "Oliver", "Patricia", "Quinn", "Ray", "Sarah", "Tim", "Ursula"),
    *("Victor", "Wendy", "Xavier", "Yvonne", "Zelda"),
)
_LARGEST_MEAN = 1e9


def timeseries(
    start: Any = "2000-01-01",
    end: Any = "2000-01-31",
    freq: Any = "1s",
    partition_freq: Any = "1D",
    dtypes: Mapping[str, Any] | None = None,
    seed: int | None = None,
    **means: float,
) -> DataFrame:
    """A frame of random rows, one at each step of `freq` from `start` up to `end`.

    Parameters
    ----------
    dtypes
        The columns: floats are even between -1 and 1, integers are Poisson, and text and categories are
        first names. By default there are `name`, `id`, `x` and `y`.
    seed
        The same seed gives the same rows. Without one, this frame still has the same rows every time.
    means
        `<column>_lam` sets the mean of an integer column, which is 1000 otherwise.
    """
    edges = pd.date_range(start, end, freq=partition_freq)
    if len(edges) < 2:
        raise ValueError(f"no partition of {partition_freq!r} fits between {start!r} and {end!r}")
    offset = pd.tseries.frequencies.to_offset(freq)
    length = pd.Timedelta(days=offset.n) if isinstance(offset, pd.offsets.Day) else pd.Timedelta(offset)
    edges = edges.as_unit("ns") if length.nanoseconds else edges
    step = int(length.as_unit(edges.unit).asm8.view("int64"))
    if step <= 0:
        raise ValueError(f"freq must be a positive length of time, not {freq!r}")
    bounds = (-(-(edges.asi8 - edges.asi8[0]) // step)).tolist()

    wanted = dtypes or {"name": "str", "id": int, "x": float, "y": float}
    types = {
        label: TEXT if dtype is str else pd.api.types.pandas_dtype(dtype) for label, dtype in wanted.items()
    }
    columns = [_column(label, dtype, means) for label, dtype in types.items()]
    if means:
        raise TypeError(f"{', '.join(means)} is not the mean of an integer column")
    seed = secrets.randbits(64) if seed is None else seed % 2**64
    frame = Frame.timeseries(table_of(edges[:1]), step, bounds, columns, seed)
    layout = Layout("frame", pd.Index(list(types)), None, ("timestamp",), offset, tuple(edges))
    usual = (TEXT, np.int64, np.float64, "category")
    others = {label: dtype for label, dtype in types.items() if dtype not in usual}
    return wrap(frame, layout).astype(others) if others else wrap(frame, layout)


def _column(label: str, dtype: Any, means: dict[str, float]) -> object:
    if dtype.kind == "f":
        return str(label), None, None
    if dtype.kind in "iu":
        mean = means.pop(f"{label}_lam", 1000)
        if not 0 < mean <= _LARGEST_MEAN:
            raise ValueError(f"{label}_lam must be above 0 and at most {_LARGEST_MEAN:g}, not {mean!r}")
        return str(label), mean, None
    if dtype.kind not in "OU":
        raise TypeError(f"cannot make up values of dtype {dtype} for the column {label!r}")
    return str(label), None, (table_of(pd.Series(_NAMES, dtype=TEXT)), dtype == "category")
