"""A backend for joblib, which runs its batches on a client."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

from joblib import parallel_config
from joblib.parallel import AutoBatchingMixin, ParallelBackendBase

from shoal.distributed._client import Client, get_client, worker_client
from shoal.distributed._current import thread


def _run_batch(shapes: list[tuple[int, list[str]]], *flat: Any) -> list[Any]:
    values, results = iter(flat), []
    # What a call spreads out in turn stays on its worker, as the other workers have batches of their own.
    with parallel_config(backend="sequential"):
        for count, keywords in shapes:
            function, *args = itertools.islice(values, count + 1)
            results.append(function(*args, **{keyword: next(values) for keyword in keywords}))
    return results


class Backend(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    """`scatter` lists data to keep on the cluster between calls. Other keywords are `Client.compute`'s."""

    default_n_jobs = -1
    supports_retrieve_callback = True

    def __init__(
        self,
        scheduler_host: str | None = None,
        scatter: Sequence[Any] = (),
        client: Client | None = None,
        wait_for_workers_timeout: Any = 10,
        nesting_level: int | None = None,
        **wishes: Any,
    ) -> None:
        super().__init__(nesting_level=nesting_level)
        self.client, self._timeout = client or get_client(scheduler_host), wait_for_workers_timeout
        self._executor = self.client.get_executor(**wishes)
        self._scattered = self.client.scatter(list(scatter or ()), asynchronous=False)

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 has no meaning")
        self.client.wait_for_workers(1, self._timeout or None, asynchronous=False)
        # With one, joblib would make the calls in this process.
        return max(2, sum(self.client.nthreads(asynchronous=False).values()))

    def submit(self, func: Any, callback: Callable[[Future[Any]], object]) -> Future[Any]:
        # Each is an argument of its own, so that the cluster stores a large one once for all batches.
        flat = [part for function, args, kwargs in func.items for part in (function, *args, *kwargs.values())]
        shapes = [(len(args), list(kwargs)) for _, args, kwargs in func.items]
        future = self._executor.submit(_run_batch, shapes, *flat)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for future in list(self._executor._unfinished):
            future.cancel()

    def terminate(self) -> None:
        self.reset_batch_stats()

    @contextlib.contextmanager
    def retrieval_context(self) -> Iterator[None]:
        with worker_client() if thread.job else contextlib.nullcontext():
            yield
