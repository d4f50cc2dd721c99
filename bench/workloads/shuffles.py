"""Group-bys, sorts and a join of 20 million sales, from Parquet to a pandas result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bench import datasets, fingerprint
from bench.workload import SHOAL, Bounds, Library, Workload
from bench.workloads.parquet import DASK_OPTIONS

# Takes the library and a function that gives a lazy table by name, and returns a lazy result.
Query = Callable[[Any, Callable[[str], Any]], Any]


def _workload(
    name: str,
    dask_api: Query,
    polars: Query,
    sql: str,
    speedup: Bounds,
    sorted_by: str | None = None,
    shoal_sorted_by: str | None = None,
) -> Workload:
    # Opening a file that the query does not read would be charged to the engine.
    tables = [table for table in ("sales", "customers") if table in sql.split()]

    def on_dask_api(dd: Any, folder: str, **options: object) -> object:
        return dask_api(dd, lambda table: dd.read_parquet(f"{folder}/{table}.parquet", **options)).compute()

    def on_polars(pl: Any, folder: str) -> object:
        result = polars(pl, lambda table: pl.scan_parquet(f"{folder}/{table}.parquet"))
        return result.collect(engine="streaming").to_pandas()

    def on_duckdb(duckdb: Any, folder: str) -> object:
        sources = ", ".join(f"{table} AS (FROM read_parquet(?))" for table in tables)
        return duckdb.execute(f"WITH {sources} {sql}", [f"{folder}/{table}.parquet" for table in tables]).df()

    def on_datafusion(datafusion: Any, folder: str) -> object:
        context = datafusion.SessionContext()
        for table in tables:
            context.register_parquet(table, f"{folder}/{table}.parquet")
        return context.sql(sql).to_pandas()

    answer = partial(fingerprint.of_frame, sorted_by=sorted_by)
    shoal_answer = partial(answer, sorted_by=shoal_sorted_by or sorted_by)
    engines = (
        Library(SHOAL, "shoal.dataframe", on_dask_api, answer=shoal_answer),
        Library("polars", "polars", on_polars, answer=answer),
        Library("duckdb", "duckdb", on_duckdb, answer=answer),
        Library("datafusion", "datafusion", on_datafusion, answer=answer),
        Library("dask", "dask.dataframe", partial(on_dask_api, **DASK_OPTIONS), answer=answer),
    )
    return Workload(name, engines, datasets.SALES, speedup=speedup)


def _groupby(name: str, key: str) -> Workload:
    """Shoal sorts the groups, as pandas does. The peers need not."""
    return _workload(
        f"groupby/{name}",
        lambda _, read: read("sales").groupby(key).agg({"quantity": "sum", "price": "mean"}),
        lambda pl, read: read("sales").group_by(key).agg(pl.sum("quantity"), pl.mean("price")),
        # DuckDB would hand its 128-bit sum to pandas as a float.
        f"SELECT {key}, CAST(sum(quantity) AS BIGINT), avg(price) FROM sales GROUP BY {key}",
        Bounds(1.3, 2),
        shoal_sorted_by=key,
    )


def _sort(name: str, key: str) -> Workload:
    columns = [key, "store_id", "quantity", "price"]
    return _workload(
        f"sort/{name}",
        lambda _, read: read("sales")[columns].sort_values(key),
        lambda _, read: read("sales").select(columns).sort(key),
        f"SELECT {', '.join(columns)} FROM sales ORDER BY {key}",
        Bounds(1.2, 2),
        sorted_by=key,
    )


def _join() -> Workload:
    shown = ["customer_id", "quantity", "price", "city", "balance"]
    return _workload(
        "join/20m-5m",
        lambda _, read: read("sales").merge(read("customers"), on="customer_id")[shown],
        lambda _, read: read("sales").join(read("customers"), on="customer_id").select(shown),
        f"SELECT {', '.join(shown)} FROM sales JOIN customers USING (customer_id)",
        Bounds(1.2, 2),
    )


WORKLOADS = [
    _groupby("int-100", "store_id"),
    _groupby("text-100", "store"),
    _groupby("int-5m", "customer_id"),
    _groupby("text-5m", "customer"),
    _sort("float", "score"),
    _sort("text", "customer"),
    _join(),
]
