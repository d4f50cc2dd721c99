"""A worker process. It is given its settings, the cluster's address and its own number."""

from __future__ import annotations

import ast
import contextlib
import os
import sys

from shoal import config
from shoal.distributed import _current
from shoal.distributed._worker import Worker


def main() -> None:
    settings = ast.literal_eval(os.environ.pop("_SHOAL_WORKER"))
    _current.is_worker_process = True
    address, number = sys.argv[1:]
    del sys.argv[1:]
    # The cluster changed it only so that this module is found.
    del os.environ["PYTHONPATH"]
    os.environ.update(settings["restored"])
    sys.path[:] = settings["path"]
    config.update(config.config, settings["config"])
    # A worker ends without warning, so nothing that a task prints may wait in a buffer.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with contextlib.suppress(ConnectionError):
        worker = Worker(address, int(number), settings)
        _current.worker_client = worker.client
        worker._serve()


if __name__ == "__main__":
    main()
