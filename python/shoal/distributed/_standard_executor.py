"""A client as an executor of `concurrent.futures`."""

from __future__ import annotations

import concurrent.futures
import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from shoal.distributed._future import Future, value_of

if TYPE_CHECKING:
    from shoal.distributed._client import Client


class StandardExecutor(concurrent.futures.Executor):
    def __init__(self, client: Client, is_pure: bool, wishes: dict[str, Any]) -> None:
        self._client, self._is_pure, self._wishes = client, is_pure, wishes
        self._unfinished: set[concurrent.futures.Future[Any]] = set()
        self._is_shut_down = False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> concurrent.futures.Future[Any]:
        if self._is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")
        (future,) = self._client._submit(fn, [args], kwargs, None, self._is_pure, self._wishes)
        standard = concurrent.futures.Future[Any]()

        def pass_on(future: Future) -> None:
            if future.cancelled():
                standard.cancel()
            if standard.set_running_or_notify_cancel():
                try:
                    standard.set_result(value_of(future))
                except BaseException as error:  # noqa: BLE001
                    standard.set_exception(error)

        def ended(standard: concurrent.futures.Future[Any]) -> None:
            self._unfinished.discard(standard)
            with contextlib.suppress(ConnectionError):
                future.cancel(asynchronous=False) if standard.cancelled() else future.release()

        self._unfinished.add(standard)
        standard.add_done_callback(ended)
        future.add_done_callback(pass_on)
        return standard

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_shut_down = True
        unfinished = list(self._unfinished)
        if cancel_futures:
            unfinished = [standard for standard in unfinished if not standard.cancel()]
        if wait:
            concurrent.futures.wait(unfinished)
