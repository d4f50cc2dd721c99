"""The part of a client that runs collections and graphs, and reads wishes for where and when."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import shoal
from shoal._annotations import wishes_for_all
from shoal._engine import Executor
from shoal._executor import executor_settings, get_executor
from shoal.base import AnyLazy, lazy_values
from shoal.distributed._graphs import ClientExecutor, submit_delayed


class Collections:
    _executor: Any = ClientExecutor

    def _wishes(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """As `_checked_wishes`, over those of any open `annotate` block."""
        own = self._checked_wishes(*args, **kwargs)
        return self._checked_wishes(**annotated) | own if (annotated := wishes_for_all()) else own

    def _checked_wishes(
        self: Any,
        workers: Any = None,
        allow_other_workers: bool = False,
        resources: Mapping[str, float] | None = None,
        retries: int | None = None,
        priority: float = 0,
        fifo_timeout: Any = None,
    ) -> dict[str, Any]:
        """The keywords of `Options`."""
        wishes: dict[str, Any] = {}
        if workers is not None:
            wishes = {
                "workers": self._addresses(workers, not allow_other_workers),
                "is_loose": allow_other_workers,
            }
        elif allow_other_workers:
            raise ValueError("allow_other_workers needs workers")
        if resources:
            available = self._cluster_settings()["resources"]
            for name, amount in resources.items():
                if not 0 <= amount <= available.get(name, 0):
                    raise ValueError(f"no worker has {amount} of the resource {name!r}; each has {available}")
            wishes["resources"] = sorted(resources.items())
        if retries:
            if not hasattr(retries, "__index__") or retries < 0:
                raise ValueError(f"retries must be an integer of 0 or more, not {retries!r}")
            wishes["retries"] = retries
        if priority:
            wishes["priority"] = max(-(2**63), min(2**63 - 1, round(priority * 1000)))
        return wishes

    def __shoal_executor__(self: Any, settings: dict[str, Any]) -> Executor:
        return self._executor(self, settings, self._wishes())

    def compute(
        self: Any,
        collections: Any,
        sync: bool = False,
        optimize_graph: bool = True,
        traverse: bool = True,
        **wishes: Any,
    ) -> Any:
        """Start a lazy value, or those in a list, and return futures, or with `sync` the results.

        The keywords `workers`, `allow_other_workers`, `resources`, `retries` and `priority` are `submit`'s.
        """
        is_many = isinstance(collections, (list, tuple, set, frozenset, Iterator))
        items = list(collections) if is_many else [collections]
        if traverse:
            items = [
                item if isinstance(item, AnyLazy) or not lazy_values(item) else shoal.delayed(item)
                for item in items
            ]
        lazy, wishes = [item for item in items if isinstance(item, AnyLazy)], self._wishes(**wishes)
        futures = submit_delayed(self, lazy, wishes)
        started = iter(
            self._background.start(self, lazy, optimize_graph, wishes) if futures is None else futures
        )
        items = [next(started) if isinstance(item, AnyLazy) else item for item in items]
        result = items if is_many else items[0]
        return self.gather(result) if sync else result

    def persist(self: Any, collections: Any, optimize_graph: bool = True, **wishes: Any) -> Any:
        """As `shoal.persist`, for a lazy value or a list of them, with the keywords of `compute`."""
        executor = self._executor(self, executor_settings(), self._wishes(**wishes))
        return shoal.persist(collections, optimize_graph=optimize_graph, scheduler=executor)[0]

    def get(self: Any, dsk: Any, keys: Any, sync: bool = True, **wishes: Any) -> Any:
        """As `shoal.get`, but with lists of results, or without `sync` of futures."""
        from shoal._task_graphs import Tasks, leaves, packed

        tasks = leaves(Tasks(dsk).nested(keys))
        if sync and not self.asynchronous:
            executor = get_executor(self, wishes.pop("num_workers", None), wishes)
            return packed(keys, iter(executor.compute(tasks, True)), list)
        if (started := submit_delayed(self, tasks, self._wishes(**wishes))) is None:
            raise NotImplementedError("a graph that holds Shoal's collections gives no futures; use compute")
        futures = packed(keys, iter(started), list)
        return self.gather(futures) if sync else futures
