"""The times of tasks, and this process's use of the machine."""

from __future__ import annotations

import os
import threading
import time
from typing import TYPE_CHECKING, NamedTuple, Self

from shoal import _engine
from shoal.callbacks import Callback
from shoal.diagnostics._events import task_events

if TYPE_CHECKING:
    from shoal._computation import Computation


class TaskData(NamedTuple):
    key: str
    task: str
    start_time: float
    end_time: float
    worker_id: tuple[int, int]
    """The worker and the thread, as in a `TaskEvent`."""


class ResourceData(NamedTuple):
    time: float
    mem: float
    """In megabytes."""
    cpu: float
    """In percent of one core."""


class _Profile(Callback):
    start_time: float | None = None
    end_time: float | None = None
    _recording: _engine.Recording | None = None
    _page = ""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        raise NotImplementedError

    def register(self) -> None:
        super().register()
        self.start_time, self.end_time, self._recording = time.time(), None, _engine.Recording()

    def unregister(self) -> None:
        super().unregister()
        self.end_time, self._page, self._recording = time.time(), self._report(), None

    def __enter__(self) -> Self:
        self.clear()
        return super().__enter__()

    def _report(self) -> str:
        return self._recording.report() if self._recording else self._page

    def visualize(self, filename: str | os.PathLike[str] = "profile.html") -> None:
        """Write the `performance_report` of the time that it was in force."""
        if not (page := self._report()):
            raise ValueError("nothing was profiled; compute inside `with`, or after register()")
        with open(filename, "w", encoding="utf-8") as file:
            file.write(page)


class Profiler(_Profile):
    """`results` has each task, on any scheduler, up to the last 100,000 of each computation."""

    def clear(self) -> None:
        self.results: list[TaskData] = []

    def _close(self, computation: Computation, failed: bool) -> None:
        tasks = [
            task
            for task in task_events(_engine.mark() - computation.seconds - 1)
            if task.run == computation.run
        ]
        self.results += [
            TaskData(
                f"{task.name}-{number}",
                task.name,
                task.start,
                task.start + task.seconds,
                (task.worker, task.thread),
            )
            for number, task in enumerate(tasks, len(self.results))
        ]


class ResourceProfiler(_Profile):
    """`results` has this process's memory and CPU use, every `dt` seconds while it is in force."""

    def __init__(self, dt: float = 1) -> None:
        if not dt > 0:
            raise ValueError(f"dt must be a positive number of seconds, not {dt!r}")
        super().__init__()
        self._dt = dt

    def clear(self) -> None:
        self.results: list[ResourceData] = []

    def register(self) -> None:
        self.close()
        super().register()
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._sample, args=[_engine.Sampler()], daemon=True)
        self._thread.start()

    def unregister(self) -> None:
        super().unregister()
        self._is_over.set()
        self._thread.join()

    def close(self) -> None:
        self.__exit__()

    def _sample(self, sampler: _engine.Sampler) -> None:
        is_over = False
        while not is_over:
            is_over = self._is_over.wait(self._dt)
            at, memory, cores = sampler.sample()
            self.results.append(ResourceData(at, memory / 1e6, 100 * cores))
