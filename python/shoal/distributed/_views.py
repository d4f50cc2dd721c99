"""What a client and a cluster show of themselves."""

from __future__ import annotations

import os
import time
from typing import Any

from shoal.diagnostics._events import task_events
from shoal.diagnostics._recordings import as_record
from shoal.utils import format_bytes, parse_timedelta


def cluster_html(title: str, owner: Any) -> str:
    """`owner` has a `status`, a `dashboard_link` and a `scheduler_info`."""
    from shoal._display import card, link, table

    if owner.status != "running":
        return card(title, {"Status": owner.status})
    info = owner.scheduler_info() if callable(owner.scheduler_info) else owner.scheduler_info
    workers = [
        (own["name"], own["nthreads"], own.get("memory_limit") or 0) for own in info["workers"].values()
    ]
    memory = sum(worker[2] for worker in workers)
    facts = {
        "Dashboard": link(owner.dashboard_link),
        "Workers": len(workers),
        "Threads": sum(worker[1] for worker in workers),
        "Memory": format_bytes(memory) if memory else None,
        "Address": info.get("address"),
    }
    rows = [(name, threads, format_bytes(limit) if limit else "no limit") for name, threads, limit in workers]
    return card(title, facts, table(rows[:16], ["Worker", "Threads", "Memory"]))


class ClientViews:
    cluster: Any
    _cluster_settings: Any

    @property
    def dashboard_link(self) -> str | None:
        """Where the dashboard is, if this process started the cluster."""
        return getattr(self.cluster, "dashboard_link", None)

    def get_task_stream(
        self, start: float | str | None = None, stop: float | str | None = None, count: int | None = None
    ) -> list[dict[str, Any]]:
        """The last `count` tasks that started between two times, each as `time.time` or like "10s" ago."""
        if self._cluster_settings().get("pid", os.getpid()) != os.getpid():
            raise NotImplementedError(
                "the tasks are logged by the program that started the cluster; ask there"
            )

        def moment(given: float | str) -> float:
            return time.time() - (parse_timedelta(given) or 0) if isinstance(given, str) else given

        last = float("inf") if stop is None else moment(stop)
        tasks = [task for task in task_events(moment(start or 0)) if task.start <= last]
        return list(map(as_record, tasks if count is None else tasks[max(0, len(tasks) - count) :]))

    def _repr_html_(self) -> str:
        return cluster_html("Client", self)
