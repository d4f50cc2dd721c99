"""Ends chosen workers, and fits their number to the work."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import TYPE_CHECKING, Any

from shoal._engine import machine
from shoal.distributed import _plugins
from shoal.distributed._asynchronous import blocking
from shoal.distributed._calls import Resident
from shoal.distributed._current import get_worker, wait_for
from shoal.utils import parse_timedelta

if TYPE_CHECKING:
    from shoal.distributed._cluster import LocalCluster

_POLL_SECONDS = 0.002


def _leave() -> None:
    try:
        _plugins.remove_all()
    finally:
        # The cluster ends a worker that has hung up, with the processes that it started.
        get_worker()._session.close()


def _has_actors() -> bool:
    return len(Resident.alive) > 0


class Resizing:
    """The methods of a client that end workers."""

    def _end_workers(self: Any, workers: Any, timeout: Any) -> dict[str, Any]:
        if not self._cluster_settings()["processes"]:
            raise NotImplementedError("workers can be taken away only with processes=True")
        known = self.scheduler_info()["workers"]
        ending = {address: known[address] for address in self._addresses(workers)} if workers else {}
        futures = self._start_everywhere(_leave, (), list(ending)) if ending else {}

        def are_gone(seconds: float) -> bool:
            time.sleep(min(seconds, _POLL_SECONDS))
            return futures.keys().isdisjoint(self._addresses(None))

        wait_for(are_gone, timeout)
        return ending

    def _idle_workers(self: Any) -> list[str]:
        workers = self.scheduler_info()["workers"]
        idle = [address for address, worker in workers.items() if not worker["metrics"]["tasks"]]
        keeps = self.run(_has_actors, workers=idle, on_error="ignore", asynchronous=False) if idle else {}
        return [address for address, has_actors in keeps.items() if not has_actors]

    @blocking
    def retire_workers(self: Any, workers: Any = None, close_workers: bool = True) -> dict[str, Any]:
        """End these workers, or else the idle ones, for good. Their running tasks start again elsewhere."""
        if not close_workers:
            raise NotImplementedError("a worker cannot leave the cluster and live on")
        wanted = self._session.order()["wanted"]
        ended = self._end_workers(self._idle_workers() if workers is None else workers, None)
        # The newest go first, and those are the replacements.
        self._session.order("scale", max(0, wanted - len(ended)))
        return ended

    @blocking
    def restart_workers(self: Any, workers: Any, timeout: Any = None) -> dict[Any, str]:
        """Replace these workers by new ones, which have new names. No future is lost."""
        workers = [workers] if isinstance(workers, (str, int)) else list(workers)
        for worker in workers:
            self._addresses(worker)
        self._end_workers(workers, timeout)
        self._wait_for_workers(None, timeout)
        return dict.fromkeys(workers, "OK")


class Adaptive:
    """Doubles a cluster's workers while all are busy, and ends those that stay idle.

    One worker always stays, since only a worker can show that there is work.
    """

    def __init__(
        self,
        cluster: LocalCluster,
        interval: Any = "1s",
        minimum: int = 0,
        maximum: float | None = None,
        wait_count: int = 3,
    ) -> None:
        if not cluster.processes:
            raise NotImplementedError("a cluster can adapt only with processes=True")
        self.minimum, self.wait_count = max(1, minimum), wait_count
        fitting = max(self.minimum, machine()[0] // cluster._settings["threads"])
        self.maximum = fitting if maximum is None or maximum == float("inf") else int(maximum)
        self.interval = parse_timedelta(interval) or 0
        if self.maximum < self.minimum:
            raise ValueError(f"maximum must be at least 1 and at least minimum, not {maximum}")
        if self.interval <= 0:
            raise ValueError(f"interval must be a positive time, not {interval!r}")
        self._client, self._is_stopped = cluster._control, threading.Event()
        self._idle_for: dict[str, int] = {}
        self._thread = threading.Thread(target=self._watch, name="shoal-adaptive", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Leave the number of workers as it is."""
        self._is_stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        with contextlib.suppress(ConnectionError):
            while not self._is_stopped.is_set():
                # A worker that it was about to ask may have died.
                with contextlib.suppress(ValueError):
                    self._adapt()
                self._is_stopped.wait(self.interval)

    def _adapt(self) -> None:
        client = self._client
        wanted, workers = client._session.order()["wanted"], client.scheduler_info()["workers"].values()
        is_full = len(workers) >= wanted and all(each["metrics"]["tasks"] for each in workers)
        if (count := max(self.minimum, min(self.maximum, wanted * 2 if is_full else wanted))) != wanted:
            client._session.order("scale", count)
            return
        self._idle_for = {address: self._idle_for.get(address, 0) + 1 for address in client._idle_workers()}
        spare = [address for address, checks in self._idle_for.items() if checks >= self.wait_count]
        if spare := spare[: wanted - self.minimum]:
            client.retire_workers(spare)
