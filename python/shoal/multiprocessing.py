"""Runs graphs on the pool of worker processes."""

from shoal._task_graphs import Scheduler

__all__ = ["get"]

get = Scheduler("processes")
