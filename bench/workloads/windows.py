"""`rolling` and `resample` over 20 million ticks, from a time-indexed Parquet file to a pandas result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bench import datasets, fingerprint
from bench.workload import SHOAL, Bounds, Library, Workload

WINDOW_ROWS = 100


def _workload(
    name: str, pandas_api: Callable[[Any], Any], polars: Callable[[Any, Any], Any], sql: str | None
) -> Workload:
    def on_shoal(dd: Any, path: str) -> object:
        return pandas_api(dd.read_parquet(path)).compute()

    def on_polars(pl: Any, path: str) -> object:
        return polars(pl, pl.scan_parquet(path).set_sorted("time")).collect(engine="streaming").to_pandas()

    def on_duckdb(duckdb: Any, path: str) -> object:
        return duckdb.execute(f"WITH ticks AS (FROM read_parquet(?)) {sql}", [path]).df()

    def on_pandas(pd: Any, path: str) -> object:
        return pandas_api(pd.read_parquet(path))

    in_order = partial(fingerprint.of_frame, sorted_by="time")
    engines = (
        Library(SHOAL, "shoal.dataframe", on_shoal, answer=in_order),
        Library("polars", "polars", on_polars, answer=in_order),
        # DuckDB is spared a sort of the result.
        Library("duckdb", "duckdb", on_duckdb, answer=fingerprint.of_frame),
        Library("pandas", "pandas", on_pandas, answer=in_order),
    )
    engines = tuple(engine for engine in engines if sql or engine.name != "duckdb")
    return Workload(f"windows/{name}", engines, datasets.TICKS, speedup=Bounds(1, 2))


def _rolling_rows_polars(pl: Any, ticks: Any) -> Any:
    price = pl.col("price")
    return ticks.select("time", mean=price.rolling_mean(WINDOW_ROWS), std=price.rolling_std(WINDOW_ROWS))


WORKLOADS = [
    _workload(
        "rolling-rows",
        lambda ticks: ticks.price.rolling(WINDOW_ROWS).agg(["mean", "std"]),
        _rolling_rows_polars,
        f"SELECT time, CASE WHEN count(*) OVER w = {WINDOW_ROWS} THEN avg(price) OVER w END AS mean, "
        f"CASE WHEN count(*) OVER w = {WINDOW_ROWS} THEN stddev(price) OVER w END AS std "
        f"FROM ticks WINDOW w AS (ORDER BY time ROWS {WINDOW_ROWS - 1} PRECEDING)",
    ),
    _workload(
        "rolling-time",
        lambda ticks: ticks[["price"]].rolling("5min").mean(),
        lambda pl, ticks: ticks.select("time", pl.col("price").rolling_mean_by("time", "5m")),
        # DuckDB takes a hundred times as long as Polars.
        None,
    ),
    _workload(
        "resample",
        lambda ticks: ticks.resample("1min").agg({"price": "mean", "volume": "sum"}),
        lambda pl, ticks: ticks.group_by_dynamic("time", every="1m").agg(pl.mean("price"), pl.sum("volume")),
        # No minute is without a tick, so there are no empty bins for SQL to miss.
        "SELECT date_trunc('minute', time), avg(price), CAST(sum(volume) AS BIGINT) FROM ticks GROUP BY 1",
    ),
]
