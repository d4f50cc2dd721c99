"""Whose code is asking for one of Dask's names."""

from __future__ import annotations

import sys
from collections.abc import Callable
from enum import Enum
from typing import Any

_KEEP_DASK = {
    "coiled",
    "dask",
    "dask_cloudprovider",
    "dask_cuda",
    "dask_gateway",
    "dask_jobqueue",
    "dask_kubernetes",
    "dask_mpi",
    "dask_saturn",
    "dask_yarn",
    "distributed",
}
_GO_BETWEENS = sys.stdlib_module_names | {"cloudpickle"}
_CLUSTER_NAMES = {"SpecCluster", "SSHCluster"}
_DEPLOY_MODULES = ("distributed.deploy", "dask.distributed.deploy")
_deploying: set[str] = set()


class Caller(Enum):
    PROGRAM = "gets Shoal"
    DEPLOYING_PROGRAM = "gets Shoal, and from Dask what it takes to describe a cluster"
    DASK = "gets Dask"


def really(function: Callable[..., Any], *args: Any) -> Any:
    """Call a built-in or standard function as Dask's own code would."""
    return function(*args)


def caller() -> Caller:
    frame: Any = sys._getframe(1)
    while frame is not None and frame.f_code is not really.__code__:
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if package in _KEEP_DASK:
            break
        if package in _GO_BETWEENS or module.startswith(__package__):
            frame = frame.f_back
        elif module not in _deploying and not _deploys(frame.f_code.co_names):
            return Caller.PROGRAM
        elif "site-packages" in frame.f_code.co_filename and package not in ("__main__", "shoal"):
            _KEEP_DASK.add(package)
        else:
            _deploying.add(module)
            return Caller.DEPLOYING_PROGRAM
    return Caller.DASK


def _deploys(names: tuple[str, ...]) -> bool:
    return not _CLUSTER_NAMES.isdisjoint(names) or any(name.startswith(_DEPLOY_MODULES) for name in names)
