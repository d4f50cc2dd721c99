"""What runs on an engine's workers."""

from __future__ import annotations

import contextlib
import functools
import pickle
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from shoal._engine import run_batch
from shoal.distributed._current import thread
from shoal.distributed._engines.adapter import Job
from shoal.distributed._engines.sealing import Sealed, checked, seal, size_of, unseal
from shoal.distributed._errors import Failure
from shoal.distributed._pickling import INLINE_BYTES
from shoal.distributed._plugins import call_with_worker, completed

# The cluster's address, the outcomes of futures that a job encloses, and the keys of those in its inputs.
Given = tuple[str, dict[int, Any], list[int]]


class Guest:
    """What `get_worker` gives. Plugins and tasks may set attributes of their own on it."""

    def __init__(self, address: str, folder: str | None) -> None:
        self.address = self.id = self.name = address
        self.local_directory = folder or tempfile.gettempdir()
        self.plugins: dict[str, Any] = {}

    @property
    def client(self) -> NoReturn:
        raise NotImplementedError("a task on Ray or Dask cannot submit tasks; submit them from the client")

    _session = client

    def __repr__(self) -> str:
        return f"<Worker {self.address!r}>"


_guest = functools.cache(Guest)


class _Settled:
    """The claim of a future that has come with a job."""

    def __init__(self, key: int, outcome: Any) -> None:
        self.key, self._outcome = key, outcome
        self.status = "error" if outcome is None or isinstance(outcome[0], str) else "finished"

    def wait(self, seconds: float) -> bool:
        return True

    def take(self, seconds: float) -> tuple[int, Any]:
        if self._outcome is None:
            raise NotImplementedError("on Ray or Dask, a task can read only the futures that it was given")
        if self.status == "error":
            return 1, functools.partial(unseal, self._outcome[1])
        return 0, functools.partial(unseal, self._outcome, False)


class _Visitor:
    """Stands in for the client, and for its session, towards the futures inside a job."""

    _is_open, asynchronous = True, False

    def __init__(self, given: Given, inputs: Sequence[Any]) -> None:
        self._address, enclosed, keys = given
        self.outcomes = enclosed | dict(zip(keys, inputs, strict=False))
        self._opened: dict[int, tuple[object, object]] = {}

    @property
    def _session(self) -> _Visitor:
        return self

    _background = _session

    def hold(self, key: int) -> _Settled:
        return _Settled(key, self.outcomes.get(key))

    def keep(self, claim: object = None) -> None:
        pass

    flush = keep

    @contextlib.contextmanager
    def receiving(self) -> Iterator[None]:
        outer, thread.client = thread.client, self  # type: ignore[assignment]
        try:
            yield
        finally:
            thread.client = outer

    def seal(self, value: object) -> tuple[Sealed, int]:
        sealed = seal(value, "the result of a task")[0]
        return sealed, size_of(sealed)

    def open(self, sealed: Sealed | int) -> object:
        """What many tasks share comes as one object, or as a future's key, and is opened once."""
        found = self.outcomes[sealed] if isinstance(sealed, int) else sealed
        if id(found) not in self._opened:
            with self.receiving():
                self._opened[id(found)] = found, unseal(found)
        return self._opened[id(found)][1]


class _Inputs:
    """A call's inputs, as `thread.job` has them."""

    def __init__(self, outcomes: list[Sealed]) -> None:
        self._outcomes, self._opened = outcomes, dict[int, object]()

    def input(self, position: int, unpack: object = None) -> Any:
        if position not in self._opened:
            self._opened[position] = unseal(self._outcomes[position], False)
        return self._opened[position]

    def payload(self, position: int) -> Callable[[], Any]:
        return functools.partial(unseal, self._outcomes[position])


def run(place: tuple[str, str | None], job: Job, inputs: Sequence[Any], outputs: int) -> list[Any]:
    """The job's head, and then its outputs."""
    outer, thread.worker = thread.worker, _guest(*place)  # type: ignore[assignment]
    try:
        return _JOBS[job[0]](*job[1], *inputs)
    except KeyboardInterrupt:
        raise  # It is how Ray cancels a task.
    except BaseException as error:  # noqa: BLE001
        return [("raised", seal(Failure(error), "an exception")[0])] * (1 + outputs)
    finally:
        thread.worker = outer


def _batch(batch: Any, given: Given, *inputs: Any) -> list[Any]:
    return run_batch(batch, list(map(checked, inputs[len(given[2]) :])), _Visitor(given, inputs))


def _call(name: str, call: bytes, keys: list[int], retries: int, given: Given, *inputs: Any) -> list[Any]:
    """The head has the result if that is small, the keys of the futures in it, and the seconds."""
    visitor, start = _Visitor(given, inputs), time.perf_counter()

    def attempt() -> object:
        own = _Inputs([visitor.outcomes[key] for key in keys])
        thread.job = own  # type: ignore[assignment]
        try:
            with visitor.receiving():
                function, args = own.input(0), pickle.loads(call)
        finally:
            thread.job = None
        return completed(function(*args) if type(args) is tuple else function(*args[0], **args[1]))

    for _ in range(retries):
        with contextlib.suppress(Exception):
            result = attempt()
            break
    else:
        result = attempt()
    sealed, claims = seal(result, f"the result of {name}")
    small, large = (sealed, None) if size_of(sealed) <= INLINE_BYTES else (None, sealed)
    return [(small, [str(claim.key) for claim in claims], time.perf_counter() - start), large]


def _function(call: Sealed) -> list[Any]:
    return [seal(completed(call_with_worker(*unseal(call))), "a result")[0]]


def _plugin(name: str, sealed: Sealed | None) -> list[Any]:
    worker: Any = thread.worker
    if sealed is None:
        plugin, method = worker.plugins.pop(name, None), "teardown"
    else:
        plugin, method = worker.plugins.setdefault(name, unseal(sealed)), "setup"
    if hasattr(plugin, method):
        completed(getattr(plugin, method)(worker))
    return [(None,)]


_JOBS: dict[str, Callable[..., list[Any]]] = {
    "batch": _batch,
    "call": _call,
    "function": _function,
    "plugin": _plugin,
    "greet": lambda: [(None,)],
}
