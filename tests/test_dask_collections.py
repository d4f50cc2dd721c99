"""Dask's own collections, and others that follow its protocol, on Shoal's schedulers."""

import operator

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import shoal
import shoal.array as sa
from shoal.base import DaskMethodsMixin
from shoal.distributed import Client

ROWS = pd.DataFrame({"key": [3, 1, 2, 1, 3, 3], "x": [1.0, 2, 3, 4, 5, 6]})
VALUES = np.arange(24.0).reshape(4, 6)


@pytest.fixture(scope="module")
def client():
    with Client(n_workers=1, threads_per_worker=2, set_as_default=False) as client:
        yield client


def collections():
    array, frame = da.from_array(VALUES, chunks=2), dd.from_pandas(ROWS, npartitions=3)
    return {
        "array": (array + array.mean(axis=0))[1:].T,
        "frame": frame[frame.x > 1].set_index("x").key.cumsum(),
        "scalar": frame.groupby("key").x.sum().max(),
        "bag": db.range(10, 3).map(lambda n: n * 2).filter(bool),
        "delayed": dask.delayed(sum)([dask.delayed(1) + 1, 5]),
        "xarray": xr.DataArray(array).sum("dim_0"),
    }


def check(results):
    np.testing.assert_array_equal(results["array"], (VALUES + VALUES.mean(axis=0))[1:].T)
    pd.testing.assert_series_equal(results["frame"], ROWS[ROWS.x > 1].set_index("x").key.cumsum())
    assert (results["scalar"], results["bag"], results["delayed"]) == (12, list(range(2, 20, 2)), 7)
    assert results["xarray"].data.tolist() == VALUES.sum(axis=0).tolist()


@pytest.mark.parametrize("get", [shoal.get, shoal.local.get_sync, shoal.threaded.get, "client"], ids=str)
def test_dask_runs_on_shoal(get, client):
    with dask.config.set(scheduler=client if get == "client" else get):
        check({name: lazy.compute() for name, lazy in collections().items()})
        check({name: lazy.persist().compute() for name, lazy in collections().items()})


@pytest.mark.parametrize("optimize", [True, False])
def test_compute_and_persist_take_dasks_collections(optimize):
    check(*shoal.compute(collections(), optimize_graph=optimize))
    (kept,) = shoal.persist(collections(), optimize_graph=optimize)
    assert [type(each) for each in kept.values()] == [type(each) for each in collections().values()]
    check({name: lazy.compute(scheduler="sync") for name, lazy in kept.items()})


def test_they_can_be_arguments_and_go_to_a_client(client):
    check(shoal.delayed(dict)(collections()).compute())
    check(client.compute(collections()).result())
    assert client.compute(da.ones(4, chunks=2).sum()).result() == 4


def test_shared_work_runs_once():
    calls = []
    block = da.ones(4, chunks=4).map_blocks(lambda x: calls.append("block") or x, meta=np.ones(0))
    call = dask.delayed(lambda: calls.append("call") or 1)()
    ours = [shoal.delayed(operator.add)(call, n) for n in (1, 2)]
    assert shoal.compute((block + 1).sum(), (block + 2).sum(), call, *ours) == (8, 12, 1, 2, 3)
    assert sorted(calls) == ["block", "call"]


def test_dasks_annotations_reach_a_client(client, tmp_path):
    def second_time():
        if not (mark := tmp_path / "tried").exists():
            mark.touch()
            raise OSError
        return "done"

    with dask.annotate(retries=1):
        lazy = dask.delayed(second_time)()
    assert lazy.compute(scheduler=client.get) == "done"
    (tmp_path / "tried").unlink()
    assert shoal.compute(lazy, scheduler=client) == ("done",)


def test_xarray_is_lazy_only_while_it_holds_lazy_arrays():
    mixed = xr.Dataset({"ours": ("x", sa.ones(3)), "theirs": ("x", da.ones(3))})
    assert shoal.is_dask_collection(mixed)
    (computed,) = shoal.compute(mixed, traverse=False)
    assert [type(each.data) for each in computed.values()] == [np.ndarray] * 2
    assert not shoal.is_dask_collection(computed)


class Pair(DaskMethodsMixin):
    def __init__(self, graph):
        self.graph = graph

    def __dask_graph__(self):
        return self.graph

    def __dask_keys__(self):
        return [("pair", 0), ("pair", 1)]

    def __dask_postcompute__(self):
        return tuple, ()

    def __dask_postpersist__(self):
        return Pair, ()


def test_any_class_can_follow_the_protocol():
    pair = Pair({"two": 2, ("pair", 0): (operator.neg, "two"), ("pair", 1): "two"})
    assert pair.compute() == (-2, 2)
    assert pair.persist().graph == {("pair", 0): -2, ("pair", 1): 2}
    assert shoal.compute(Pair) == (Pair,)
