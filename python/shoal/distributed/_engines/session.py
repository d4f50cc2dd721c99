"""Futures on an engine. A call is handed over once its inputs are there, so failures spread here."""

from __future__ import annotations

import functools
import os
import queue
import secrets
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any, NoReturn

from shoal._engine import Inbox, Options, content_key, log_ended, log_planned
from shoal.distributed._engines.adapter import Adapter, Node, Started
from shoal.distributed._engines.sealing import Sealed, failure_in, of_payload, seal, size_of, unseal
from shoal.distributed._errors import Failure
from shoal.distributed._pickling import INLINE_BYTES

if TYPE_CHECKING:
    from shoal._engine import _Payload
    from shoal.distributed._engines.tasks import Given

_VALUE, _RAISED, _CANCELLED = range(3)
_NODES_SECONDS = 0.5


class Claim:
    """Keeps a value, or the task that will give it, alive."""

    def __init__(self, session: EngineSession, key: int) -> None:
        self.session, self.key, self.status = session, key, "pending"
        self.sealed: Sealed | None = None
        """The value or the exception, if it is here."""
        self.reference: Any = None
        self.fetched: Sealed | None = None
        self.contains: Sequence[Claim] = ()
        self.call: _Call | None = None
        self.watchers: list[Callable[[], None]] = []
        self.readers: list[weakref.ref[Claim]] = []

    def wait(self, seconds: float) -> bool:
        if self.status == "pending" and seconds:
            with self.session.changed:
                self.session.changed.wait_for(lambda: self.status != "pending", seconds)
        return self.status != "pending"

    def take(self, seconds: float) -> tuple[int, Any] | None:
        if not self.wait(seconds):
            return None
        if self.status == "cancelled":
            return _CANCELLED, None
        sealed, self.fetched = self.sealed or self.fetched, None
        sealed = sealed or self.session.adapter.fetch([self.reference])[0]
        return _VALUE if self.status == "finished" else _RAISED, functools.partial(unseal, sealed)

    def watch(self, inbox: Inbox, tag: int) -> None:
        with self.session.changed:
            if self.status == "pending":
                self.watchers.append(functools.partial(inbox.put, tag))
                return
        inbox.put(tag)

    def cancel(self) -> None:
        self.session.settle(self, "cancelled")

    def __del__(self) -> None:
        if self.call:
            # Letting go of its inputs on that thread keeps a long chain from needing a deep stack.
            self.session.later(self.call.abandon)


class _Call:
    """A task that has not ended."""

    def __init__(
        self, name: str, call: bytes, inputs: Sequence[Claim], kept: Sequence[Claim], wishes: dict[str, Any]
    ) -> None:
        self.name, self.call, self.inputs, self.wishes = name, call, inputs, wishes
        self.needs = reachable([*inputs, *kept])
        self.run, self.lacking, self.start = wishes["run"] or 0, 0, 0.0
        self.started: Started | None = None

    def abandon(self) -> None:
        log_planned(self.run, self.name, -1)
        if self.started:
            self.started.cancel()


def reachable(claims: Iterable[Claim]) -> list[Claim]:
    """With those whose futures are inside their values."""
    found, unread = dict[int, Claim](), list(claims)
    while unread:
        if (claim := unread.pop()).key not in found:
            found[claim.key] = claim
            unread += claim.contains
    return list(found.values())


class EngineSession:
    """Has the methods of `Session` that futures use."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter, self.changed, self.identity = adapter, threading.Condition(), secrets.randbits(64)
        self._claims = weakref.WeakValueDictionary[int, Claim]()
        self._detached: set[Claim] = set()
        self._numbers: dict[str | None, int] = {None: 0}
        self._listed: tuple[float, list[Node]] = 0, []
        self._owner: int | None = os.getpid()
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.later = self._work.put
        self._thread = threading.Thread(target=self._serve, name="shoal-session", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while work := self._work.get():
            try:
                work()
            except Exception:  # noqa: BLE001
                sys.excepthook(*sys.exc_info())
            del work

    @property
    def is_closed(self) -> bool:
        return self._owner != os.getpid()

    def close(self) -> None:
        if self.is_closed:
            return
        self._owner = None
        self.cancel_all()
        self.later(None)
        self._thread.join()
        self.adapter.close()

    def cancel_all(self) -> None:
        for claim in list(self._claims.values()):
            claim.cancel()

    def flush(self) -> None:
        if self.is_closed:
            raise ConnectionAbortedError("the client or its cluster is closed")

    def number_of(self, address: str | None) -> int:
        """What the event log calls a node."""
        return self._numbers.setdefault(address, len(self._numbers))

    def nodes(self, may_be_stale: bool = False) -> list[Node]:
        self.flush()
        if not may_be_stale or time.monotonic() > self._listed[0] + _NODES_SECONDS:
            self._listed = (
                time.monotonic(),
                sorted(self.adapter.nodes(), key=lambda node: self.number_of(node.address)),
            )
        return self._listed[1]

    def order(self, order: str = "report", workers: int = 0) -> dict[str, Any]:
        if order != "report":
            raise self.adapter.lacks("way to resize the cluster", "use the cluster's own methods")
        nodes = self.nodes()
        return {"workers": nodes, "wanted": len(nodes), "failure": None}

    def mail(self, *details: object) -> NoReturn:
        raise self.adapter.lacks("locks, queues, variables, events, metadata or published datasets")

    def known(self, key: int) -> Claim | None:
        claim = self._claims.get(key)
        return claim if claim and claim.status != "cancelled" else None

    def promise(self, key: int | None = None) -> Claim:
        self.flush()
        claim = Claim(self, key or secrets.randbits(128))
        self._claims[claim.key] = claim
        return claim

    def hold(self, key: int) -> Claim:
        if (claim := self.known(key)) is None:
            (claim := self.promise(key)).cancel()
        return claim

    def put(self, key: int | None, payload: _Payload, contains: Sequence[Claim]) -> Claim:
        claim = self.promise(key)
        self.fulfil(claim.key, True, payload, contains)
        return claim

    def fulfil(self, key: int, is_value: bool, payload: _Payload, contains: Sequence[Claim]) -> None:
        if claim := self.known(key):
            claim.contains = contains
            self.settle(claim, "finished" if is_value else "error", of_payload(payload))

    def detach(self, claim: Claim) -> None:
        with self.changed:
            if claim.status == "pending":
                self._detached.add(claim)

    def fetch(self, claims: Sequence[Claim]) -> None:
        far = [claim for claim in claims if claim.status == "finished" and claim.sealed is None]
        for claim, sealed in zip(far, self.adapter.fetch([claim.reference for claim in far]), strict=True):
            claim.fetched = sealed

    def submit(
        self,
        name: str,
        key: int | None,
        is_pure: bool,
        call: bytes,
        inputs: Sequence[Claim],
        kept: Sequence[Claim],
        options: Options,
    ) -> Claim:
        self.adapter.check(wishes := options.wishes())
        if key is None and is_pure:
            key = content_key([call, *[claim.key.to_bytes(16) for claim in inputs]])
        with self.changed:
            if key and (known := self.known(key)):
                return known
            claim = self.promise(key)
            claim.call = task = _Call(name, call, inputs, kept, wishes)
            log_planned(task.run, name, 1)
            for needed in task.needs:
                if needed.status == "pending":
                    task.lacking += 1
                    needed.readers.append(weakref.ref(claim))
            if failed := next((each for each in inputs if each.status in ("error", "cancelled")), None):
                self.settle(claim, failed.status, failed.sealed)
            elif not task.lacking:
                self.later(functools.partial(self._launch, weakref.ref(claim)))
        return claim

    def settle(self, first: Claim, status: str, sealed: Sealed | None = None) -> None:
        """Ends a task, and those that fail with it. Only cancelling changes one that has ended."""
        with self.changed:
            ending = [first]
            while ending:
                claim = ending.pop()
                if claim.status != "pending" and (status != "cancelled" or claim is not first):
                    continue
                claim.sealed, claim.status = sealed, status
                if status != "finished":
                    claim.reference = None
                if claim.call:
                    self.later(claim.call.abandon)
                readers, watchers = [each() for each in claim.readers], claim.watchers
                claim.call, claim.readers, claim.watchers = None, [], []
                self._detached.discard(claim)
                for watcher in watchers:
                    watcher()
                for reader in readers:
                    if not (reader and reader.call):
                        continue
                    reader.call.lacking -= 1
                    if status != "finished" and claim in reader.call.inputs:
                        ending.append(reader)
                    elif not reader.call.lacking:
                        self.later(functools.partial(self._launch, weakref.ref(reader)))
            self.changed.notify_all()

    def given(self, claims: Iterable[Claim]) -> tuple[Given, list[Any]]:
        """What a job needs to read futures that have ended, and the references among that."""
        enclosed, far = dict[int, Any](), dict[int, Any]()
        for claim in reachable(claims):
            if claim.status != "finished":
                cancelled = CancelledError("a future that this task was given has been cancelled")
                enclosed[claim.key] = "raised", claim.sealed or seal(Failure(cancelled), "an exception")[0]
            elif claim.sealed and size_of(claim.sealed) <= INLINE_BYTES:
                enclosed[claim.key] = claim.sealed
            else:
                if claim.reference is None:
                    claim.reference = self.adapter.keep(claim.sealed)
                far[claim.key] = claim.reference
        return (self.adapter.address, enclosed, list(far)), list(far.values())

    def _launch(self, weak: weakref.ref[Claim]) -> None:
        if not ((claim := weak()) and (task := claim.call)):
            return

        def done(address: str | None, head: Any) -> None:
            self.later(functools.partial(self._end, weak, address, head))

        task.start = time.monotonic()
        try:
            given, references = self.given(task.needs)
            keys = [each.key for each in task.inputs]
            job = "call", (task.name, task.call, keys, task.wishes["retries"], given)
            task.started = self.adapter.submit(task.name, job, references, 1, task.wishes, done)
        except Exception as error:  # noqa: BLE001
            done(None, error)

    def _end(self, weak: weakref.ref[Claim], address: str | None, head: Any) -> None:
        failure = failure_in(head)
        with self.changed:
            if not ((claim := weak()) and (task := claim.call)):
                return
            claim.call, node = None, self.number_of(address)
            if failure is not None:
                log_ended(
                    task.run,
                    task.name,
                    node,
                    time.monotonic() - task.start,
                    "".join(traceback.format_exception(failure)),
                )
                self.settle(claim, "error", seal(Failure(failure), "an exception")[0])
                return
            small, keys, seconds = head
            claim.contains = [each for each in task.needs if str(each.key) in keys]
            claim.reference = None if small or not task.started else task.started.references[0]
            log_ended(task.run, task.name, node, seconds, None)
            self.settle(claim, "finished", small)
