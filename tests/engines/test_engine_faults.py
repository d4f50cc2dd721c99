"""What goes wrong on Ray and Dask, and what they hold."""

import gc
import os
import subprocess
import sys
import threading
import time
import urllib.request

import numpy as np
import pandas as pd
import pytest
from real_engines import eventually, free_port

import shoal
import shoal.dataframe as dd
from checks import assert_same, run_python
from shoal.distributed import Client, KilledWorker, Lock, get_client, get_worker
from shoal.distributed._engines import executor

PARTS, ROWS = 6, 100_000


def rows_of(part):
    return pd.DataFrame({"key": np.random.default_rng(part).permutation(ROWS) * PARTS + part, "part": part})


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    for part in range(PARTS):
        rows_of(part).to_parquet(tmp_path / "in" / f"{part}.parquet")
    return dd.read_parquet(tmp_path / "in")


@pytest.fixture
def losing(engine, client, tmp_path):
    """A function for a task. Its first call waits for its node to be killed."""
    victim = tmp_path / "victim"

    def stall(part):
        try:
            with victim.open("x") as file:
                file.write(get_worker().address)
        except FileExistsError:
            return part
        time.sleep(600)

    def kill():
        eventually(lambda: victim.exists() and victim.read_text())
        engine.lose_node(victim.read_text())

    killer = threading.Thread(target=kill)
    killer.start()
    yield stall
    killer.join()
    engine.replace_node()
    eventually(lambda: victim.read_text() not in client.scheduler_info()["workers"])


def test_a_node_is_lost_in_the_middle_of_a_shuffle(losing, source):
    """The node holds buckets, and sorted rows, when it goes."""
    ordered = source.shuffle("key").map_partitions(losing, meta=source._meta).sort_values("key")
    want = pd.concat(map(rows_of, range(PARTS))).sort_values("key", ignore_index=True)
    assert_same(ordered.compute().reset_index(drop=True), want)


def test_a_write_that_loses_a_node_leaves_each_file_once(losing, source, tmp_path):
    def stall_late(part):
        return losing(part) if part.part.iloc[0] % 3 == 2 else part

    source.map_partitions(stall_late, meta=source._meta).to_parquet(tmp_path / "out", write_index=False)
    assert sorted(os.listdir(tmp_path / "out")) == [f"part.{part}.parquet" for part in range(PARTS)]
    assert sorted(os.listdir(tmp_path)) == ["in", "out", "victim"]
    assert_same(pd.read_parquet(tmp_path / "out"), pd.concat(map(rows_of, range(PARTS)), ignore_index=True))


def test_a_task_that_ends_its_workers_is_named(real):
    with Client(real("ray").cluster, dashboard_address=None), pytest.raises(KilledWorker, match="_exit"):
        shoal.delayed(os._exit)(1).compute()


def test_no_rows_pass_through_the_client(client, source, monkeypatch):
    carried, submit, wait = [], executor.Courier.submit, executor.Courier.wait

    def counting_submit(self, ticket, name, node, batch, *rest):
        carried.append(len(batch[0]))
        submit(self, ticket, name, node, batch, *rest)

    def counting_wait(self):
        ended = wait(self)
        carried.append(len(ended[2][0]) if ended else 0)
        return ended

    monkeypatch.setattr(executor.Courier, "submit", counting_submit)
    monkeypatch.setattr(executor.Courier, "wait", counting_wait)
    monkeypatch.setattr(
        executor.Courier, "fetch", lambda self, references: pytest.fail("fetched") if references else []
    )
    kept = source.sort_values("key").persist()
    assert kept.merge(source, on="key").part_x.sum().compute() == ROWS * sum(range(PARTS))
    assert sum(carried) < PARTS * ROWS * 16 / 20


def test_the_engine_lets_go_of_what_is_dropped(engine, client, source):
    kept, ones = source.sort_values("key").persist(), client.submit(np.ones, 1_000_000)
    scattered = client.scatter(np.zeros(1_000_000))
    assert len(kept) == PARTS * ROWS and client.submit(np.dot, ones, scattered).result() == 0
    assert not engine.holds_nothing()
    del kept, ones, scattered
    eventually(lambda: gc.collect() is not None and engine.holds_nothing())


def test_what_an_engine_cannot_do_is_refused(client):
    with pytest.raises(NotImplementedError, match="actors"):
        client.submit(dict, actor=True)
    with pytest.raises(NotImplementedError, match="locks"):
        Lock("door").acquire()
    with pytest.raises(NotImplementedError, match="who_has"):
        client.who_has([])
    with pytest.raises(NotImplementedError, match="cannot submit"):
        client.submit(get_client).result()


def test_the_dashboard_shows_the_work(engine):
    with Client(engine.cluster, dashboard_address=0) as client:
        with urllib.request.urlopen(client.dashboard_link) as page:
            assert page.status == 200
        start = time.time()
        shoal.delayed(divmod)(7, 2).compute()
        assert [task["key"] for task in client.get_task_stream(start)] == ["divmod"]


@pytest.mark.parametrize("scheme", ["tcp", "ray"])
def test_an_unreachable_address(scheme):
    program = f"""
        from shoal.distributed import Client
        try:
            Client("{scheme}://127.0.0.1:{free_port()}", timeout=0.2)
        except ConnectionError as error:
            print(error)
    """
    assert "cannot reach" in (said := run_python(program)) and "check that" in said


def test_ray_by_the_address_of_its_client_server(real):
    program = f"""
        import numpy as np, pandas as pd, shoal.dataframe as dd
        from shoal.distributed import Client
        with Client("ray://127.0.0.1:{real("ray").port}", dashboard_address=None) as client:
            rows = dd.from_pandas(pd.DataFrame({{"n": np.arange(400_000)[::-1]}}), npartitions=4)
            total = client.submit(sum, client.scatter([1, 2]))
            print(rows.sort_values("n").persist().n.head(2).tolist(), total.result())
    """
    assert run_python(program) == "[0, 1] 3"


@pytest.fixture
def lone_worker(real):
    """Starts one more scheduler, with one worker that runs after a prefix of commands."""
    import distributed

    workers = []
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp://", dashboard_address="127.0.0.1:0"
    ) as cluster:

        def start(*prefix, **variables):
            worker = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
            options = ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
            workers.append(subprocess.Popen([*prefix, *worker, *options], env=os.environ | variables))
            eventually(lambda: cluster.scheduler.workers)

        yield cluster.scheduler_address, start
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.mark.parametrize(
    ("module", "complaint"),
    [("raise ImportError", "has no Shoal"), ("__version__ = '0.0.1'", "has Shoal 0.0.1")],
)
def test_a_worker_without_this_shoal(module, complaint, lone_worker, tmp_path):
    address, start = lone_worker
    (tmp_path / "shoal.py").write_text(module)
    with Client(address, dashboard_address=None) as early:
        start(PYTHONPATH=str(tmp_path))
        with pytest.raises(RuntimeError, match=f"{complaint}.*pip install shoal=="):
            early.submit(abs, 1).result()
    with pytest.raises(RuntimeError, match=complaint):
        Client(address, dashboard_address=None)


def test_a_path_that_workers_cannot_see(lone_worker, source, tmp_path):
    address, start = lone_worker
    start("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', tmp_path)
    with Client(address, dashboard_address=None):
        with pytest.raises(
            FileNotFoundError, match=r"0\.parquet: a worker cannot see this path; use an object"
        ):
            source.key.sum().compute()
        with pytest.raises(FileNotFoundError, match="a worker cannot see this path"):
            dd.from_pandas(rows_of(0), npartitions=1).to_parquet(tmp_path / "out")
    assert os.listdir(tmp_path) == ["in"]


def test_plugins_and_uploads_reach_dasks_workers(real, tmp_path):
    (tmp_path / "uploaded_rates.py").write_text("RATE = 7")
    with Client(real("dask").cluster, dashboard_address=None) as client:
        client.upload_file(tmp_path / "uploaded_rates.py")
        assert client.submit(lambda: __import__("uploaded_rates").RATE).result() == 7
        client.unregister_worker_plugin("upload uploaded_rates.py")


def test_an_unchanged_program_on_a_hosted_cluster_with_tls(real, tmp_path):
    """The deployment's class is Dask's own code, and the program's imports give Shoal."""
    (tmp_path / "dask_hosted.py").write_text(
        """
import distributed

class HostedCluster(distributed.SpecCluster):
    def __init__(self):
        security = distributed.Security.temporary()
        shared = {"host": "127.0.0.1", "protocol": "tls://", "security": security}
        shared["dashboard_address"] = "127.0.0.1:0"
        scheduler = {"cls": distributed.Scheduler, "options": shared}
        worker = {"cls": distributed.Nanny, "options": shared | {"nthreads": 1}}
        super().__init__(scheduler=scheduler, worker=worker, security=security)
"""
    )
    program = f"""
        import sys, shoal
        sys.path.append({str(tmp_path)!r})
        shoal.install()
        from dask_hosted import HostedCluster
        from dask.distributed import Client
        import dask.bag
        with HostedCluster() as cluster, Client(cluster, dashboard_address=None) as client:
            client.cluster.scale(1)
            client.wait_for_workers(1)
            address = dask.delayed(lambda: shoal.distributed.get_worker().address)().compute()
            print(address[:6], dask.bag.range(100, npartitions=4).map(lambda n: n * n).sum().compute())
    """
    assert run_python(program) == "tls:// 328350"
