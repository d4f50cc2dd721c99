"""Queries that start from the Parquet file of orders and end in a pandas result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bench import datasets
from bench.datasets import Dataset
from bench.workload import SHOAL, Bounds, Library, Workload

# Otherwise Dask reads a file of this size on one core.
DASK_OPTIONS: dict[str, Any] = {"split_row_groups": True}

# Takes the library and its lazy frame of orders, and returns a lazy result.
Query = Callable[[Any, Any], Any]


def orders_workload(
    name: str, dask_api: Query, polars: Query, sql: str, dataset: Dataset = datasets.ORDERS
) -> Workload:
    """One query in each dialect. DuckDB and DataFusion share `sql`, which reads the table `orders`."""

    def on_dask_api(dd: Any, path: str, **options: object) -> object:
        return dask_api(dd, dd.read_parquet(path, **options)).compute()

    def on_polars(pl: Any, path: str) -> object:
        return polars(pl, pl.scan_parquet(path)).collect(engine="streaming").to_pandas()

    def on_duckdb(duckdb: Any, path: str) -> object:
        return duckdb.execute(f"WITH orders AS (FROM read_parquet(?)) {sql}", [path]).df()

    def on_datafusion(datafusion: Any, path: str) -> object:
        return datafusion_orders(datafusion, path).sql(sql).to_pandas()

    engines = (
        Library(SHOAL, "shoal.dataframe", on_dask_api),
        Library("polars", "polars", on_polars),
        Library("duckdb", "duckdb", on_duckdb),
        Library("datafusion", "datafusion", on_datafusion),
        Library("dask", "dask.dataframe", partial(on_dask_api, **DASK_OPTIONS)),
    )
    return Workload(name, engines, dataset, speedup=Bounds(1, 2))


def datafusion_orders(datafusion: Any, path: str) -> Any:
    context = datafusion.SessionContext()
    context.register_parquet("orders", path)
    return context


# At full scale, statistics rule out half of the row groups by id, and none by status.
LAST_ID = datasets.ORDERS_LARGE.rows // 2
KEPT = ["order_id", "ordered_at", "email", "quantity", "unit_price"]

WORKLOADS = [
    orders_workload(
        "parquet/filtered",
        lambda _, orders: orders[(orders.order_id <= LAST_ID) & (orders.status == "returned")][KEPT],
        lambda pl, orders: orders.filter(pl.col("order_id") <= LAST_ID, status="returned").select(KEPT),
        f"SELECT {', '.join(KEPT)} FROM orders WHERE order_id <= {LAST_ID} AND status = 'returned'",
        datasets.ORDERS_LARGE,
    )
]
