import contextlib
from pathlib import Path

import pytest
from real_engines import RealDask, RealRay, client_of

import shoal
from shoal.distributed import Client


@pytest.fixture(scope="session")
def real():
    """Gives the running cluster of an engine, by name."""
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        pytest.exit("Ray and Dask look for other machines; run these tests with `make test-cluster`", 1)
    with contextlib.ExitStack() as stack:
        started = {}

        def start(name):
            if name not in started:
                started[name] = stack.enter_context(
                    contextlib.closing({"ray": RealRay, "dask": RealDask}[name]())
                )
            return started[name]

        yield start


@pytest.fixture(params=["ray", "dask"])
def engine(request, real):
    return real(request.param)


@pytest.fixture
def client(engine):
    with client_of(engine) as client:
        yield client


@pytest.fixture(scope="module", params=["local", "ray", "dask"])
def any_client(request, real):
    if request.param == "local":
        opened = Client(n_workers=2, threads_per_worker=1, resources={"licence": 1}, dashboard_address=None)
    else:
        opened = client_of(real(request.param))
    with opened as client:
        yield client


@pytest.fixture(scope="module", params=["threads", "processes", "ray", "dask"])
def any_executor(request, real):
    is_engine = request.param in ("ray", "dask")
    with client_of(real(request.param)) if is_engine else shoal.config.set(scheduler=request.param):
        yield
