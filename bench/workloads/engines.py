"""Frames on the clusters of Dask and Ray, beside each engine's usual dataframe library.

Every engine first runs the query on a small copy of the data, so that its workers have started and imported.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from functools import partial
from typing import Any

from bench import REPOSITORY, clusters, datasets, fingerprint
from bench.workload import SHOAL, Bounds, Library, Program, Workload
from bench.workloads.parquet import DASK_OPTIONS
from bench.workloads.tpch import pandas_api, schema

PLAN_SHUFFLE = REPOSITORY / "target/release/examples/plan_shuffle"
WARM_UP_SCALE = 0.01
SORTED = ["score", "store_id", "quantity", "price"]

# Takes the library and the folder of the data.
Query = Callable[[Any, str], object]


def _nunique(dd: Any, folder: str) -> object:
    return int(dd.read_csv(f"{folder}/large/*.csv")["name"].nunique().compute())


def _nunique_daft(daft: Any, folder: str) -> object:
    counted = daft.read_csv(f"{folder}/large/*.csv").agg(daft.col("name").count_distinct())
    return counted.to_pydict()["name"][0]


def _sort(dd: Any, folder: str, **options: object) -> object:
    return dd.read_parquet(f"{folder}/sales.parquet", **options)[SORTED].sort_values("score").compute()


def _sort_daft(daft: Any, folder: str) -> object:
    return daft.read_parquet(f"{folder}/sales.parquet").select(*SORTED).sort("score").to_pandas()


def _tpch(query: str, dd: Any, folder: str) -> object:
    return getattr(pandas_api, query)(pandas_api.Tables(dd, folder))


def _daft_table(daft: Any, folder: str, name: str) -> Any:
    return daft.read_parquet(f"{schema.path(folder, name)}/*.parquet")


def _q01_daft(daft: Any, folder: str) -> object:
    c, keys = daft.col, ["l_returnflag", "l_linestatus"]
    revenue = c("l_extendedprice") * (1 - c("l_discount"))
    lines = _daft_table(daft, folder, "lineitem").where(c("l_shipdate") <= datetime(1998, 9, 2))
    summary = lines.groupby(*keys).agg(
        c("l_quantity").sum().alias("sum_qty"),
        c("l_extendedprice").sum().alias("sum_base_price"),
        revenue.sum().alias("sum_disc_price"),
        (revenue * (1 + c("l_tax"))).sum().alias("sum_charge"),
        c("l_quantity").mean().alias("avg_qty"),
        c("l_extendedprice").mean().alias("avg_price"),
        c("l_discount").mean().alias("avg_disc"),
        c("l_quantity").count().alias("count_order"),
    )
    return summary.sort(keys).to_pandas()


def _q03_daft(daft: Any, folder: str) -> object:
    c, table, day = daft.col, partial(_daft_table, daft, folder), datetime(1995, 3, 15)
    lines = (
        table("customer")
        .where(c("c_mktsegment") == "BUILDING")
        .join(table("orders").where(c("o_orderdate") < day), left_on="c_custkey", right_on="o_custkey")
        .join(table("lineitem").where(c("l_shipdate") > day), left_on="o_orderkey", right_on="l_orderkey")
    )
    revenue = (c("l_extendedprice") * (1 - c("l_discount"))).sum().alias("revenue")
    totals = lines.groupby("l_orderkey", "o_orderdate", "o_shippriority").agg(revenue)
    best = totals.sort(["revenue", "o_orderdate"], desc=[True, False]).limit(10)
    return best.select("l_orderkey", "revenue", "o_orderdate", "o_shippriority").to_pandas()


def _q18_daft(daft: Any, folder: str) -> object:
    c, table = daft.col, partial(_daft_table, daft, folder)
    sizes = table("lineitem").groupby("l_orderkey").agg(c("l_quantity").sum().alias("total"))
    large = (
        table("orders")
        .join(sizes.where(c("total") > 300), left_on="o_orderkey", right_on="l_orderkey", how="semi")
        .join(table("customer"), left_on="o_custkey", right_on="c_custkey")
        .join(table("lineitem"), left_on="o_orderkey", right_on="l_orderkey")
    )
    keys = ["c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice"]
    totals = large.groupby(*keys).agg(c("l_quantity").sum())
    return totals.sort(["o_totalprice", "o_orderdate"], desc=[True, False]).limit(100).to_pandas()


def _workloads(
    name: str, data: datasets.Files, shoal: Query, dask: Query, daft: Query, **options: Any
) -> Iterator[Workload]:
    def engine(
        label: str, module: str, query: Query, start: Callable[[str], AbstractContextManager[None]]
    ) -> Library:
        @contextmanager
        def setup(library: Any, folder: str) -> Iterator[str]:
            small = data.prepare(WARM_UP_SCALE)
            with start(module):
                query(library, small)
                yield folder

        return Library(label, module, query, setup, has_peak=False, **options)

    for place, start, peer, speedup in [
        ("dask", clusters.on_dask, ("dask", "dask.dataframe", dask), Bounds(3, 8)),
        ("ray", clusters.on_ray, ("daft", "daft", daft), Bounds(1, 2)),
    ]:
        engines = engine(SHOAL, "shoal.dataframe", shoal, start), engine(*peer, start)
        yield Workload(f"on-{place}/{name}", engines, data, speedup=speedup)


WORKLOADS = [
    *_workloads("nunique", datasets.READINGS, _nunique, _nunique, _nunique_daft),
    *(
        workload
        for query, daft in {"q01": _q01_daft, "q03": _q03_daft, "q18": _q18_daft}.items()
        for workload in _workloads(
            query, datasets.TPCH_PLAIN, partial(_tpch, query), partial(_tpch, query), daft
        )
    ),
    *_workloads(
        "sort",
        datasets.SALES,
        _sort,
        partial(_sort, **DASK_OPTIONS),
        _sort_daft,
        answer=partial(fingerprint.of_frame, sorted_by="score"),
    ),
    Workload("plan-shuffle", (Program(SHOAL, lambda _: [str(PLAN_SHUFFLE)]),), seconds=Bounds(2)),
]
