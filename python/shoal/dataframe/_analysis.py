"""Where a plan's time goes."""

from __future__ import annotations

from typing import Any

import pandas as pd

from shoal import _computation
from shoal._engine import Frame, Plan, mark
from shoal._executor import get_executor
from shoal.dataframe._core import refuse


def _run(plan: Plan) -> int:
    """Compute it, and give its number in the event log."""
    get_executor().compute([plan], True)
    return _computation.latest.run


def explanation(frame: Frame, analyze: bool) -> str:
    return frame.explain(_run(frame.plan()) if analyze else None)


class Analysis:
    def analyze(self: Any, filename: str | None = None, format: str | None = None) -> pd.DataFrame:
        """Run the plan without keeping its rows, and give each kind of task's count and seconds.

        The figures come from the event log, so they cover at most its last 100,000 tasks. Nothing is drawn.
        """
        from shoal.diagnostics import TaskEvent, task_events

        refuse(filename=(filename, None), format=(format, None))
        start, run = mark(), _run(self._frame.partition_sizes())
        events = pd.DataFrame(task_events(start), columns=TaskEvent._fields)
        steps = events[events["run"] == run].sort_values("start", kind="stable").groupby("name", sort=False)
        return steps["seconds"].agg(tasks="size", seconds="sum", longest="max").rename_axis("step")
