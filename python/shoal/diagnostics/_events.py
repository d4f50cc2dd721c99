"""The event log, as Python values and as a trace."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from shoal import _engine


class TaskEvent(NamedTuple):
    """One task that has ended."""

    name: str
    run: int
    """The same for all tasks of one computation, and zero for one that was submitted by itself."""
    thread: int
    """The pool thread that ran it, counted from one, or zero for the caller's."""
    start: float
    """As `time.time` counts."""
    seconds: float
    failed: bool
    worker: int
    """The cluster's worker that ran it, counted from one, or zero for this process."""

    @property
    def process(self) -> str:
        """What the dashboard calls the worker."""
        return f"worker {self.worker - 1}" if self.worker else "main"


class Advice(NamedTuple):
    """Something that the program could do better."""

    kind: str
    """One of "repeated-scan", "csv", "large-partitions", "skew", "gil" and "delegated"."""
    text: str
    lines: list[str]
    """The lines of the program that asked for the work."""
    seconds: float
    """The time at stake, summed over threads."""


def task_events(since: float = 0) -> list[TaskEvent]:
    """The last 100,000 tasks of this process and of the clusters that it started, oldest first."""
    return [TaskEvent(*fields) for fields in _engine.task_events(since)]


def advice(since: float = 0, least_seconds: float | None = None) -> list[Advice]:
    """The dashboard's advice on the latest computations, the most costly first.

    By default it leaves out what costs under half a second.
    """
    least = None if least_seconds is None else timedelta(seconds=least_seconds)
    return [Advice(*fields) for fields in _engine.advice(since, least)]


def write_trace(filename: str | os.PathLike[str], events: Iterable[TaskEvent] | None = None) -> None:
    """Write tasks, by default all of `task_events`, as a JSON trace that Perfetto opens."""
    import json

    tasks = task_events() if events is None else list(events)
    first = min((task.start for task in tasks), default=0)
    names = [
        {"ph": "M", "name": "process_name", "pid": worker + 1, "args": {"name": name}}
        for worker, name in {task.worker: task.process for task in tasks}.items()
    ]
    spans = [
        {
            "ph": "X",
            "name": task.name,
            "pid": task.worker + 1,
            # A trace's threads are numbered across its processes.
            "tid": 10_000 * (task.worker + 1) + task.thread,
            "ts": round(1e6 * (task.start - first), 3),
            "dur": round(1e6 * task.seconds, 3),
            "args": {"run": task.run, "failed": task.failed},
        }
        for task in tasks
    ]
    with open(filename, "w", encoding="utf-8") as file:
        json.dump({"traceEvents": names + spans}, file)
