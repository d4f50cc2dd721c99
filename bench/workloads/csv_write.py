"""Writing CSV. Each engine reads the same Parquet file, and writes as many files as it likes."""

from functools import partial
from pathlib import Path
from typing import Any

from bench import datasets
from bench.workload import SHOAL, Bounds, Workload
from bench.workloads.parquet import DASK_OPTIONS, datafusion_orders
from bench.workloads.writing import writer

COLUMNS = ["order_id", "ordered_at", "product", "status", "quantity", "unit_price", "weight"]
SELECTION = ", ".join(COLUMNS)


def _on_dask_api(dd: Any, path: str, output: Path, **options: object) -> None:
    dd.read_parquet(path, columns=COLUMNS, **options).to_csv(f"{output}/*.csv", index=False)


def _on_polars(pl: Any, path: str, output: Path) -> None:
    pl.scan_parquet(path).select(COLUMNS).sink_csv(output / "orders.csv")


def _on_duckdb(duckdb: Any, path: str, output: Path) -> None:
    duckdb.read_parquet(path).select(SELECTION).write_csv(str(output), per_thread_output=True)


def _on_datafusion(datafusion: Any, path: str, output: Path) -> None:
    orders = datafusion_orders(datafusion, path).sql(f"SELECT {SELECTION} FROM orders")
    orders.write_csv(f"{output}/", with_header=True)


def _totals_by_text(output: Path) -> object:
    import pandas as pd
    from pyarrow import csv

    # A header with no rows under it has no types.
    tables = filter(len, map(csv.read_csv, output.glob("*.csv")))
    orders = pd.concat(table.to_pandas() for table in tables)
    orders["ordered_at"] = orders["ordered_at"].dt.as_unit("s").astype("int64")
    return orders.groupby(["product", "status"]).sum()


WORKLOADS = [
    Workload(
        "csv/write",
        (
            writer(SHOAL, "shoal.dataframe", _on_dask_api, _totals_by_text),
            writer("polars", "polars", _on_polars, _totals_by_text),
            writer("duckdb", "duckdb", _on_duckdb, _totals_by_text),
            writer("datafusion", "datafusion", _on_datafusion, _totals_by_text),
            writer("dask", "dask.dataframe", partial(_on_dask_api, **DASK_OPTIONS), _totals_by_text),
        ),
        datasets.ORDERS,
        speedup=Bounds(1, 2),
    )
]
