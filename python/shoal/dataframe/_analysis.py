"""Where a plan's time goes."""

from __future__ import annotations

import time
from typing import Any

import pandas as pd

from shoal._executor import get_executor
from shoal.dataframe._core import refuse
from shoal.diagnostics import TaskEvent, task_events


class Analysis:
    def analyze(self: Any, filename: str | None = None, format: str | None = None) -> pd.DataFrame:
        """Run the plan without keeping its rows, and give each kind of task's count and seconds.

        The figures come from the event log, so they cover at most its last 100,000 tasks. Nothing is drawn.
        """
        refuse(filename=(filename, None), format=(format, None))
        start = time.time()
        get_executor().compute([self._frame.partition_sizes()], True)
        events = pd.DataFrame(task_events(), columns=TaskEvent._fields)
        own = events[(events["start"] >= start) & ~events["name"].str.startswith("plan of ")].sort_values(
            "start", kind="stable"
        )
        steps = own.groupby("name", sort=False)["seconds"]
        return steps.agg(tasks="size", seconds="sum", longest="max").rename_axis("step")
