"""Programs that import Dask, run on Shoal. Each has a process of its own, since there is no way back."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

LOOPBACK_ONLY = Path(__file__).parent.parent / "scripts/loopback-only"
HIDE_DASK = """
import sys
from importlib.machinery import PathFinder

class WithoutDask(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in ("dask", "distributed") else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutDask
"""


@pytest.fixture
def run(tmp_path):
    def run(program, *command, prefix=(), **variables):
        (tmp_path / "program.py").write_text(textwrap.dedent(program))
        done = subprocess.run(
            [*prefix, sys.executable, *(command or ("-m", "shoal", "program.py"))],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


@pytest.mark.parametrize("start", ["", HIDE_DASK], ids=["with Dask", "without Dask"])
def test_dasks_names_are_shoals(run, start):
    program = """
import sys
import dask, dask.array as da, dask.bag as db, dask.dataframe as dd, shoal
from dask.array.core import Array, normalize_chunks
from dask.array.rechunk import rechunk
from dask.base import tokenize
from dask.dataframe.utils import make_meta
from dask.delayed import Delayed
from dask.distributed import Client
from distributed import *

assert (dask.delayed, dask.tokenize.tokenize, tokenize) == (shoal.delayed, shoal.tokenize, shoal.tokenize)
assert (Array, da.rechunk, dd.DataFrame) == (shoal.array.Array, rechunk, shoal.dataframe.DataFrame)
assert (Client, wait) == (shoal.distributed.Client, shoal.distributed.wait)
assert "read_csv" in dir(dd) and "toolz" not in sys.modules
print(__name__, sys.argv, da.ones(5).sum().compute(), db.range(4, npartitions=2).sum().compute())
"""
    assert run(start + program, "-m", "shoal", "program.py", "-x") == "__main__ ['program.py', '-x'] 5.0 6"


@pytest.mark.parametrize(
    "statement", ["import dask.rewrite", "from dask import rewrite", "import dask; dask.rewrite"]
)
def test_a_missing_name_is_said_to_be_missing_from_shoal(run, statement):
    program = f"""
        try:
            {statement}
        except (ImportError, AttributeError) as error:
            print(error)
    """
    assert run(program) == "Shoal stands in for Dask here, and has no dask.rewrite"


def test_workers_are_redirected_too(run):
    program = """
        import dask
        from dask.distributed import Client

        def imports():
            from dask import delayed
            return delayed.__module__

        with Client(n_workers=1) as client:
            print(client.submit(imports).result(), client.submit(lambda: dask.compute.__module__).result())
    """
    assert run(program) == "shoal.delayed shoal.base"


def test_a_module_runs_redirected(run):
    program = """
        from unittest import mock
        import dask, shoal

        def test_patching():
            with mock.patch("dask.compute", len):
                assert dask.compute is shoal.compute is len
            assert dask.compute is shoal.base.compute
    """
    assert "1 passed" in run(program, "-m", "shoal", "-m", "pytest", "-q", "program.py")


def test_dask_variables_are_settings_that_give_way_to_shoals(run):
    program = "import dask; print(dask.config.get('array.chunk-size'), dask.config.get('num_workers'))"
    assert run(program, DASK_ARRAY__CHUNK_SIZE="1kB", DASK_NUM_WORKERS="3", SHOAL_NUM_WORKERS="2") == "1kB 2"


def test_the_extension_redirects_a_dask_that_was_imported_before(run):
    program = """
        import dask, shoal
        from shoal._redirect import real_module

        real = dask.delayed
        assert real_module("dask").delayed is real
        shoal.load_ipython_extension(None)
        assert dask.delayed is shoal.delayed and real_module("dask").delayed is real
        print(real(abs)(-1).compute())
    """
    assert run(program, "program.py") == "1"


def test_deployment_code_keeps_the_real_modules(run, tmp_path):
    (tmp_path / "dask_saturn.py").write_text("from distributed import Client\nfrom dask import delayed")
    program = """
        import dask.delayed, dask_saturn, shoal
        from distributed import Client, Scheduler, SpecCluster, Worker

        assert Client is shoal.distributed.Client and dask.delayed is shoal.delayed
        scheduler = {"cls": Scheduler, "options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}}
        workers = {0: {"cls": Worker, "options": {"host": "127.0.0.1"}}}
        with SpecCluster(workers, scheduler) as cluster, dask_saturn.Client(cluster) as client:
            print(type(client).__module__, client.compute(dask_saturn.delayed(abs)(-3)).result())
    """
    assert run(program, prefix=[LOOPBACK_ONLY]) == "distributed.client 3"


def test_settings_for_a_deployment_reach_its_package(run, tmp_path):
    (tmp_path / "dask_jobqueue.py").write_text(
        "import dask\ncores = lambda: dask.config.get('jobqueue.cores', 1)"
    )
    program = """
        import dask, dask_jobqueue

        with dask.config.set({"jobqueue.cores": 8}):
            print(dask_jobqueue.cores())
        print(dask_jobqueue.cores())
    """
    assert run(program).split() == ["8", "1"]
