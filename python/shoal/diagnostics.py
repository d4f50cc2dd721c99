"""What has run."""

from __future__ import annotations

from typing import NamedTuple

from shoal import _engine

__all__ = ["TaskEvent", "task_events"]


class TaskEvent(NamedTuple):
    """One task that has ended."""

    name: str
    run: int
    """Which graph it belonged to, counted from one, or zero if it was submitted by itself."""
    thread: int
    """The pool thread that ran it, counted from one, or zero for the caller's."""
    start: float
    """As `time.time` counts."""
    seconds: float
    failed: bool
    worker: int
    """The cluster's worker that ran it, counted from one, or zero for this process."""


def task_events() -> list[TaskEvent]:
    """The last 100,000 tasks of this process and of the clusters that it started, oldest first."""
    return [TaskEvent(*fields) for fields in _engine.task_events()]
