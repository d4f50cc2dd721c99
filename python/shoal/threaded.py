"""Runs graphs on threads."""

from shoal._task_graphs import Scheduler

__all__ = ["get"]

get = Scheduler("threads")
