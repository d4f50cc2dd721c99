import time

import pandas as pd
import pytest

import shoal
import shoal.array as da
import shoal.bag as db
import shoal.dataframe as dd
from shoal.graph_manipulation import bind, checkpoint, clone, wait_on

pytestmark = pytest.mark.usefixtures("shared_memory_scheduler")


def noting(log, word, seconds=0.0):
    def note(value=None, *others):
        time.sleep(seconds)
        log.append(word)
        return value

    return note


def collections(note):
    rows = pd.DataFrame({"x": range(4)})
    return [
        db.range(4, 2).map_partitions(note),
        da.arange(4, chunks=2).map_blocks(note, dtype=int),
        dd.from_pandas(rows, npartitions=2).map_partitions(note, meta=rows),
        shoal.delayed(note)(5),
    ]


def test_a_checkpoint_computes_every_piece():
    log = []
    assert checkpoint({"all": collections(noting(log, "piece"))}, split_every=2).compute() is None
    assert log == ["piece"] * 7
    assert checkpoint().compute() is None


def test_wait_on_holds_back_every_reader():
    log = []
    before = collections(noting(log, "before", 0.005))
    bag, array, frame, value, item, scalar = wait_on(*before, before[0].sum(), before[2].x.sum())
    after = noting(log, "after")
    readers = [
        bag.map_partitions(after),
        array.map_blocks(after, dtype=int).sum(),
        frame.map_partitions(after, meta=frame._meta).x.sum(),
        shoal.delayed(after)(value),
    ]
    assert shoal.compute(*readers, item, scalar + 1) == ([0, 1, 2, 3], 6, 6, 5, 6, 7)
    assert log == ["before"] * 7 + ["after"] * 7
    assert frame.divisions == before[2].divisions


def test_a_clone_shares_only_what_is_omitted():
    log = []
    root = shoal.delayed(noting(log, "root"))(1)
    top = shoal.delayed(noting(log, "top"))({"in": [root]})
    assert shoal.compute(top, clone(top), clone(top, omit=root)) == ({"in": [1]},) * 3
    assert sorted(log) == ["root"] * 2 + ["top"] * 3
    assert clone(top, seed=1).key == clone(top, seed=1).key != clone(top, seed=2).key


def test_bound_calls_start_after_their_parents():
    log = []
    parent = shoal.delayed(noting(log, "parent", 0.02))()
    child = shoal.delayed(noting(log, "child"))(shoal.delayed(noting(log, "leaf"))(3))
    assert bind(child, parent).compute() == 3
    assert log == ["parent", "leaf", "child"]


def test_only_delayed_calls_are_copied():
    for lazy in (db.range(2, 1), shoal.delayed(len)(db.range(2, 1))):
        with pytest.raises(NotImplementedError, match="only delayed calls"):
            clone(lazy)
