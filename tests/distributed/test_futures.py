import asyncio
import concurrent.futures
import dataclasses
import operator
import os
import sys
import threading
import time
import traceback

import numpy as np
import pandas as pd
import pytest
from cluster_support import eventually

from shoal.distributed import CancelledError, Client, Event, as_completed, fire_and_forget, get_worker, wait


def inc(x):
    return x + 1


def held(gate, value=None):
    gate.wait()
    return value


def test_futures_stand_for_their_results_in_any_container(client):
    @dataclasses.dataclass
    class Pair:
        left: object

    one = client.submit(inc, 0)
    nested = client.submit(
        lambda *args, **kwargs: (args, kwargs["k"].left), [one, {"a": (one,)}], {one}, k=Pair(one)
    )
    assert nested.result() == (([1, {"a": (1,)}], {1}), 1)
    assert client.gather({"x": [one, 5], "y": one}) == {"x": [1, 5], "y": 1}
    assert client.gather(client.map(operator.add, range(500), iter(range(600)))) == list(range(0, 1000, 2))
    assert client.map(inc, []) == []


def test_equal_pure_calls_share_a_task_only_while_a_future_lives(client):
    first = client.submit(os.urandom, 8)
    value = first.result()
    assert client.submit(os.urandom, 8).result() == value
    assert client.submit(os.urandom, 8, pure=False).result() != value
    del first
    assert client.submit(os.urandom, 8).result() != value
    named = client.submit(inc, 1, key="one")
    assert (named.key, client.submit(inc, 7, key="one").result()) == ("one", 2)


def test_a_changed_argument_or_global_is_a_new_task(client):
    array, scale = np.zeros(100_000), [1]
    total = lambda values: values.sum() * scale[0]  # noqa: E731
    futures = [client.submit(total, array)]
    array += 1
    futures.append(client.submit(total, array))
    scale[0] = 2
    futures.append(client.submit(total, array))
    assert client.gather(futures) == [0, 100_000, 200_000]


@pytest.mark.parametrize("length", [10, 100_000, 2_000_000])
def test_each_task_may_change_its_own_argument(client, length):
    def bump(values, _):
        values += 1
        return values

    zeros = np.zeros(length)
    for result in client.gather(client.map(bump, [zeros] * 6, range(6))):
        assert (result == 1).all()
        result += 1


def test_a_large_argument_is_stored_once(client):
    gate, array = Event(), np.arange(1_000_000)
    futures = [client.submit(lambda values, at: held(gate, values[at]), array, at) for at in range(20)]
    assert array.nbytes <= client.scheduler_info()["bytes"] < 2 * array.nbytes
    gate.set()
    assert client.gather(futures) == list(range(20))


def test_large_values_of_many_kinds_cross_whole(client):
    frame = pd.DataFrame({"n": range(300_000), "text": [f"row {n}" for n in range(300_000)]})
    values = [
        frame,
        b"x" * 5_000_000,
        list(range(100_000)),
        np.ones((700, 900), order="F")[::2],
        np.ones((700, 900)).T,
    ]
    copies = client.gather(client.map(lambda value: value, values))
    pd.testing.assert_frame_equal(copies[0], frame)
    assert copies[1:3] == values[1:3]
    assert all(np.array_equal(copy, value) for copy, value in zip(copies[3:], values[3:], strict=True))


def test_a_result_is_freed_with_its_last_future(client):
    big = client.submit(np.ones, 1_000_000)
    total = client.submit(np.sum, big)
    assert total.result() == 1_000_000
    assert client.scheduler_info()["bytes"] > 8_000_000
    del big
    eventually(lambda: client.scheduler_info()["bytes"] < 100_000)


def test_scatter_keeps_the_containers_shape(client):
    assert client.gather(client.scatter([1, "a"])) == [1, "a"]
    by_name = client.scatter({"x": np.arange(50_000)}, broadcast=True)
    assert (by_name["x"].key, by_name["x"].status) == ("x", "finished")
    assert client.submit(len, by_name["x"]).result() == 50_000


def test_an_exception_keeps_its_type_place_and_cause(client):
    class Odd(Exception):
        def __init__(self, code, *, detail):
            super().__init__(f"{code}: {detail}")
            self.code = code

    def fail():
        try:
            {}["key"]
        except KeyError as error:
            raise Odd(7, detail="no key") from error

    future = client.submit(fail)
    with pytest.raises(Odd, match="7: no key") as caught:
        client.submit(inc, future).result()
    assert (caught.value.code, type(caught.value.__cause__), future.status) == (7, KeyError, "error")
    assert 'raise Odd(7, detail="no key")' in "".join(traceback.format_tb(future.traceback()))


def test_what_cannot_be_pickled_is_named(client):
    def raise_lock():
        raise ValueError("held", threading.Lock())

    with pytest.raises(TypeError, match="argument 2 of max, of type lock"):
        client.submit(max, 1, threading.Lock())
    with pytest.raises(TypeError, match=r"the result of \w*lock"):
        client.submit(threading.Lock).result()
    with pytest.raises(RuntimeError, match=r"cannot be pickled: ValueError.*held"):
        client.submit(raise_lock).result()


def test_gather_raises_at_the_first_failure_or_skips_it(client):
    gate = Event()
    futures = [client.submit(held, gate, 5), client.submit(operator.truediv, 1, 0)]
    with pytest.raises(ZeroDivisionError):
        client.gather(futures)
    gate.set()
    assert client.gather(futures, errors="skip") == [5]


def test_retries(client, tmp_path):
    def third_time(path):
        with open(path, "a") as file:
            file.write("x")
        return 1 / (path.read_text() == "xxx")

    assert client.submit(third_time, tmp_path / "a", retries=2).result() == 1
    assert isinstance(client.submit(third_time, tmp_path / "b", retries=1).exception(), ZeroDivisionError)


def test_priority_goes_first(client):
    gate = Event()
    blockers = [client.submit(held, gate, n, workers=0) for n in range(1)]
    futures = [
        client.submit(time.monotonic_ns, pure=False, priority=rank, workers=0) for rank in (0, 5, -1, 9)
    ]
    gate.set()
    assert np.argsort(client.gather(futures)).tolist() == [3, 1, 0, 2]
    wait(blockers)


def test_workers_and_resources_are_honoured_or_refused(client):
    for address, worker in client.scheduler_info()["workers"].items():
        for name in (address, worker["name"]):
            assert client.submit(lambda: get_worker().address, workers=name, pure=False).result() == address
    assert client.submit(inc, 1, workers="nobody", allow_other_workers=True).result() == 2
    assert client.submit(inc, 2, resources={"gpu": 1}).result() == 3
    with pytest.raises(ValueError, match="no worker is called"):
        client.submit(inc, 1, workers="nobody")
    with pytest.raises(ValueError, match="resource 'gpu'"):
        client.submit(inc, 1, resources={"gpu": 2})


def test_cancel_frees_the_threads_of_running_tasks(client, tmp_path):
    def spin(path):
        try:
            path.touch()
            while True:
                pass
        finally:
            path.unlink()

    def sleep(path):
        path.touch()
        time.sleep(600)

    futures = [client.submit(spin, tmp_path / "spins"), client.submit(sleep, tmp_path / "sleeps")]
    after = client.submit(inc, futures[0])
    eventually(lambda: len(os.listdir(tmp_path)) == 2)
    client.cancel(futures)
    assert [future.status for future in (*futures, after)] == ["cancelled"] * 3
    assert client.gather([client.submit(inc, n, workers=n) for n in range(2)]) == [1, 2]
    eventually(lambda: os.listdir(tmp_path) == ["sleeps"])
    with pytest.raises(CancelledError):
        after.result()


def test_cancel_lets_an_import_finish(client, tmp_path):
    def load(folder):
        sys.path.insert(0, str(folder))
        __import__("slow_to_import")
        while True:
            pass

    (tmp_path / "slow_to_import.py").write_text(
        "import pathlib, time\n"
        "here = pathlib.Path(__file__).parent\n"
        "(here / 'started').touch()\n"
        "while not (here / 'cancelled').exists(): time.sleep(0.01)\n"
        "for _ in range(20): time.sleep(0.01)\n"
        "(here / 'finished').touch()\n"
    )
    future = client.submit(load, tmp_path)
    eventually((tmp_path / "started").exists)
    future.cancel()
    (tmp_path / "cancelled").touch()
    eventually((tmp_path / "finished").exists)


def test_waiting(client):
    gate = Event()
    slow, quick = client.submit(held, gate, "slow"), client.submit(str, "quick")
    assert wait([slow, quick], return_when="FIRST_COMPLETED") == ({quick}, {slow})
    for attempt in (
        lambda: wait(slow, timeout="50ms"),
        lambda: slow.result(0.05),
        lambda: list(as_completed([slow], timeout=0.05)),
    ):
        with pytest.raises(TimeoutError):
            attempt()
    seen, order = [], as_completed([slow, quick], with_results=True)
    for _, result in order:
        seen.append(result)
        if result == "quick":
            gate.set()
        elif result == "slow":
            order.add(client.submit(str, "added"))
    assert seen == ["quick", "slow", "added"]


def test_fire_and_forget_and_callbacks(client, tmp_path):
    gate, called = Event(), []
    fire_and_forget(client.submit(lambda _: (tmp_path / "ran").touch(), client.submit(held, gate)))
    client.submit(inc, 1).add_done_callback(lambda future: called.append(future.result()))
    gate.set()
    eventually(lambda: (tmp_path / "ran").exists() and called == [2])


def test_an_idle_worker_takes_tasks_that_wait_behind_a_slow_one(client):
    def step(gate):
        return gate and gate.wait()

    wait(client.map(step, [None] * 50, pure=False))
    gate = Event()
    futures = client.map(step, [gate, *[None] * 200], pure=False)
    wait(futures[1:], timeout=20)
    gate.set()
    assert futures[0].result() is True


def test_await(cluster):
    async def twice(x):
        return 2 * x

    async def main():
        async with Client(cluster, asynchronous=True) as client:
            futures = client.map(twice, await client.scatter([1, 2]))
            await wait(futures)
            return (
                await futures[0],
                await client.gather(futures),
                {await done async for done in as_completed(futures)},
            )

    assert asyncio.run(main()) == (2, [2, 4], {2, 4})


def test_the_standard_executor(client):
    with client.get_executor(retries=1) as executor:
        assert list(executor.map(inc, range(5))) == [1, 2, 3, 4, 5]
        failed = executor.submit(operator.truediv, 1, 0)
        assert concurrent.futures.wait([failed]).done == {failed}
    assert isinstance(failed.exception(), ZeroDivisionError)


def test_an_exception_that_is_false_is_still_an_exception(client):
    class Problems(Exception):
        def __len__(self):
            return 0

    def fail():
        raise Problems from Problems()

    future = client.submit(fail)
    assert traceback.extract_tb(future.traceback())[-1].name == "fail"
    assert type(future.exception().__cause__) is Problems
    assert set(map(type, client.run(fail, on_error="return").values())) == {Problems}


def test_dasks_own_keywords_never_reach_the_function(client):
    assert client.submit(dict, fifo_timeout="0ms").result() == {}
    assert client.gather(client.map(dict, [()], fifo_timeout="0ms")) == [{}]
    assert list(client.run(dict, nanny=False).values()) == [{}, {}]
    with pytest.raises(NotImplementedError, match="nannies"):
        client.run(dict, nanny=True)


def test_the_type_and_the_readers_of_a_result(client):
    gate = Event()
    future = client.submit(held, gate, 1.5)
    assert (future.type, client.who_has([future])) == (None, {future.key: ()})
    gate.set()
    client.replicate(future)
    assert (future.type, client.who_has([future])) == (float, {future.key: tuple(client.nthreads())})
    client.rebalance()


def test_cancel_stops_what_only_it_needs_and_spares_other_clients(client):
    gate = Event()
    client.submit(list, client.map(time.sleep, [600, 601])).cancel()
    with Client(client.cluster) as other:
        theirs, ours = other.submit(held, gate, 1), client.submit(held, gate, 1)
        other.scheduler_info()
        ours.cancel()
        gate.set()
        assert (ours.status, theirs.result(20)) == ("cancelled", 1)
