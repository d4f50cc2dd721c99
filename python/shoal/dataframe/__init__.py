"""Lazy, parallel dataframes that give pandas' answers."""

from shoal.base import compute
from shoal.dataframe import demo, extensions, utils
from shoal.dataframe._aggregation import Aggregation
from shoal.dataframe._concat import concat
from shoal.dataframe._conversions import isna, to_datetime, to_numeric, to_timedelta
from shoal.dataframe._delegated_rows import melt
from shoal.dataframe._frame import DataFrame
from shoal.dataframe._groupby import DataFrameGroupBy, SeriesGroupBy
from shoal.dataframe._index import Index
from shoal.dataframe._merge import merge
from shoal.dataframe._merge_asof import merge_asof
from shoal.dataframe._meta import make_meta
from shoal.dataframe._overlap import map_overlap
from shoal.dataframe._partitions import repartition
from shoal.dataframe._reshape import get_dummies, pivot_table
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._series import Series
from shoal.dataframe._user_functions import map_partitions
from shoal.dataframe.io.arrow import from_arrow
from shoal.dataframe.io.csv import read_csv, read_table
from shoal.dataframe.io.csv_writer import to_csv
from shoal.dataframe.io.fwf import read_fwf
from shoal.dataframe.io.hdf import read_hdf, to_hdf
from shoal.dataframe.io.json import read_json, to_json
from shoal.dataframe.io.lazy_arrays import from_dask_array
from shoal.dataframe.io.memory import from_delayed, from_dict, from_map, from_pandas
from shoal.dataframe.io.numpy_arrays import from_array
from shoal.dataframe.io.orc import read_orc, to_orc
from shoal.dataframe.io.parquet import read_parquet
from shoal.dataframe.io.parquet_writer import to_parquet
from shoal.dataframe.io.sql import read_sql, read_sql_query, read_sql_table, to_sql
from shoal.dataframe.utils import assert_eq

__all__ = [
    "Aggregation",
    "DataFrame",
    "DataFrameGroupBy",
    "Index",
    "Scalar",
    "Series",
    "SeriesGroupBy",
    "assert_eq",
    "compute",
    "concat",
    "demo",
    "extensions",
    "from_array",
    "from_arrow",
    "from_dask_array",
    "from_delayed",
    "from_dict",
    "from_map",
    "from_pandas",
    "get_dummies",
    "isna",
    "make_meta",
    "map_overlap",
    "map_partitions",
    "melt",
    "merge",
    "merge_asof",
    "pivot_table",
    "read_csv",
    "read_fwf",
    "read_hdf",
    "read_json",
    "read_orc",
    "read_parquet",
    "read_sql",
    "read_sql_query",
    "read_sql_table",
    "read_table",
    "repartition",
    "to_csv",
    "to_datetime",
    "to_hdf",
    "to_json",
    "to_numeric",
    "to_orc",
    "to_parquet",
    "to_sql",
    "to_timedelta",
    "utils",
]
