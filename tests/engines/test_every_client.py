"""The same futures on a local cluster, Ray and Dask."""

import operator
import os
import time

import numpy as np
import pandas as pd
import pytest
from real_engines import eventually

import shoal
import shoal.bag as db
import shoal.dataframe as dd
from checks import assert_same
from shoal.diagnostics import task_events
from shoal.distributed import CancelledError, as_completed, fire_and_forget, get_worker, wait


@pytest.fixture
def client(any_client):
    return any_client


def test_futures_stand_for_their_results(client):
    squares = client.map(pow, range(20), [2] * 20)
    nested = client.submit(lambda parts: sum(parts["all"]), {"all": squares})
    assert nested.result() == sum(number**2 for number in range(20))
    assert sorted(future.result() for future in as_completed(squares)) == client.gather(squares)
    assert wait(squares).done == set(squares)
    assert list(client.get_executor().map(abs, [-1, -2])) == [1, 2]


def test_equal_calls_share_a_task_unless_they_are_impure(client):
    first = client.submit(os.urandom, 8)
    assert client.submit(os.urandom, 8).result() == first.result()
    assert client.submit(os.urandom, 8, pure=False).result() != first.result()


def test_large_values_pass_between_tasks(client):
    ones = client.submit(np.ones, 1_000_000)
    result = client.submit(operator.add, ones, np.arange(1_000_000)).result()
    result -= 1
    assert (result == np.arange(1_000_000)).all()


def test_a_scattered_model_scores_batches_partitions_and_bags(client):
    class Model:
        weights = np.arange(100_000.0)

    model, rows = client.scatter(Model(), broadcast=True), pd.DataFrame({"place": range(0, 900, 3)})
    assert client.gather(client.map(lambda at, model: model.weights[at], [3, 4], model=model)) == [3, 4]
    want = rows.assign(score=rows.place * 1.0)
    scored = dd.from_pandas(rows, npartitions=3).map_partitions(
        lambda part, model: part.assign(score=model.weights[part.place]), model, meta=want[:0]
    )
    assert_same(scored.compute(), want)
    assert db.from_sequence([5, 6]).map(lambda at, model: model.weights[at], model).compute() == [5, 6]
    assert model.result().weights[7] == 7


def test_errors_are_retried_and_reach_those_that_wait(client, tmp_path):
    def parse(text):
        if not (tried := tmp_path / text).exists():
            tried.touch()
            raise OSError("try again")
        return int(text)

    futures = client.map(parse, ["1", "x", "3"], retries=1)
    wait(futures)
    assert [future.status for future in futures] == ["finished", "error", "finished"]
    with pytest.raises(ValueError, match="'x'"):
        client.submit(sum, futures).result()
    assert client.gather(futures, errors="skip") == [1, 3]
    assert db.from_sequence(["4"]).map(parse).compute(retries=1) == [4]


def test_cancelling_ends_a_task_and_those_that_wait(client, tmp_path):
    def linger():
        while not (tmp_path / "go").exists():
            time.sleep(0.01)

    slow = client.submit(linger)
    after = client.submit(str, slow)
    with pytest.raises(TimeoutError):
        after.result(timeout=0.1)
    slow.cancel()
    (tmp_path / "go").touch()
    with pytest.raises(CancelledError):
        after.result()
    assert client.submit(abs, -1).result() == 1


def test_a_quick_result_does_not_wait_behind_slow_tasks(client, tmp_path):
    def linger():
        while not (tmp_path / "go").exists():
            time.sleep(0.01)

    address = next(iter(client.scheduler_info()["workers"]))
    quick = client.submit(lambda: (tmp_path / "begun").touch() or time.sleep(0.3), workers=address)
    eventually((tmp_path / "begun").exists)
    slow = client.submit(linger, workers=address)
    assert quick.result(timeout=30) is None
    (tmp_path / "go").touch()
    wait(slow)


def test_a_forgotten_task_still_runs(client, tmp_path):
    fire_and_forget(client.submit((tmp_path / "done").touch))
    eventually((tmp_path / "done").exists)


def test_tasks_go_where_they_are_wished(client):
    def where():
        return get_worker().address

    addresses = list(client.scheduler_info()["workers"])
    assert client.run(where) == {address: address for address in addresses}
    assert client.nthreads() == dict.fromkeys(addresses, 1)
    for address in addresses:
        assert client.submit(where, workers=address, pure=False).result() == address
        assert shoal.delayed(where)().compute(workers=address) == address
        with shoal.annotate(workers=address):
            annotated = shoal.delayed(where)()
        assert annotated.compute() == address
    assert client.submit(where, workers=addresses, resources={"licence": 1}).result() in addresses
    with pytest.raises(ValueError, match="no worker has"):
        client.submit(where, resources={"licence": 2})


def test_collections_give_futures(client):
    rows = pd.DataFrame({"n": range(100_000)})
    doubled = client.compute(dd.from_pandas(rows, npartitions=4) * 2)
    assert client.submit(lambda frame: frame.n.sum(), doubled).result() == 2 * rows.n.sum()
    kept = shoal.delayed(np.arange)(100_000).persist()
    wait(kept)
    assert client.compute(kept.sum()).result() == kept.sum().compute() == rows.n.sum()


def test_the_event_log_has_the_tasks_of_every_worker(client):
    def doze(number):
        time.sleep(0.05)

    start = time.time()
    shoal.compute([shoal.delayed(doze)(number) for number in range(8)])
    wait(client.map(doze, range(2)))
    eventually(lambda: sum(event.name == "doze" for event in task_events(start)) == 10)
    events = [event for event in task_events(start) if event.name == "doze"]
    assert len({event.worker for event in events} - {0}) == 2
