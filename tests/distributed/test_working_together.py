import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cluster_support import eventually

from shoal.distributed import (
    Client,
    Event,
    Lock,
    Queue,
    Semaphore,
    Variable,
    get_client,
    get_worker,
    rejoin,
    secede,
    worker_client,
)


def fibonacci(n):
    if n < 2:
        return n
    with worker_client() as client:
        return sum(client.gather(client.map(fibonacci, [n - 1, n - 2])))


def test_tasks_submit_tasks_on_fewer_threads_than_wait(client):
    def outer(n):
        return get_client().submit(abs, -n).result()

    assert client.submit(fibonacci, 12).result() == 144
    assert client.gather(client.map(outer, range(10))) == list(range(10))


def test_a_task_can_return_a_future(client):
    inner = client.submit(lambda: get_client().submit(str.upper, "deep")).result()
    assert inner.result() == "DEEP"


def test_a_seceded_task_lets_another_run(client):
    def wait_aside(gate):
        secede()
        gate.wait()
        rejoin()
        return "woken"

    gate = Event()
    waiting = client.submit(wait_aside, gate, workers=0)
    client.submit(gate.set, workers=0).result(20)
    assert waiting.result() == "woken"
    with pytest.raises(ValueError, match="inside a task"):
        get_worker()


def test_a_lock_keeps_updates_apart(client):
    def add(lock, count):
        with lock:
            value = count.get()
            time.sleep(0.002)
            count.set(value + 1)

    lock, count = Lock("counter"), Variable()
    count.set(0)
    client.gather([client.submit(add, lock, count, pure=False) for _ in range(30)])
    assert count.get() == 30
    with lock:
        assert lock.locked()
        assert not client.submit(Lock("counter").acquire, timeout="20ms").result()
    with pytest.raises(RuntimeError, match="released"):
        lock.release()


def test_a_semaphore_counts_its_leases(client):
    semaphore = Semaphore(max_leases=2)
    assert [semaphore.acquire(timeout=0) for _ in range(3)] == [True, True, False]
    semaphore.release()
    assert semaphore.get_value() == 1


def test_a_queue_keeps_order_and_futures(client):
    queue = Queue(maxsize=3)
    for item in (1, client.submit(str, 2), [3]):
        queue.put(item)
    with pytest.raises(TimeoutError):
        queue.put(4, timeout=0.01)
    assert (queue.qsize(), queue.get(), queue.get().result(), queue.get(batch=True)) == (3, 1, "2", [[3]])
    with pytest.raises(TimeoutError):
        queue.get(timeout=0.01)


def test_an_event_can_be_cleared(client):
    event = Event()
    assert not event.wait(0.01)
    client.submit(event.set).result()
    assert event.is_set()
    event.clear()
    assert not event.is_set()


def test_an_actor_keeps_its_state_until_it_is_dropped(client, tmp_path):
    class Counter:
        def __init__(self, start):
            self.count = start

        def add(self, amount=1):
            self.count += amount
            return self.count

        def __del__(self):
            (tmp_path / "gone").touch()

    counter = client.submit(Counter, 10, actor=True).result()
    assert client.gather([counter.add(amount=2) for _ in range(5)]) == [12, 14, 16, 18, 20]
    client.gather([client.submit(lambda actor: actor.add().result(), counter, pure=False) for _ in range(8)])
    assert counter.count == 28
    with pytest.raises(AttributeError, match="missing"):
        counter.missing  # noqa: B018
    del counter
    eventually((tmp_path / "gone").exists)


def test_a_tasks_own_threads_find_the_client(client):
    def task():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: (Variable("seen").get(5), get_client().status)).result()

    Variable("seen").set(3)
    assert client.submit(task).result() == (3, "running")


def test_a_dataset_outlives_the_client_that_published_it(cluster, client):
    with Client(cluster) as other:
        other.publish_dataset(other.submit(bytes, 100_000), name=("raw", 1), limit=2)
    assert set(client.list_datasets()) == {("raw", 1), "limit"}
    assert client.get_dataset(("raw", 1)).result() == bytes(100_000)
    with pytest.raises(KeyError, match="exists already"):
        client.publish_dataset(limit=3)
    client.publish_dataset(limit=4, override=True)
    assert client.get_dataset("limit") == 4
    for name in client.list_datasets():
        client.unpublish_dataset(name)
    eventually(lambda: client.scheduler_info()["bytes"] < 100_000)
    assert client.get_dataset("limit", None) is None
    with pytest.raises(KeyError, match="no dataset"):
        client.get_dataset("limit")
