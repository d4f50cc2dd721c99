"""Lazy, parallel dataframes that give pandas' answers."""

from shoal.base import compute
from shoal.dataframe._frame import DataFrame
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._series import Index, Series
from shoal.dataframe.io.csv import read_csv, read_table
from shoal.dataframe.io.memory import from_delayed, from_pandas

__all__ = [
    "DataFrame",
    "Index",
    "Scalar",
    "Series",
    "compute",
    "from_delayed",
    "from_pandas",
    "read_csv",
    "read_table",
]
