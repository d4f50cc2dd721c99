"""Bags' names, pickles and graphs."""

import copy
import pickle
from operator import add, neg

import pandas as pd
import pytest

import shoal
import shoal.bag as db
import shoal.dataframe as dd
from shoal.delayed import Delayed

NUMBERS = db.from_sequence(iter(range(12)), npartitions=3)
PAIRS = NUMBERS.map(divmod, 5)
WAYS = {
    "steps": lambda: PAIRS.filter(all).starmap(add).remove(None).map(str).str.zfill(2).flatten(),
    "pluck": lambda: PAIRS.pluck([1, 7], None),
    "lazy arguments": lambda: NUMBERS.map(add, NUMBERS.sum()).map(add, NUMBERS),
    "partitions": lambda: NUMBERS.map_partitions(tuple).map_partitions(len).repartition(7).repartition(2),
    "several": lambda: db.concat(iter([db.zip(NUMBERS, PAIRS), NUMBERS.product(db.range(2, 1))])),
    "join": lambda: NUMBERS.join(iter([1, 2]), abs).take(1, compute=False),
    "groups": lambda: PAIRS.groupby(0).topk(2),
    "foldby": lambda: PAIRS.foldby(1, add).frequencies().distinct(1),
    "sample": lambda: NUMBERS.random_sample(0.5, 1).accumulate(add),
    "fold": lambda: NUMBERS.fold(add).apply(neg),
    "std": lambda: NUMBERS.std(),
    "reduction": lambda: NUMBERS.reduction(max, min),
    "persisted": lambda: NUMBERS.map(neg).persist(),
    "delayed": lambda: db.from_delayed(iter([shoal.delayed(range, pure=True)(3)])),
    "text": lambda: db.read_text(__file__, blocksize=1000).count(),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_pickle_has_the_same_name_and_result(way):
    lazy = WAYS[way]()
    assert lazy.name == WAYS[way]().name
    for twin in (pickle.loads(pickle.dumps(lazy)), copy.deepcopy(lazy)):
        assert (twin.name, twin.compute()) == (lazy.name, lazy.compute())


def test_what_differs_has_another_name():
    others = [NUMBERS.map(add, 1), NUMBERS.map(add, 2), *(NUMBERS.random_sample(0.5) for _ in range(2))]
    assert len({shoal.tokenize(bag) for bag in [*others, *(way() for way in WAYS.values())]}) == 4 + len(WAYS)
    assert pickle.loads(pickle.dumps(others[-1])).compute() == others[-1].compute()


def test_a_bag_from_a_frame_says_how_to_pickle_it():
    bag = dd.from_pandas(pd.Series([1, 2]), npartitions=2).to_bag().map(neg)
    with pytest.raises(TypeError, match="persist"):
        pickle.dumps(bag)
    assert pickle.loads(pickle.dumps(bag.persist())).compute() == [-1, -2]


def test_graphs_in_and_out():
    assert shoal.get(NUMBERS.dask, NUMBERS.__dask_keys__())[1] == [4, 5, 6, 7]
    graph = NUMBERS.dask | {("ends", n): (iter, [(max, (NUMBERS.name, n))]) for n in range(3)}
    assert db.Bag(graph, "ends", 3).compute() == [3, 7, 11]
    one = shoal.delayed(abs)(-1)
    assert (Delayed("two", (one + 5).dask | {"two": (add, one.key, 1)}) + 1).compute() == 3


def test_an_item_that_is_an_iterator_can_be_read_twice():
    bag = db.range(4, 2).map(lambda n: iter(range(n)))
    assert shoal.compute(bag.flatten().sum(), bag.flatten().count()) == (4, 6)
    kept = bag.persist()
    assert kept.compute() == kept.compute() == bag.compute() == [[], [0], [0, 1], [0, 1, 2]]


def test_paths_in_several_folders_are_written_together(tmp_path):
    paths = [str(tmp_path / name) for name in ("a/z.txt", "b/y.txt", "a/x.txt")]
    with pytest.raises(TypeError, match="writes text"):
        db.from_sequence(["0", 1, "2"]).to_textfiles(paths)
    assert not list(tmp_path.rglob("*.txt"))
    assert db.from_sequence("012").to_textfiles(paths) == paths
    assert db.read_text(paths).compute() == ["0", "1", "2"]
