"""Queries that start from one CSV file."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from bench import REPOSITORY, datasets
from bench.datasets import Dataset
from bench.workload import SHOAL, Bounds, Engine, Library, Program, Workload
from bench.workloads.csv_queries import Query, Table, on_dask_api, on_datafusion, on_duckdb, on_polars

FULL_FILE_QUERIES: tuple[Query, ...] = ("arithmetic", "filter", "describe", "value_counts", "groupby")
RUST_TUTORIAL = REPOSITORY / "target/release/examples/tutorial"

TUTORIAL = Table(
    operands=("Numeric_0", "Numeric_9", "Numeric_3"),
    filtered=("Categorical_5", "A"),
    numeric=tuple(f"Numeric_{i}" for i in range(10)),
    counted="Categorical_3",
    group_key="Categorical_8",
    averaged="Numeric_7",
)
MIXED = Table(
    operands=("shipping", "quantity", "unit_price"),
    filtered=("status", "returned"),
    numeric=("order_id", "customer_id", "quantity", "unit_price", "shipping", "rating"),
    counted="city",
    group_key="product",
    averaged="shipping",
    dates=("ship_date",),
    timestamps=("ordered_at",),
    quoted_newlines=True,
)


def _shoal(table: Table, query: Query) -> Library:
    return Library(SHOAL, "shoal.dataframe", partial(on_dask_api, table, query))


def _polars(table: Table, query: Query) -> Library:
    return Library("polars", "polars", partial(on_polars, table, query))


def _peers(table: Table, query: Query) -> Iterator[Engine]:
    yield _polars(table, query)
    yield Library("duckdb", "duckdb", partial(on_duckdb, table, query))
    yield Library("datafusion", "datafusion", partial(on_datafusion, table, query))
    # Dask's quantiles are approximate, and it cuts blocks at any newline, quoted or not.
    if query != "describe":
        options: dict[str, Any] = {"blocksize": None} if table.quoted_newlines else {}
        yield Library("dask", "dask.dataframe", partial(on_dask_api, table, query, **options))


def _shoal_rust(query: Query) -> Program:
    return Program("shoal-rust", lambda path: [str(RUST_TUTORIAL), path, query])


def _full_file(
    area: str, dataset: Dataset, table: Table, speedup: Bounds | None = None, from_rust: bool = False
) -> Iterator[Workload]:
    for query in FULL_FILE_QUERIES:
        variants = [_shoal_rust(query)] if from_rust else []
        engines = (_shoal(table, query), *variants, *_peers(table, query))
        yield Workload(f"{area}/{query}", engines, dataset, speedup=speedup)


def _memory(size: str, dataset: Dataset) -> Workload:
    engines = (_shoal(TUTORIAL, "groupby"), _polars(TUTORIAL, "groupby"))
    return Workload(f"memory/groupby-{size}", engines, dataset, peak_megabytes=Bounds(250))


WORKLOADS = [
    *_full_file("tutorial", datasets.TUTORIAL, TUTORIAL, Bounds(2, 3), from_rust=True),
    *_full_file("mixed", datasets.MIXED, MIXED, Bounds(1.5, 2)),
    *_full_file("small", datasets.TUTORIAL_SMALL, TUTORIAL),
    Workload(
        "head", (_shoal(TUTORIAL, "head"), *_peers(TUTORIAL, "head")), datasets.TUTORIAL, speedup=Bounds(2)
    ),
    _memory("1gb", datasets.TUTORIAL),
    _memory("10gb", datasets.TUTORIAL_TENFOLD),
]
