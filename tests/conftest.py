import pytest

import shoal
from s3_server import s3, s3_server  # noqa: F401

pytest.register_assert_rewrite("checks")


@pytest.fixture(params=["threads", "synchronous", "serializing"])
def any_scheduler(request):
    with shoal.config.set(scheduler=request.param):
        yield


@pytest.fixture(params=["threads", "synchronous"])
def shared_memory_scheduler(request):
    """For tests that watch side effects, which a pickled task would have on a copy."""
    with shoal.config.set(scheduler=request.param):
        yield


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, with line ends untouched, and return its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
