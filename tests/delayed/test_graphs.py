"""Graphs in Dask's format, and schedulers that the user brings."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from operator import add

import numpy as np
import pytest

import shoal
import shoal.array as da
import shoal.bag as db
from shoal.core import flatten, get_dependencies, quote
from shoal.optimization import cull

GRAPH = {
    "x": 1,
    ("y", 0): (add, "x", 10),
    "alias": ("y", 0),
    "nested": (sum, ["x", (add, "x", "alias"), 100]),
    "list": ["x", "text", ("x", 5)],
    "dict": (dict, {"name": "x"}),
    "quoted": quote(["x"]),
    "same": "same",
    "unused": (divmod, 1, 0),
}


@pytest.mark.parametrize("get", [shoal.get, shoal.core.get, shoal.threaded.get, shoal.multiprocessing.get])
def test_every_kind_of_computation(get):
    assert get(GRAPH, "nested") == 113
    keys = [["alias"], "list", "dict", "quoted", "same", []]
    assert get(GRAPH, keys) == ((11,), [1, "text", (1, 5)], {"name": "x"}, ["x"], "same", ())


def test_a_key_means_nothing_outside_its_graph():
    assert [shoal.get({"x": (abs, -n)}, "x") for n in (1, 2)] == [1, 2]


def test_a_long_chain():
    graph = {("n", n): (add, ("n", n - 1), 1) for n in range(1, 5000)} | {("n", 0): 0}
    assert shoal.get(graph, ("n", 4999)) == 4999


def test_bad_graphs():
    with pytest.raises(KeyError, match="'z' is not a key"):
        shoal.get(GRAPH, "z")
    with pytest.raises(RuntimeError, match="'a' -> 'b' -> 'a'"):
        shoal.get({"a": (abs, "b"), "b": (abs, "a"), "c": "a"}, "c")
    with pytest.raises(TypeError, match="not a list"):
        shoal.get([], "a")
    with pytest.raises(ZeroDivisionError):
        shoal.get(GRAPH, "unused")


def test_looking_into_graphs():
    assert get_dependencies(GRAPH, "nested") == {"x", "alias"}
    assert set(cull(GRAPH, ["alias"])[0]) == {"alias", ("y", 0), "x"}
    assert list(flatten([[1, [(2, 3)]], "ab"])) == [1, (2, 3), "ab"]
    assert [shoal.istask(GRAPH[key]) for key in ("nested", "alias")] == [True, False]


def test_a_get_function_names_a_scheduler():
    where = shoal.delayed(lambda: (os.getpid(), threading.get_ident()))()
    assert where.compute(scheduler=shoal.local.get_sync) == (os.getpid(), threading.get_ident())
    assert where.compute(scheduler=shoal.multiprocessing.get)[0] != os.getpid()


def test_any_function_can_be_a_scheduler():
    runs = []

    def counting(graph, keys):
        runs.append(keys)
        return shoal.get(graph, keys)

    with shoal.config.set(scheduler=counting):
        assert shoal.compute(db.range(4, 2).sum(), da.ones(3).sum()) == (6, 3)
    assert len(runs) == 1


def test_pools_of_threads():
    name = shoal.delayed(lambda: threading.current_thread().name)
    with ThreadPoolExecutor(1, "mine") as pool:
        assert name().compute(scheduler=pool) == "mine_0"
    with ThreadPool(1) as pool, shoal.config.set(pool=pool):
        assert name().compute() == pool.apply(name.__wrapped__)
        with pytest.raises(ZeroDivisionError):
            shoal.delayed(divmod)(1, 0).compute()


def test_a_pool_of_processes_gets_large_blocks():
    pids = (da.arange(200_000, chunks=100_000) + 1).persist().map_blocks(lambda x: x + os.getpid(), dtype=int)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        expected = np.arange(200_000) + 1 + pool.submit(os.getpid).result()
        np.testing.assert_array_equal(pids.compute(scheduler=pool), expected)
