import datetime
import itertools
import json
import operator
import statistics
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import shoal
import shoal.bag as db
import shoal.dataframe as dd
from shoal.datasets import make_people

NUMBERS = [(n * 37) % 23 for n in range(40)]


@pytest.fixture(params=[1, 3, 40])
def bag(request, any_scheduler):
    """With an empty partition at each end."""
    empty = db.from_sequence([])
    return db.concat([empty, db.from_sequence(NUMBERS, npartitions=request.param), empty])


def test_steps(bag):
    pairs = bag.filter(lambda n: n % 2).remove(lambda n: n == 5).map(divmod, 4)
    wanted = [divmod(n, 4) for n in NUMBERS if n % 2 and n != 5]
    assert pairs.starmap(lambda a, b, c: a + b + c, c=1).compute() == [a + b + 1 for a, b in wanted]
    assert list(pairs.flatten()) == [*itertools.chain(*wanted)]
    assert [list(half) for half in pairs.unzip(2)] == [list(half) for half in zip(*wanted, strict=True)]
    assert pairs.pluck([1, 5], default=None).compute() == [(b, None) for _, b in wanted]
    assert bag.map(str).str.zfill(3).str.match("01*").compute() == [
        f"{n:03}" for n in NUMBERS if 10 <= n < 20
    ]


def test_lazy_arguments_and_other_bags(bag):
    total = sum(NUMBERS)
    assert bag.map(lambda n, total: n / total, total=bag.sum()).compute() == [n / total for n in NUMBERS]
    assert bag.map(lambda n, more: n + more[0], [shoal.delayed(2)]).compute() == [n + 2 for n in NUMBERS]
    assert db.map(lambda a, b, c: a + b * c, 1, bag, c=bag.map(abs)).compute() == [1 + n * n for n in NUMBERS]
    assert db.zip(bag, bag.map(str)).compute() == [(n, str(n)) for n in NUMBERS]
    assert bag.map_partitions(lambda items, k: (n * k for n in items), k=bag.max()).compute() == [
        n * 22 for n in NUMBERS
    ]
    assert shoal.delayed(len)(bag).compute() == 40


def test_reductions(bag):
    got = shoal.compute(
        bag.count(), bag.sum(split_every=2), bag.min(), bag.max(), bag.any(), bag.all(), bag.mean()
    )
    assert got == (40, sum(NUMBERS), 0, 22, True, False, sum(NUMBERS) / 40)
    assert float(bag.map(operator.add, 1e9).std(ddof=1)) == pytest.approx(statistics.stdev(NUMBERS))
    assert bag.frequencies(sort=True).compute() == Counter(NUMBERS).most_common()
    assert bag.distinct().compute() == list(dict.fromkeys(NUMBERS))
    assert bag.distinct(lambda n: n % 2).compute() == [0, 5]
    assert (
        bag.topk(5, key=lambda n: -n // 3).compute()
        == sorted(NUMBERS, key=lambda n: -n // 3, reverse=True)[:5]
    )
    assert bag.reduction(max, max, split_every=3).compute() == 22


def test_folds_never_share_their_initial_value(bag):
    def append(items, item):
        items.append(item)
        return items

    assert bag.fold(append, operator.add, initial=[]).compute() == NUMBERS
    by_rest = {rest: [n for n in NUMBERS if n % 3 == rest] for rest in range(3)}
    assert dict(bag.foldby(lambda n: n % 3, append, [], operator.add, [], split_every=2)) == by_rest
    assert dict(bag.foldby(lambda n: n % 3, max)) == {rest: max(items) for rest, items in by_rest.items()}
    assert dict(bag.groupby(lambda n: n % 3, npartitions=2)) == by_rest


def test_order_is_kept(bag):
    assert bag.accumulate(operator.add).compute() == list(itertools.accumulate(NUMBERS))
    assert bag.accumulate(operator.add, -1).compute() == list(itertools.accumulate(NUMBERS, initial=-1))
    for changed in (
        bag.repartition(2),
        bag.repartition(57),
        bag.repartition(partition_size=500),
        bag.persist(),
    ):
        assert changed.compute() == NUMBERS
    assert (bag.repartition(2).npartitions, bag.repartition(57).npartitions) == (2, 57)
    assert db.from_delayed(bag.to_delayed()).compute() == NUMBERS
    assert bag.take(30) == tuple(NUMBERS[:30])


def test_join_and_product(bag):
    others = [(5, "a"), (5, "b"), (99, "c")]
    wanted = [(other, n) for n in NUMBERS for other in others if other[0] == n]
    for other in (others, db.from_sequence(others), shoal.delayed(others)):
        assert bag.join(other, lambda n: n, 0).compute() == wanted
    assert sorted(bag.product(db.from_sequence("xy"))) == sorted(itertools.product(NUMBERS, "xy"))


def test_an_empty_bag():
    empty = db.from_sequence([1, 2]).filter(lambda n: n > 2)
    assert shoal.compute(empty.sum(), empty.count(), empty.fold(max, initial=7), empty.frequencies()) == (
        0,
        0,
        7,
        [],
    )
    with pytest.raises(ValueError, match="empty"):
        empty.max().compute()
    with pytest.warns(UserWarning, match="Insufficient"):
        assert empty.take(1) == ()


def test_shared_steps_run_once_and_take_runs_no_more_than_it_must(shared_memory_scheduler):
    seen = []
    noted = db.range(100, npartitions=4).map(lambda n: seen.append(n) or n)
    assert shoal.compute(noted.sum(), noted.map(operator.sub, noted.min()).max()) == (4950, 99)
    assert sorted(seen) == list(range(100))
    seen.clear()
    assert (noted.take(3), seen) == ((0, 1, 2), [0, 1, 2])
    assert db.from_sequence([0]).map(itertools.count).flatten().take(2) == (0, 1)


def test_stop_iteration_is_an_error():
    def stop(*_):
        raise StopIteration

    bag = db.from_sequence([1, 2, 3], npartitions=1)
    for lazy in (
        bag.map(stop),
        bag.filter(stop),
        bag.fold(stop),
        bag.foldby(stop, max),
        bag.groupby(stop),
        db.map(stop, bag, bag),
        bag.accumulate(stop),
    ):
        with pytest.raises((RuntimeError, StopIteration)):
            lazy.compute()


def test_bags_that_do_not_line_up_are_refused():
    bag = db.range(10, npartitions=2)
    with pytest.raises(ValueError, match="same number of partitions"):
        db.zip(bag, bag.repartition(3))
    with pytest.raises(ValueError, match="partitioned alike"):
        db.zip(bag, bag.filter(None)).compute()


def test_groups_meet_across_types_and_survive_spilling():
    keys = [
        1,
        1.0,
        True,
        "1",
        None,
        (1, "a"),
        (1.0, "a"),
        frozenset("ab"),
        pd.Timestamp(0),
        pd.Timestamp(0).to_pydatetime(),
    ]
    items = [(key, "x" * 1000) for key in keys] * 100
    with shoal.config.set({"memory-limit": "100kB"}, scheduler="processes"):
        groups = (
            db.from_sequence(items, npartitions=7)
            .groupby(0)
            .starmap(lambda key, group: (key, len(group)))
            .compute()
        )
    assert len(groups) == 6 and dict(groups) == Counter(key for key, _ in items)


def test_random_draws():
    bag = db.range(1000, npartitions=7)
    sample = bag.random_sample(0.3, 5).compute()
    assert sample == bag.random_sample(0.3, 5).compute() and 200 < len(sample) < 400
    assert len(set(db.random.sample(bag, 900, split_every=2))) == 900
    assert 400 < statistics.mean(db.random.choices(bag, 2000)) < 600
    with pytest.raises(ValueError, match="from a bag of 1000"):
        db.random.sample(bag, 1001).compute()


def test_to_dataframe_and_back():
    records = [{"n": n, "text": f"t{n}" if n > 2 else None, "x": n if n < 5 else n / 2} for n in range(8)]
    frame = db.from_sequence(records, npartitions=4).to_dataframe()
    pd.testing.assert_frame_equal(frame.compute(), pd.DataFrame(records))
    typed = db.from_sequence([(1, "a")]).to_dataframe(meta={"n": "float32", "text": "str"})
    assert typed.compute().dtypes.to_dict() == {"n": "float32", "text": "str"}
    rows = dd.from_pandas(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), npartitions=2)
    assert rows.to_bag(index=True).compute() == [(0, 1, "x"), (1, 2, "y")]
    assert rows.to_bag(format="dict").compute() == [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]
    assert rows.a.to_bag().compute() == [1, 2]


def test_people_follow_their_seed():
    people = make_people(3, 5, seed=1)
    assert people.compute() == make_people(3, 5, seed=1).compute()
    assert (people.npartitions, people.pluck("address").pluck("city").count().compute()) == (3, 15)


def test_a_partition_may_become_one_value_or_a_frame(any_scheduler):
    numbers = db.range(6, 2)
    assert numbers.map_partitions(sum).compute() == [3, 12]
    assert numbers.map_partitions(len).sum().compute() == 6
    assert numbers.map_partitions(repr).compute() == ["[0, 1, 2]", "[3, 4, 5]"]
    assert numbers.map_partitions(tuple).compute() == list(range(6))
    frames = numbers.map_partitions(lambda items: pd.DataFrame({"n": items}))
    assert dd.from_delayed(frames.to_delayed()).n.compute().tolist() == list(range(6))
    sums = numbers.map_partitions(lambda items, frame: len(items) + frame.n.sum(), frames)
    assert sums.compute() == [6, 15]
    assert numbers.map_partitions(lambda _: iter(range(40))).map_partitions(len).compute() == [40, 40]


def test_a_partitions_function_runs_once_for_all_its_readers(shared_memory_scheduler):
    calls = []
    doubled = db.range(40, 1).map_partitions(lambda items: calls.append(1) or (2 * n for n in items))
    assert shoal.compute(doubled.count(), doubled.to_delayed()) == (40, [list(range(0, 80, 2))])
    assert calls == [1]


def test_equal_times_meet_in_one_group():
    days = [pd.Timestamp("2020-01-02"), np.datetime64("2020-01-02", "ns"), np.datetime64("2020-01-02", "s")]
    spans = [datetime.timedelta(seconds=5), pd.Timedelta(5, "s"), np.timedelta64(5, "s")]
    keys = [*days, *spans, pd.NaT]
    groups = db.from_sequence(keys).groupby(lambda key: key, max_branch=4)
    assert sorted(len(items) for _, items in groups) == sorted(Counter(keys).values())


def test_the_variance_of_complex_numbers_is_real():
    numbers = [1j, 2 + 3j, -1, 4j]
    assert db.from_sequence(numbers, npartitions=2).var().compute() == pytest.approx(np.var(numbers))


@pytest.mark.parametrize("npartitions", [1, 3])
def test_meta_takes_the_values_as_they_are(write, npartitions):
    rows = [
        {"id": 2**53 + 1, "any": 1, "kind": "b", "zip": 501},
        {"kind": "a"},
        {"id": 2, "any": 2.5, "zip": 7},
    ]
    meta = {"id": "Int64", "any": object, "kind": "category", "zip": str}
    from_text = db.read_text(write("\n".join(map(json.dumps, rows)))).map(json.loads)
    for bag in (db.from_sequence(rows, npartitions=npartitions), from_text):
        frame = bag.to_dataframe(meta=meta).compute()
        assert {label: repr(column.dropna().tolist()) for label, column in frame.items()} == {
            "id": f"[{2**53 + 1}, 2]",
            "any": "[1, 2.5]",
            "kind": "['b', 'a']",
            "zip": "['501', '7']",
        }


def test_later_records_may_lack_keys_but_new_keys_must_be_named():
    rows = [{"a": 1, "b": "x"}, {"a": 2}, {"b": "y"}]
    pd.testing.assert_frame_equal(db.from_sequence(rows).to_dataframe().compute(), pd.DataFrame(rows))
    late = db.from_sequence(rows[1:])
    with pytest.raises(ValueError, match=r"columns=\['a', 'b'\]"):
        late.to_dataframe().compute()
    pd.testing.assert_frame_equal(late.to_dataframe(columns=["a", "b"]).compute(), pd.DataFrame(rows[1:]))
