"""The common `.dt` fields and methods, and timestamps parsed from text."""

from typing import Any

from bench.workloads.parquet import orders_workload

FORMAT = "%Y-%m-%d %H:%M:%S"


def _fields_dask_api(_: Any, orders: Any) -> Any:
    at = orders.ordered_at.dt
    fields = {"year": at.year, "month": at.month, "day": at.dayofyear, "hour": at.hour, "date": at.floor("D")}
    return orders.assign(**fields)[list(fields)]


def _fields_polars(pl: Any, orders: Any) -> Any:
    at = pl.col("ordered_at").dt
    return orders.select(
        year=at.year(), month=at.month(), day=at.ordinal_day(), hour=at.hour(), date=at.truncate("1d")
    )


def _parse_dask_api(dd: Any, orders: Any) -> Any:
    day = dd.to_datetime(orders.delivered_text, format=FORMAT).dt.normalize()
    return orders.assign(day=day).groupby("day").quantity.sum()


def _parse_polars(pl: Any, orders: Any) -> Any:
    day = pl.col("delivered_text").str.to_datetime(FORMAT).dt.truncate("1d")
    return orders.group_by(day=day).agg(pl.sum("quantity")).sort("day")


WORKLOADS = [
    orders_workload(
        "dates/fields",
        _fields_dask_api,
        _fields_polars,
        "SELECT date_part('year', ordered_at), date_part('month', ordered_at), date_part('doy', ordered_at), "
        "date_part('hour', ordered_at), date_trunc('day', ordered_at) FROM orders",
    ),
    orders_workload(
        "dates/parse",
        _parse_dask_api,
        _parse_polars,
        "SELECT date_trunc('day', CAST(delivered_text AS TIMESTAMP)), sum(quantity) "
        "FROM orders GROUP BY 1 ORDER BY 1",
    ),
]
