import ctypes
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from cluster_support import eventually, is_alive, pids

import shoal.dataframe as dd
from shoal.distributed import Client, KilledWorker, Lock, wait


def die_once(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def test_results_and_scattered_data_outlive_their_workers(client):
    made, given = client.submit(np.arange, 500_000), client.scatter(np.ones(500_000))
    assert client.submit(np.dot, made, given).result() == np.arange(500_000).sum()
    running = client.map(lambda n: time.sleep(0.1) or n, range(4))
    for pid in pids(client):
        os.kill(pid, signal.SIGKILL)
    assert client.gather(running) == [0, 1, 2, 3]
    assert client.submit(np.add, made, given).result()[-1] == 500_000
    client.wait_for_workers(2)


def test_a_task_that_kills_three_workers_fails_alone(client):
    def crash_on_seven(n):
        return ctypes.string_at(0) if n == 7 else n

    futures = client.map(crash_on_seven, range(300))
    with pytest.raises(KilledWorker, match=r"crash_on_seven killed 3 workers.*SIGSEGV"):
        futures[7].result()
    assert client.gather(futures, errors="skip") == [n for n in range(300) if n != 7]
    client.wait_for_workers(2)


def test_the_memory_limit_is_named_and_results_spill_past_it(tmp_path):
    def hog():
        kept = np.ones(40_000_000)
        time.sleep(60)
        return kept

    with Client(n_workers=1, threads_per_worker=1, memory_limit="200MB", local_directory=tmp_path) as client:
        with pytest.raises(KilledWorker, match=r"hog.*memory limit of 200 MB"):
            client.submit(hog).result()
        arrays = client.map(lambda n: np.full(4_000_000, n), range(12))
        wait(arrays)
        eventually(lambda: _bytes_in_shared_memory() <= 100_000_000)
        assert client.gather(client.map(np.mean, arrays)) == list(range(12))


def _bytes_in_shared_memory():
    total = 0
    for entry in os.scandir("/proc/self/fd"):
        try:
            total += os.stat(entry).st_size * os.readlink(entry).startswith("/memfd:shoal")
        except FileNotFoundError:
            continue
    return total


def test_a_dead_workers_lock_is_free_and_its_actor_is_reported(client, tmp_path):
    def die_holding(lock):
        with lock:
            die_once(tmp_path / "died")
        return "done"

    assert client.submit(die_holding, Lock()).result(30) == "done"
    actor = client.submit(list, actor=True).result()
    os.kill(client.scheduler_info()["workers"][actor._address]["pid"], signal.SIGKILL)
    with pytest.raises(RuntimeError, match=r"worker of list\.append"):
        actor.append(1).result(30)
    client.wait_for_workers(2)


def test_workers_killed_during_a_shuffle(client, tmp_path):
    def die_in(part, number, partition_info):
        if partition_info["number"] == number:
            die_once(tmp_path / str(number))
        return part

    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"key": rng.integers(0, 5_000, 400_000), "id": range(400_000)})
    before = dd.from_pandas(rows, npartitions=8).map_partitions(die_in, 5, meta=rows)
    after = before.shuffle("key").map_partitions(die_in, 2, meta=rows)
    after.sort_values("id").to_parquet(tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out").reset_index(drop=True), rows)
    assert (tmp_path / "5").exists() and (tmp_path / "2").exists()
    client.wait_for_workers(2)


def test_a_killed_client_leaves_no_process_and_its_folder_goes_at_the_next_start(tmp_path):
    program = """if True:
        import sys, time
        from shoal.distributed import Client
        client = Client(n_workers=2, local_directory=sys.argv[1])
        holds_the_gil = client.submit(lambda: sum(range(10**12)))
        print(*[worker["pid"] for worker in client.scheduler_info()["workers"].values()], flush=True)
        time.sleep(600)
    """
    with subprocess.Popen([sys.executable, "-c", program, tmp_path], stdout=subprocess.PIPE) as process:
        workers = list(map(int, process.stdout.readline().split()))
        process.kill()
    eventually(lambda: len(workers) == 2 and not any(map(is_alive, workers)))
    (abandoned,) = tmp_path.iterdir()
    with Client(n_workers=0, local_directory=tmp_path), Client(n_workers=0, local_directory=tmp_path):
        assert not abandoned.exists()
        assert len(list(tmp_path.iterdir())) == 2


def test_workers_that_cannot_start_are_reported(capfd):
    with pytest.raises(RuntimeError, match="workers cannot start"):
        Client(n_workers=1, env={"PYTHONHOME": "/nowhere"})


def _connected(cluster):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(20)
    connection.connect("\0" + cluster.scheduler_address.removeprefix("unix://"))
    return connection


@pytest.mark.parametrize("garbage", [b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 64, b"\x05\0\0\0hello"])
def test_garbage_is_dropped(client, garbage):
    with _connected(client.cluster) as connection:
        connection.sendall(garbage)
        assert connection.recv(1) == b""
    assert client.submit(abs, -1).result() == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_another_user_is_turned_away(cluster):
    program = """if True:
        import os, socket, sys
        os.setuid(65534)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(20)
        connection.connect("\\0" + sys.argv[1].removeprefix("unix://"))
        print(connection.recv(1))
    """
    assert (
        subprocess.check_output([sys.executable, "-c", program, cluster.scheduler_address], text=True)
        == "b''\n"
    )
