"""Runs graphs on the calling thread."""

from shoal._task_graphs import Scheduler

__all__ = ["get_sync"]

get_sync = Scheduler("synchronous")
