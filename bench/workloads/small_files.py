"""Two years of readings in one CSV file an hour, where the cost of each file is what counts.

Dask and DuckDB are left out: on a quarter of these files, the count alone took them 170 s and 32 s.
"""

import math
import os
from functools import partial
from pathlib import Path
from typing import Any

from bench import datasets
from bench.workload import SHOAL, Bounds, Library, Workload
from bench.workloads.writing import writer

OUTPUT_FILES = 100
SHOAL_ON_LARGE_FILES = "shoal-104"


def _nunique_shoal(layout: str, dd: Any, folder: str) -> object:
    return dd.read_csv(f"{folder}/{layout}/*.csv")["name"].nunique().compute()


def _nunique_polars(pl: Any, folder: str) -> object:
    names = pl.scan_csv(f"{folder}/small/*.csv").select(pl.col("name").n_unique())
    return names.collect(engine="streaming").item()


def _nunique_datafusion(datafusion: Any, folder: str) -> object:
    context = _datafusion_readings(datafusion, folder, {})
    return context.sql("SELECT count(DISTINCT name) FROM readings").to_pandas()


def _datafusion_readings(datafusion: Any, folder: str, settings: dict[str, str]) -> Any:
    import pyarrow as pa

    # Left to infer the types, DataFusion keeps these timestamps as text.
    types = {"timestamp": pa.timestamp("us"), "id": "int64", "name": "string", "x": "float64", "y": "float64"}
    context = datafusion.SessionContext(datafusion.SessionConfig(settings))
    context.register_csv("readings", f"{folder}/small/", schema=pa.schema(types))
    return context


def _rewrite_shoal(dd: Any, folder: str, output: Path) -> None:
    # As in the peers' files: timestamps are parsed, and there are no row numbers.
    readings = dd.read_csv(f"{folder}/small/*.csv", parse_dates=["timestamp"])
    readings.repartition(OUTPUT_FILES).to_parquet(output, compression="snappy", write_index=False)


def _rewrite_polars(pl: Any, folder: str, output: Path) -> None:
    readings = pl.scan_csv(f"{folder}/small/*.csv", schema_overrides={"timestamp": pl.Datetime})
    files = pl.PartitionBy(output, max_rows_per_file=_rows_per_output_file(folder))
    readings.sink_parquet(files, compression="snappy")


def _rewrite_datafusion(datafusion: Any, folder: str, output: Path) -> None:
    settings = {"datafusion.execution.soft_max_rows_per_output_file": str(_rows_per_output_file(folder))}
    copy = f"COPY readings TO '{output}/' STORED AS PARQUET OPTIONS ('format.compression' 'snappy')"
    _datafusion_readings(datafusion, folder, settings).sql(copy).collect()


def _rows_per_output_file(folder: str) -> int:
    return math.ceil(len(os.listdir(f"{folder}/small")) * datasets.READINGS_PER_HOUR / OUTPUT_FILES)


def _totals_by_name(output: Path) -> object:
    """A file at a time, since all the rows together would take gigabytes."""
    import pandas as pd

    def totals(path: Path) -> Any:
        readings = pd.read_parquet(path)
        readings["timestamp"] = readings["timestamp"].dt.as_unit("s").astype("int64")
        return readings.assign(rows=1).groupby("name").sum()

    return pd.concat(map(totals, output.glob("*.parquet"))).groupby("name").sum()


WORKLOADS = [
    Workload(
        "small-files/nunique",
        (
            Library(SHOAL, "shoal.dataframe", partial(_nunique_shoal, "small")),
            Library(SHOAL_ON_LARGE_FILES, "shoal.dataframe", partial(_nunique_shoal, "large")),
            Library("polars", "polars", _nunique_polars),
            Library("datafusion", "datafusion", _nunique_datafusion),
        ),
        datasets.READINGS,
        speedup=Bounds(2, 4),
        slowdown_over={SHOAL_ON_LARGE_FILES: Bounds(1.5)},
    ),
    Workload(
        "small-files/rewrite",
        (
            writer(SHOAL, "shoal.dataframe", _rewrite_shoal, _totals_by_name),
            writer("polars", "polars", _rewrite_polars, _totals_by_name),
            writer("datafusion", "datafusion", _rewrite_datafusion, _totals_by_name),
        ),
        datasets.READINGS,
        speedup=Bounds(1.3, 2),
    ),
]
