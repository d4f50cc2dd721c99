"""Collections on an engine. The driver is Rust's, and a courier carries its batches."""

from __future__ import annotations

import queue
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any, Self

from shoal._annotations import Annotated
from shoal._engine import Executor, Plan, Task, machine
from shoal._executor import checkpoint
from shoal._writing import is_commit
from shoal.base import evaluate
from shoal.distributed._current import SLICE_SECONDS, thread, wait_for
from shoal.distributed._engines.adapter import Started
from shoal.distributed._engines.sealing import Sealed, checked, failure_in, seal, size_of, unseal
from shoal.distributed._engines.session import Claim, EngineSession, reachable
from shoal.distributed._graphs import ClientExecutor, _in_order
from shoal.distributed._pickling import INLINE_BYTES

_MOST_FUNCTIONS = 1000


class Courier:
    """What the driver calls, for one computation. Rows that were persisted keep it, to be read through."""

    def __init__(self, client: Any, wishes: dict[str, Any], is_wanted: Callable[[], bool]) -> None:
        self._client, self._wishes, self._is_wanted = client, wishes, is_wanted
        self._session: EngineSession = client._session
        self._addresses: dict[int, str] = {}
        self._out: dict[int, Started] = {}
        self._ended: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._needed: list[Claim] = []
        self._functions: dict[int, tuple[object, Sealed]] = {}
        self._large: dict[int, tuple[object, Claim | None]] = {}

    def nodes(self) -> list[tuple[int, int, int]]:
        wanted, needs = self._wishes.get("workers"), self._wishes.get("resources", ())
        nodes = self._session.nodes(may_be_stale=True)
        nodes = [
            node for node in nodes if all(node.resources.get(name, 0) >= amount for name, amount in needs)
        ]
        nodes = [node for node in nodes if not wanted or node.address in wanted]
        self._addresses = {self._session.number_of(node.address): node.address for node in nodes}
        found = [(self._session.number_of(node.address), node.threads, node.process_memory) for node in nodes]
        # A cluster that adapts starts workers only once it has tasks.
        return found or [(0, 1, machine()[1])]

    def seal(self, value: object) -> tuple[Sealed | int, int]:
        """A large object goes with the first batch that has it, and for any others is stored once."""
        if known := self._functions.get(id(value)):
            return known[1], 0
        if type(value) is Annotated and value.wishes:
            raise self._session.adapter.lacks(
                "annotations for single calls within a frame, array or bag", "pass them to compute()"
            )
        seen, claim = self._large.get(id(value), (None, None))
        if claim is None:
            sealed, claims = seal(value, "a function or value")
            self._check_own(claims)
            if size_of(sealed) <= INLINE_BYTES or seen is None:
                self._needed += claims
                if size_of(sealed) > INLINE_BYTES:
                    self._large[id(value)] = value, None
                elif callable(value) and not claims:
                    if len(self._functions) == _MOST_FUNCTIONS:
                        self._functions.clear()
                    self._functions[id(value)] = value, sealed
                return sealed, 0
            claim = self._session.promise()
            claim.contains, self._large[id(value)] = claims, (value, claim)
            self._session.settle(claim, "finished", sealed)
        self._needed.append(claim)
        return claim.key, 0

    def _check_own(self, claims: list[Any]) -> None:
        if any(getattr(claim, "session", None) is not self._session for claim in claims):
            raise ValueError("a task was given a future that belongs to another client")

    def open(self, sealed: Sealed) -> object:
        outer, thread.client = thread.client, self._client
        try:
            return unseal(sealed)
        finally:
            thread.client = outer

    def _start(
        self, name: str, node: int, job: Any, inputs: list[Any], bundles: int, done: Callable[..., None]
    ) -> Started:
        self._session.flush()
        wishes = self._wishes
        if node in self._addresses:
            is_loose = wishes.get("is_loose", True)
            workers = [self._addresses[node]] if is_loose else wishes["workers"]
            wishes = wishes | {"workers": workers, "is_loose": is_loose}
        return self._session.adapter.submit(name, ("batch", job), inputs, bundles, wishes, done)

    def submit(self, ticket: int, name: str, node: int, batch: Any, sources: list[Any], bundles: int) -> None:
        needed, self._needed = reachable(self._needed), []
        for claim in needed:
            wait_for(claim.wait)
        given, references = self._session.given(needed)
        ended = self._ended
        self._out[ticket] = self._start(
            name, node, (batch, given), references + sources, bundles, lambda *end: ended.put((ticket, *end))
        )

    def wait(self) -> tuple[int, int, Any, list[Any]] | None:
        """A batch's ticket, its node, its report or its exception, and references to its bundles."""
        try:
            ticket, address, head = self._ended.get(timeout=SLICE_SECONDS)
        except queue.Empty:
            ticket = None
        self._session.flush()
        checkpoint()
        if not self._is_wanted():
            raise CancelledError
        if ticket is None or (started := self._out.pop(ticket, None)) is None:
            return None
        failure = failure_in(head)
        return (
            ticket,
            self._session.number_of(address),
            tuple(head) if failure is None else failure,
            started.references,
        )

    def call(self, ticket: int, name: str, node: int, batch: Any, sources: list[Any], bundles: int) -> Any:
        ended = queue.SimpleQueue[Any]()
        job = batch, self._session.given([])[0]
        started = self._start(name, node, job, sources, bundles, lambda _, head: ended.put(head))
        head = ended.get()
        del started
        return tuple(checked(head))

    def fetch(self, references: list[Any]) -> list[Any]:
        return [tuple(checked(bundle)) for bundle in self._session.adapter.fetch(references)]

    def finish(self) -> None:
        """Stop what is still out, and let go of what was sent."""
        while self._out:
            self._session.later(self._out.popitem()[1].cancel)
        self._needed, self._functions, self._large = [], {}, {}


def _same(value: object) -> object:
    return value


class EngineExecutor(ClientExecutor):
    """With `keeps`, the partitions of its results stay on the cluster."""

    _courier: Courier
    _settings: dict[str, Any]

    def __new__(
        cls,
        client: Any,
        settings: dict[str, Any],
        wishes: dict[str, Any],
        is_wanted: Callable[[], bool] = lambda: True,
        keeps: bool = False,
    ) -> Self:
        client._session.adapter.check(wishes)
        courier = Courier(client, wishes, is_wanted)
        engine = courier, client._session.identity, keeps, wishes.get("retries", 0)
        limit = settings["memory_limit"] or machine()[1]
        self = Executor.__new__(cls, **settings, result_limit=limit, engine=engine)
        self._client, self._wishes, self._courier, self._settings = client, wishes, courier, settings
        self._has_own_width = settings["workers"] is not None
        return self

    def compute(self, roots: Sequence[Task | Plan], optimize: bool) -> list[Any]:
        # Calls with wishes of their own cannot share a batch.
        if any(type(task._function) is Annotated for task in _in_order(roots) or ()):
            return super().compute(roots, optimize)
        # The engine may run a task twice, which must not happen to the step that moves files into place.
        commits: Any = roots if all(map(is_commit, roots)) else None
        if commits:
            roots = [Task(_same, "written", commit._arguments[-1:], traverse=False) for commit in commits]
        try:
            values = Executor.compute(self, roots, optimize)
        finally:
            self._courier.finish()
        if not commits:
            return values
        finished: dict[int, Any] = {}
        for commit, written in zip(commits, values, strict=True):
            if commit._token not in finished:
                finished[commit._token] = commit._function(*commit._arguments[:-1], written)
        return [finished[commit._token] for commit in commits]

    def hold(self, lazy: Sequence[Any], optimize: bool) -> list[Any]:
        if futures := self._submit(lazy):
            return self._as_delayed(lazy, futures)
        keeper = EngineExecutor(self._client, self._settings, self._wishes, keeps=True)
        return evaluate(list(lazy), "__shoal_persist__", keeper, optimize)
