"""Seeded Parquet tables for the workloads that move rows, made a row group at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.generators import CITIES, ROW_GROUP_ROWS, SEED

STORES = 100
SALES_PER_CUSTOMER = 4
ENTRIES_PER_ACCOUNT = 2
BRANCHES = 1_000
# A prime above any number of rows, so that multiplying by it permutes their numbers.
SCATTER = 2_654_435_761
START = np.datetime64("2020-01-01", "us")


def write_sales(folder: Path, rows: int) -> None:
    """`sales`, with keys of few and of many values as integers and as text, and their `customers`."""
    customers = rows // SALES_PER_CUSTOMER

    def sales(random: np.random.Generator, numbers: np.ndarray) -> pa.Table:
        size = len(numbers)
        store = random.integers(0, STORES, size)
        # Each customer occurs equally often, so the number of groups is exact.
        customer = shuffled[numbers] % customers
        return pa.table(
            {
                "store_id": store,
                "store": _names("store-", store, 3),
                "customer_id": customer,
                "customer": _names("customer-", customer, 7),
                "quantity": random.integers(1, 50, size),
                "price": _prices(random, size),
                "score": random.random(size),
            }
        )

    def people(random: np.random.Generator, numbers: np.ndarray) -> pa.Table:
        size = len(numbers)
        city = pa.array(CITIES).take(random.integers(0, len(CITIES), size))
        return pa.table(
            {"customer_id": numbers * SCATTER % customers, "city": city, "balance": _prices(random, size)}
        )

    shuffled = np.random.default_rng(SEED).permutation(rows)
    _write(folder / "sales.parquet", rows, sales)
    _write(folder / "customers.parquet", customers, people)


def write_ticks(file: BinaryIO, rows: int) -> None:
    """About a tick a second, at distinct and uneven times, which pandas' metadata names as the index."""

    def ticks(random: np.random.Generator, numbers: np.ndarray) -> pa.Table:
        size = len(numbers)
        time = START + numbers * 1_000_000 + random.integers(0, 1_000, size) * 1_000
        table = pa.table(
            {"time": time, "price": _prices(random, size), "volume": random.integers(1, 50, size)}
        )
        return pa.Table.from_pandas(table.to_pandas().set_index("time"))

    _write(file, rows, ticks)


def write_ledger(folder: Path, rows: int) -> None:
    """`entries`, of 64 bytes a row in memory, and half as many `accounts`, of 40 bytes.

    An entry has two keys into the accounts: `key` is uniform, and `skewed_key` has one value in half the
    rows. Either key determines `branch`, so grouping by that text as well splits no group.
    """
    accounts = rows // ENTRIES_PER_ACCOUNT
    # 24 characters, and 8 bytes of offset.
    branches = _names("regional-branch-", np.arange(BRANCHES), 8)

    def entries(random: np.random.Generator, numbers: np.ndarray) -> pa.Table:
        size = len(numbers)
        key = random.integers(0, accounts, size)
        skewed_key = np.where(key % 2, accounts // 2, key)
        return pa.table(
            {
                "key": key,
                "skewed_key": skewed_key,
                "branch": branches.take(skewed_key % BRANCHES),
                "quantity": random.integers(1, 50, size),
                "price": _prices(random, size),
            }
        )

    def holders(random: np.random.Generator, numbers: np.ndarray) -> pa.Table:
        size = len(numbers)
        return pa.table(
            {
                "account": numbers * SCATTER % accounts,
                "opened": START + random.integers(0, 5 * 365, size).astype("timedelta64[D]"),
                "tier": random.integers(0, 10, size),
                "balance": _prices(random, size),
                "rate": random.integers(1, 200, size) / 1_000,
            }
        )

    _write(folder / "entries.parquet", rows, entries)
    _write(folder / "accounts.parquet", accounts, holders)


def _write(
    target: Path | BinaryIO, rows: int, make: Callable[[np.random.Generator, np.ndarray], pa.Table]
) -> None:
    # Seeded by the length too, so that two tables of a folder do not draw the same numbers.
    random = np.random.default_rng([SEED, rows])
    with pq.ParquetWriter(target, make(random, np.arange(1)).schema) as writer:
        for start in range(0, rows, ROW_GROUP_ROWS):
            writer.write_table(make(random, np.arange(start, min(start + ROW_GROUP_ROWS, rows))))


def _names(prefix: str, numbers: np.ndarray, digits: int) -> pa.Array:
    return pc.binary_join_element_wise(
        prefix, pc.ascii_lpad(pa.array(numbers).cast("string"), digits, "0"), ""
    )


def _prices(random: np.random.Generator, size: int) -> np.ndarray:
    return random.integers(50, 50_000, size) / 100
