"""A sort, a join and a group-by of 5 GiB on a budget of 1 GiB, from Parquet to Parquet.

The join's other side takes 1.6 GiB. The groups take 2.2 GiB, or 1.1 GiB where the key is skewed.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench import datasets, fingerprint
from bench.workload import SHOAL, Bounds, Workload
from bench.workloads.writing import writer

BUDGET = "1GiB"
PEAK_MEGABYTES = round(1.25 * 2**30 / 1e6)
SHOAL_IN_MEMORY = "shoal-in-memory"


def _workload(
    name: str,
    dask_api: Callable[[Callable[[str], Any]], Any],
    sql: str,
    sorted_by: str | None = None,
    shoal_sorted_by: str | None = None,
    duckdb_budget: str = BUDGET,
) -> Workload:
    def on_shoal(settings: dict[str, str], dd: Any, folder: str, scratch: Path) -> None:
        import shoal

        # Both engines spill to the same disk.
        with shoal.config.set(settings | {"temporary-directory": str(scratch)}):
            result = dask_api(lambda table: dd.read_parquet(f"{folder}/{table}.parquet"))
            result.to_parquet(scratch / "result", compression="snappy", write_index=False)

    def on_duckdb(duckdb: Any, folder: str, scratch: Path) -> None:
        settings = {
            "memory_limit": duckdb_budget,
            "temp_directory": str(scratch / "spill"),
            # DuckDB's advice for data beyond memory.
            "preserve_insertion_order": sorted_by is not None,
        }
        connection = duckdb.connect(config=settings)
        for table in ("entries", "accounts"):
            connection.read_parquet(f"{folder}/{table}.parquet").create_view(table)
        (scratch / "result").mkdir()
        copy = f"COPY ({sql}) TO ? (FORMAT parquet, COMPRESSION snappy)"
        connection.execute(copy, [str(scratch / "result/0.parquet")])

    shoal_answer = partial(_read_back, shoal_sorted_by or sorted_by)
    engines = (
        writer(SHOAL, "shoal.dataframe", partial(on_shoal, {"memory-limit": BUDGET}), shoal_answer),
        writer(SHOAL_IN_MEMORY, "shoal.dataframe", partial(on_shoal, {}), shoal_answer),
        writer("duckdb", "duckdb", on_duckdb, partial(_read_back, sorted_by)),
    )
    return Workload(
        f"spill/{name}",
        engines,
        datasets.LEDGER,
        speedup=Bounds(1),
        slowdown_over={SHOAL_IN_MEMORY: Bounds(target=2)},
        peak_megabytes=Bounds(PEAK_MEGABYTES),
    )


def _read_back(sorted_by: str | None, scratch: Path) -> object:
    return fingerprint.of_files(scratch / "result", sorted_by)


def _workloads(suffix: str, key: str, other_key: str) -> Iterator[Workload]:
    yield _workload(
        f"sort{suffix}",
        lambda read: read("entries").sort_values(key),
        f"SELECT * FROM entries ORDER BY {key}",
        sorted_by=key,
    )
    yield _workload(
        f"join{suffix}",
        lambda read: read("entries").merge(read("accounts"), left_on=key, right_on="account"),
        f"SELECT * FROM entries JOIN accounts ON {key} = account",
    )
    # Every column takes part, so that all 5 GiB are read.
    totals = {other_key: "max", "quantity": "sum", "price": "mean"}
    yield _workload(
        f"groupby{suffix}",
        lambda read: read("entries").groupby([key, "branch"]).agg(totals).reset_index(),
        f"SELECT {key}, branch, max({other_key}), CAST(sum(quantity) AS BIGINT), avg(price) "
        "FROM entries GROUP BY 1, 2",
        shoal_sorted_by=key,
        # With less, DuckDB runs out of memory on the groups that are not skewed.
        duckdb_budget=BUDGET if suffix else "2GiB",
    )


WORKLOADS = [*_workloads("", "key", "skewed_key"), *_workloads("-skewed", "skewed_key", "key")]
