"""Each kind where it fires and where it does not. That on the GIL depends on the load, so Rust tests it."""

import sys

import numpy as np
import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from shoal import _engine
from shoal.diagnostics import advice


@pytest.fixture
def given():
    """The advice of one kind since the test began, however little is at stake."""
    start = _engine.mark()
    return lambda kind: [own for own in advice(start, least_seconds=0) if own.kind == kind]


@pytest.fixture
def orders(write):
    return dd.read_csv(write("city,price\n" + "Oslo,3.5\nRome,2\n" * 100))


def numbers(count, npartitions):
    return dd.from_pandas(pd.DataFrame({"x": np.arange(count)}), npartitions=npartitions)


def test_one_scan_in_many_computations(orders, given):
    for statistic in ("min", "max", "sum"):
        line, _ = sys._getframe().f_lineno, getattr(orders.price, statistic)().compute()
    (found,) = given("repeated-scan")
    assert found.lines == [f"{__file__}:{line}"]
    assert "3 computations each ran “read_csv" in found.text and found.seconds > 0


def test_none_for_one_computation_or_persisted_rows(orders, given):
    shoal.compute(orders.price.min(), orders.price.max(), orders.price.sum())
    held = orders.persist()
    assert [held.price.sum().compute() for _ in range(4)] == [550] * 4
    assert not given("repeated-scan")


def test_csv_that_is_read_many_times(orders, given):
    for _ in range(5):
        orders.price.sum().compute()
    assert ["5 times" in found.text and "to_parquet" in found.text for found in given("csv")] == [True]


def test_none_for_parquet(orders, given, tmp_path):
    orders.to_parquet(tmp_path / "orders")
    for _ in range(5):
        dd.read_parquet(tmp_path / "orders").price.sum().compute()
    assert given("repeated-scan") and not given("csv")


@pytest.mark.parametrize(("npartitions", "fires"), [(1, True), (40, False)])
def test_partitions_too_large_for_the_budget(given, npartitions, fires):
    with shoal.config.set({"memory-limit": "8MiB"}, num_workers=2):
        numbers(500_000, npartitions).map_partitions(len, meta=(None, "int64")).compute()
    assert bool(given("large-partitions")) == fires


@pytest.mark.parametrize("fires", [True, False])
def test_skewed_partitions(given, fires):
    rows = numbers(8000, 8)
    rows[(rows.x % 100 == 0) | (fires & (rows.x < 1000))].map_partitions(len, meta=(None, "int64")).compute()
    assert bool(given("skew")) == fires


@pytest.mark.parametrize(("method", "fires"), [("casefold", True), ("lower", False)])
def test_a_slow_delegated_step(given, method, fires):
    words = dd.from_pandas(pd.Series(["Street"] * 100_000))
    getattr(words.str, method)().compute()
    assert [f"str.{method}" in found.text for found in given("delegated")] == [True] * fires


def test_little_costs_get_no_advice(orders):
    start = _engine.mark()
    for _ in range(5):
        orders.price.sum().compute()
    assert advice(start, least_seconds=0) and not advice(start, least_seconds=60)
