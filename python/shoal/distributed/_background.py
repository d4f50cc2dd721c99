"""Futures of collections. Planning, and making pandas objects of results, take a thread of this process."""

from __future__ import annotations

import contextlib
import threading
from typing import TYPE_CHECKING, Any

from shoal._engine import Claim
from shoal._executor import executor_settings
from shoal.base import Lazy, evaluate
from shoal.distributed._errors import Failure
from shoal.distributed._future import Future
from shoal.distributed._pickling import pack

if TYPE_CHECKING:
    from shoal.distributed._client import Client


class Background:
    """A client's computations, each of which goes on while the client has a claim on one of its results."""

    def __init__(self) -> None:
        self._kept: dict[int, set[Claim]] = {}

    def keep(self, claim: Claim) -> None:
        """Finish the claim's computation, if it is one of these, even if its future is dropped."""
        if self._kept and (kept := self._kept.get(claim.key)) is not None and not kept:
            kept.add(claim)

    def start(self, client: Client, lazy: list[Lazy], optimize: bool, wishes: dict[str, Any]) -> list[Future]:
        session = client._session
        futures = [Future(client, session.promise(), type(item).__name__.lower()) for item in lazy]
        session.flush()
        keys, settings = [future._claim.key for future in futures], executor_settings()
        self._kept.update({key: set() for key in keys})

        def is_wanted() -> bool:
            return any(map(session.known, keys))

        def work() -> None:
            try:
                executor = client._executor(client, settings, wishes, is_wanted=is_wanted)
                with client.as_current():
                    results = evaluate(lazy, "__shoal_compute__", executor, optimize)
                outcomes = [(True, *pack(result, "a result")) for result in results]
            except BaseException as error:  # noqa: BLE001
                outcomes = [(False, *pack(Failure(error), "an exception"))] * len(keys)
            with contextlib.suppress(ConnectionError):
                for key, outcome in zip(keys, outcomes, strict=True):
                    session.fulfil(key, *outcome)
                session.flush()
            for key in keys:
                del self._kept[key]

        threading.Thread(target=work, name="shoal-compute", daemon=True).start()
        return futures
