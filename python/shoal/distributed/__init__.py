"""Worker processes on this machine, futures, and the means for tasks to work together."""

from builtins import TimeoutError, print
from concurrent.futures import CancelledError
from warnings import warn

from shoal.diagnostics import get_task_stream, performance_report
from shoal.distributed._actors import Actor
from shoal.distributed._client import Client, default_client, get_client, worker_client
from shoal.distributed._cluster import LocalCluster
from shoal.distributed._coordination import Event, Lock, MultiLock, Queue, Semaphore, Variable
from shoal.distributed._current import get_worker, rejoin, secede
from shoal.distributed._engines.on_ray import RayCluster
from shoal.distributed._errors import KilledWorker
from shoal.distributed._future import Future
from shoal.distributed._plugins import Environ, UploadFile, WorkerPlugin
from shoal.distributed._progress import progress
from shoal.distributed._resizing import Adaptive
from shoal.distributed._waiting import as_completed, fire_and_forget, futures_of, wait
from shoal.distributed._worker import Worker

ActorFuture = BaseActorFuture = Future
local_client = worker_client

__all__ = [
    "Actor",
    "ActorFuture",
    "Adaptive",
    "BaseActorFuture",
    "CancelledError",
    "Client",
    "Environ",
    "Event",
    "Future",
    "KilledWorker",
    "LocalCluster",
    "Lock",
    "MultiLock",
    "Queue",
    "RayCluster",
    "Semaphore",
    "TimeoutError",
    "UploadFile",
    "Variable",
    "Worker",
    "WorkerPlugin",
    "as_completed",
    "default_client",
    "fire_and_forget",
    "futures_of",
    "get_client",
    "get_task_stream",
    "get_worker",
    "local_client",
    "performance_report",
    "print",
    "progress",
    "rejoin",
    "secede",
    "wait",
    "warn",
    "worker_client",
]
