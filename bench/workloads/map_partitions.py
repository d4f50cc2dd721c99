"""A pandas function over partitions, where both engines pay the same for the function itself."""

from typing import Any

from bench import datasets
from bench.workload import SHOAL, Bounds, Library, Workload

COLUMNS = ["product", "status", "quantity", "unit_price", "weight"]


def _priced(orders: Any) -> Any:
    kept = orders[orders["status"] != "cancelled"]
    shipping = (kept["weight"] * 1.5).clip(lower=2).where(kept["quantity"] < 40, 0)
    return kept.assign(total=kept["quantity"] * kept["unit_price"] + shipping)


def _revenue(dd: Any, path: str) -> object:
    orders = dd.read_parquet(path, columns=COLUMNS, split_row_groups=True)
    return orders.map_partitions(_priced).groupby("product")["total"].sum().compute()


WORKLOADS = [
    Workload(
        "map-partitions",
        (Library(SHOAL, "shoal.dataframe", _revenue), Library("dask", "dask.dataframe", _revenue)),
        datasets.ORDERS_LARGE,
        speedup=Bounds(1, 1.5),
    )
]
