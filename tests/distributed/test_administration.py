import os
import time
from operator import add

import pytest
from cluster_support import eventually, is_alive, pids

from shoal.distributed import Client, Environ, Event, MultiLock, get_worker


def test_graphs_may_hold_futures(client):
    graph = {"x": client.submit(abs, -1), "y": (add, "x", client.scatter(2))}
    assert client.get(graph, ["y", ["x"]]) == [3, [1]]
    assert client.get(graph, "y", sync=False).result() == 3


def test_every_worker_has_every_result(client):
    future = client.submit(abs, -7)
    future.result()
    assert client.has_what() == dict.fromkeys(client.nthreads(), (future.key,))
    assert client.who_has() == {future.key: tuple(client.nthreads())}


def test_events_and_metadata(client):
    client.submit(lambda: get_worker().log_event(["a", "b"], {"n": 1})).result()
    client.log_event("a", 2)
    assert [message for _, message in client.get_events("a")] == [{"n": 1}, 2]
    assert (list(client.get_events()), client.get_events("c")) == (["a", "b"], ())
    client.set_metadata(["run", "seed"], 5)
    assert (client.get_metadata("run"), client.get_metadata(["run", "x"], None)) == ({"seed": 5}, None)


def test_several_locks(client):
    with MultiLock(["a", "b"]):
        other = MultiLock(["c", "b", "d"])
        assert not other.acquire(timeout=0.02)
        assert other.acquire(num_locks=2)
        other.release()
    assert other.acquire(blocking=False) and other.locked()
    other.release()
    with pytest.raises(ValueError, match="not been acquired"):
        other.release()


def test_what_is_lacking_says_what_to_use(client):
    with pytest.raises(AttributeError, match="workers print to the output"):
        client.get_worker_logs()
    with pytest.raises(NotImplementedError, match="pass retries="):
        client.submit(abs, 1).retry()


def test_chosen_workers_end_and_results_stay():
    with Client(n_workers=3, threads_per_worker=1) as client:
        client.register_plugin(Environ({"COLOUR": "red"}))
        kept, before = client.submit(abs, -1, workers=0), client.cluster.workers
        kept.result()
        assert [each["name"] for each in client.retire_workers([0]).values()] == [0]
        eventually(lambda: pids(client) == {before[1]["pid"], before[2]["pid"]})
        assert client.restart_workers([1]) == {1: "OK"}
        assert len(pids(client)) == 2 and before[2]["pid"] in pids(client)
        assert not is_alive(before[0]["pid"]) and not is_alive(before[1]["pid"])
        assert kept.result() == 1
        assert set(client.run(os.getenv, "COLOUR").values()) == {"red"}


def test_a_cluster_adapts_and_keeps_its_actors():
    with Client(n_workers=0, threads_per_worker=1) as client:
        client.cluster.adapt(maximum=2, interval="20ms")
        waiting = client.map(lambda _: Event("go").wait(), range(4))
        eventually(lambda: len(pids(client)) == 2)
        actor = client.submit(list, actor=True, workers=min(client.cluster.workers), priority=1)
        Event("go").set()
        assert all(client.gather(waiting))
        eventually(lambda: len(pids(client)) == 1)
        time.sleep(0.1)
        assert actor.result().count(0).result() == 0
