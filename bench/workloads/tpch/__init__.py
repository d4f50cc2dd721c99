"""The 22 queries of TPC-H, from Parquet files to a pandas result, with the validation parameters.

The queries are derived from TPC-H, and their times are not comparable to published TPC-H results.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from bench import datasets
from bench.workload import SHOAL, Bounds, Library, Suite, Workload
from bench.workloads.tpch import duckdb_sql, pandas_api, polars_api

QUERIES = tuple(f"q{number:02}" for number in range(1, 23))


def _engine(name: str, module: str, dialect: Any, query: str) -> Library:
    """Making `Tables` is not timed. It loads no rows, and each query opens the files that it reads."""
    return Library(
        name,
        module,
        lambda _, tables: getattr(dialect, query)(tables),
        setup=lambda library, folder: nullcontext(dialect.Tables(library, folder)),
    )


def _workloads(data: datasets.Tables) -> Iterator[Workload]:
    suite = Suite(f"tpch-{data.size:g}", speedup=Bounds(1, 2))
    for query in QUERIES:
        engines = (
            _engine(SHOAL, "shoal.dataframe", pandas_api, query),
            _engine("polars", "polars", polars_api, query),
            _engine("duckdb", "duckdb", duckdb_sql, query),
        )
        yield Workload(f"{suite.name}/{query}", engines, data, speedup=Bounds(0.5), suite=suite)


WORKLOADS = [workload for data in datasets.TPCH for workload in _workloads(data)]
