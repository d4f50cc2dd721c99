"""What happens inside a `with` block, as a report or a list."""

from __future__ import annotations

import os
from typing import Any, Self

from shoal import _engine
from shoal.diagnostics._events import TaskEvent, task_events, write_trace


class performance_report:
    """Writes the dashboard's views of the block as one self-contained HTML file, also if the block fails."""

    def __init__(self, filename: str | os.PathLike[str] = "dask-report.html") -> None:
        self.filename = filename

    def __enter__(self) -> Self:
        # A wrong folder should not come to light only after the work.
        if not os.path.isdir(folder := os.path.dirname(os.path.abspath(self.filename))):
            raise FileNotFoundError(f"cannot write a report to {self.filename}: there is no folder {folder}")
        self._recording = _engine.Recording()
        return self

    def __exit__(self, *_: object) -> None:
        write_page(self.filename, self._recording.report())
        del self._recording

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()


def write_page(filename: str | os.PathLike[str], page: str) -> None:
    with open(filename, "w", encoding="utf-8") as file:
        file.write(page)


def as_record(task: TaskEvent) -> dict[str, Any]:
    return {
        "key": task.name,
        "worker": task.process,
        "thread": task.thread,
        "status": "error" if task.failed else "OK",
        "startstops": ({"action": "compute", "start": task.start, "stop": task.start + task.seconds},),
    }


class get_task_stream:
    """After the block, `data` has a record of each task in it. With `plot="save"`, `filename` has its report.

    A `client` is not needed, since the tasks of this process and of all its clusters are in one log.
    """

    def __init__(
        self,
        client: object = None,
        plot: bool | str = False,
        filename: str | os.PathLike[str] = "task-stream.html",
    ) -> None:
        if plot not in (False, "save"):
            raise NotImplementedError('there is no Bokeh figure; pass plot="save" for a page')
        self._report = performance_report(filename) if plot else None
        self.events: list[TaskEvent] = []
        self.data: list[dict[str, Any]] = []

    def __enter__(self) -> Self:
        self._start = _engine.mark()
        if self._report:
            self._report.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.events = task_events(self._start)
        self.data += map(as_record, self.events)
        if self._report:
            self._report.__exit__()

    def write_trace(self, filename: str | os.PathLike[str]) -> None:
        """Write the block's tasks as a trace that Perfetto opens."""
        write_trace(filename, self.events)
