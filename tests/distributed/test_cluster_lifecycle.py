import asyncio
import os
import subprocess
import sys
import textwrap
import time

import pytest
from cluster_support import eventually, is_alive, pids

import shoal
from shoal.distributed import (
    CancelledError,
    Client,
    Event,
    LocalCluster,
    Queue,
    WorkerPlugin,
    get_client,
    get_worker,
)


def test_a_bare_script_needs_no_guard(tmp_path):
    (tmp_path / "beside.py").write_text("def triple(x): return 3 * x")
    script = """
        import beside
        from shoal.distributed import Client
        print("top")
        client = Client(n_workers=1)
        client.submit(print, "from a task").result()
        print(client.submit(lambda x: beside.triple(x), 2).result())
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    ran = subprocess.run(
        [sys.executable, "-u", tmp_path / "script.py"], capture_output=True, text=True, check=True
    )
    assert (ran.stdout, ran.stderr) == ("top\nfrom a task\n6\n", "")


def test_close_leaves_nothing(tmp_path):
    with Client(n_workers=2, local_directory=tmp_path) as client:
        assert get_client() is client
        workers, pending = pids(client), client.submit(time.sleep, 600)
        (folder,) = tmp_path.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
    assert not any(map(is_alive, workers))
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(CancelledError, match="closed"):
        pending.result()
    with pytest.raises(ConnectionError, match="closed"):
        client.submit(abs, 1)
    assert shoal.delayed(os.getpid)().compute() == os.getpid()


def test_another_program_connects_by_address(cluster):
    program = "import sys, shoal; print(shoal.distributed.Client(sys.argv[1]).submit(abs, -4).result())"
    assert (
        subprocess.check_output([sys.executable, "-c", program, cluster.scheduler_address], text=True)
        == "4\n"
    )
    with pytest.raises(ConnectionError, match="cannot reach"):
        Client("unix://nothing-here")


def test_scale_and_restart():
    with Client(n_workers=1, threads_per_worker=1) as client:
        client.cluster.scale(3)
        client.wait_for_workers(3)
        futures = client.map(lambda n: time.sleep(0.05) or n, range(9))
        client.cluster.scale(1)
        assert client.gather(futures) == list(range(9))
        eventually(lambda: len(pids(client)) == 1)
        before = pids(client)
        client.restart()
        assert futures[0].cancelled()
        assert client.submit(os.getpid).result() not in before
        with pytest.raises(TimeoutError, match="1 of 2"):
            client.wait_for_workers(2, timeout=0.05)


def test_plugins_and_uploads_reach_later_workers_too(tmp_path):
    class Marker(WorkerPlugin):
        name = "marker"

        def setup(self, worker):
            worker.mark = "set"

        def teardown(self, worker):
            (tmp_path / f"down-{worker.name}").touch()

    def look():
        return get_worker().mark, __import__("uploaded").VALUE

    with Client(n_workers=1) as client:
        client.register_plugin(Marker())
        for value in (1, 2):
            (tmp_path / "uploaded.py").write_text(f"VALUE = {value}")
            client.upload_file(tmp_path / "uploaded.py")
        with pytest.raises(ZeroDivisionError):
            client.register_worker_callbacks(lambda: 1 / 0)
        client.cluster.scale(2)
        client.wait_for_workers(2)
        assert list(client.run(look).values()) == [("set", 2)] * 2
        assert list(client.run(lambda dask_worker: dask_worker.name).values()) == [0, 1]
    assert {path.name for path in tmp_path.glob("down-*")} == {"down-0", "down-1"}


def test_workers_follow_the_working_directory(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert client.submit(os.getcwd, pure=False).result() == str(tmp_path)


def test_workers_in_this_process():
    with Client(processes=False) as client:
        assert client.submit(os.getpid).result() == os.getpid()
        assert shoal.delayed(lambda: get_worker().name)().compute() == 0


def test_tasks_that_only_wait_get_more_threads():
    count = len(os.sched_getaffinity(0)) + 1
    with Client(n_workers=1) as client:
        arrived, gate = Queue(), Event()
        futures = client.map(lambda n: arrived.put(n) or gate.wait(), range(count))
        # Threads are added only while a core is idle, which a busy machine may take a while to have.
        eventually(lambda: arrived.qsize() == count, 60)
        gate.set()
        assert client.gather(futures) == [True] * count


@pytest.mark.parametrize(
    "options",
    [
        {"n_workers": -1},
        {"threads_per_worker": 0},
        {"memory_limit": "lots"},
        {"host": "0.0.0.0"},
        {"unknown": 1},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises((ValueError, NotImplementedError, TypeError)):
        LocalCluster(**options)


def test_scale_by_cores_or_memory():
    with LocalCluster(n_workers=0, threads_per_worker=2, memory_limit="1GB") as cluster:
        cluster.scale(cores=3)
        eventually(lambda: len(cluster.workers) == 2)
        cluster.scale(memory="500MB")
        eventually(lambda: len(cluster.workers) == 1)
        assert cluster.scheduler_info["total_threads"] == 2


def test_versions_and_code_beside_the_scheduler(client):
    versions = client.get_versions(check=True, packages=["pytest"])
    assert [worker["packages"]["pytest"] for worker in versions["workers"].values()] == [
        pytest.__version__
    ] * 2
    assert client.run_on_scheduler(os.getpid) == os.getpid()

    async def as_in_a_notebook():
        return client.run_on_scheduler(asyncio.sleep, 0, "slept")

    assert asyncio.run(as_in_a_notebook()) == "slept"
    with pytest.raises(NotImplementedError, match="scheduler_info"):
        client.run_on_scheduler(lambda dask_scheduler: None)
