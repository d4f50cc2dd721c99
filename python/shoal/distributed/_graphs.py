"""Collections on a cluster.

A graph of delayed calls becomes one task for each call. Any other graph is one task, its *plan*, which runs
the native steps on threads and hands each step that needs Python to whichever worker is free.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any, Self

from shoal._annotations import Annotated
from shoal._computation import Computation
from shoal._engine import Claim, Executor, Options, Parcel, Plan, Task, machine
from shoal.delayed import Delayed
from shoal.distributed._calls import Call, Sender
from shoal.distributed._current import SLICE_SECONDS, get_worker, secede, wait_for
from shoal.distributed._future import Future, value_of
from shoal.distributed._pickling import Later
from shoal.distributed._waiting import values

if TYPE_CHECKING:
    from shoal.distributed._client import Client

# Enough for what most of a graph's tasks share, and too few to keep its data alive.
_MOST_REMEMBERED = 16


def _in_order(roots: Sequence[Any]) -> list[Task] | None:
    """The tasks, each after those that it reads, unless a root needs more than delayed calls."""
    order, seen = [], set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        item, is_due = stack.pop()
        if is_due:
            order.append(item)
        elif not isinstance(item, Task):
            return None
        elif item._token not in seen:
            seen.add(item._token)
            if not item._is_container:
                stack.append((item, True))
            stack += [(inner, False) for inner in item._arguments[::-1] if isinstance(inner, (Task, Plan))]
    return order


def _call(function: Callable[..., Any], *args: object) -> object:
    return function(*args)


def _form(call: Call, value: Any, place: int | str, claims: dict[int, Claim]) -> Any:
    if not isinstance(value, Task):
        return call.argument(value, place, is_shared=True, resolves=False)
    if value._is_container:
        return Later(
            _call, *[_form(call, item, place, claims) for item in (value._function, *value._arguments)]
        )
    return call.input(claims[value._token])


class _TaskOptions:
    """The options of a graph's tasks: `wishes` for all, under those that a task was annotated with."""

    def __init__(self, client: Client, wishes: dict[str, Any]) -> None:
        self.client, self.wishes, self.usual = client, wishes, Options(**wishes)
        self.known: dict[str, Options] = {}

    def of(self, function: object) -> Options:
        if type(function) is not Annotated or not self.client._heeds_annotations:
            return self.usual
        if (text := repr(function.wishes)) not in self.known:
            self.known[text] = Options(**self.wishes | self.client._checked_wishes(**function.wishes))
        return self.known[text]


def submit_delayed(client: Client, roots: Sequence[Any], wishes: dict[str, Any]) -> list[Future] | None:
    """The futures of the roots, unless one needs more than delayed calls."""
    return None if (order := _in_order(roots)) is None else _submit_in_order(client, roots, order, wishes)


def _submit_in_order(
    client: Client, roots: Sequence[Any], order: list[Task], wishes: dict[str, Any]
) -> list[Future]:
    sender, claims, options = Sender(client), dict[int, Claim](), _TaskOptions(client, wishes)

    for task in order:
        name, arguments, keywords = task._name, task._arguments, task._keywords
        if task._function is value_of and arguments[0].client._address == client._address:
            claims[task._token] = arguments[0]._lent()
            continue
        function = task._function.function if type(task._function) is Annotated else task._function
        call = Call(sender, name, sender.function(function, name))
        count = len(arguments) - len(keywords)
        args = [_form(call, value, place, claims) for place, value in enumerate(arguments[:count], 1)]
        kwargs = {
            place: _form(call, value, place, claims)
            for place, value in zip(keywords, arguments[count:], strict=True)
        }
        claims[task._token] = call.submit(args, kwargs, options.of(task._function), task._token)
    sender.session.flush()
    return [Future(client, claims[root._token], root._name, getattr(root, "key", None)) for root in roots]


class Errands:
    """Sends parcels to workers for the engine, as calls of one function."""

    def __init__(
        self,
        client: Client,
        function: Callable[..., Parcel],
        wishes: dict[str, Any],
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        self.sender, self.function = Sender(client, _MOST_REMEMBERED), function
        # The engine logs the work itself.
        self.options, self.is_wanted = _TaskOptions(client, wishes | {"run": None}), is_wanted

    def _submit(self, name: str, parcels: list[Parcel]) -> Future:
        call = Call(self.sender, name, self.sender.function(self.function, name))
        forms, parts = [], [parcel.parts() for parcel in parcels]
        # A task has a parcel for its kernel and one for its inputs. A whole graph has one.
        functions = [item for item in parts[0][1] if type(item) is Annotated] if len(parts) == 2 else []
        options = self.options.of(functions[0] if functions else None)
        while parts:
            data, objects, files = parts.pop(0)
            objects = [
                call.argument(item, "a function or value", is_shared=True, resolves=False) for item in objects
            ]
            forms.append(Later(_parcel, call.argument((data, files), "rows", remembers=False), objects))
        parcels.clear()
        future = Future(self.sender.client, call.submit(forms, {}, options), name)
        self.sender.session.flush()
        return future

    def __call__(self, name: str, parcels: list[Parcel]) -> Iterator[Parcel | None]:
        future = self._submit(name, parcels)
        try:
            while not wait_for(lambda _: [future._claim.wait(SLICE_SECONDS)])[0]:
                if not self.is_wanted():
                    raise CancelledError
                yield None
            yield value_of(future)
        finally:
            # An exception's traceback would keep the future, and so its task, alive.
            with contextlib.suppress(ConnectionError):
                future.cancel(asynchronous=False) if not future.done() else future.release()


def _parcel(rest: tuple[bytes, list[Any]], objects: list[object]) -> Parcel:
    return Parcel(rest[0], objects, rest[1])


def _on_worker(settings: dict[str, Any]) -> dict[str, Any]:
    """A plan spills well before its worker would be killed."""
    worker = get_worker()
    limits = [settings["memory_limit"], worker.memory_limit and worker.memory_limit // 5 * 3]
    folder = settings["spill_folder"] or worker.local_directory
    return settings | {"memory_limit": min(filter(None, limits), default=None), "spill_folder": folder}


def _run_task(settings: dict[str, Any], kernel: Parcel, inputs: Parcel) -> Parcel:
    return Executor(**_on_worker(settings | {"workers": 1})).run_task(kernel, inputs)


def _run_plan(settings: dict[str, Any], wishes: dict[str, Any], graph: Parcel) -> Parcel:
    secede()
    send_task = task_errands(get_worker().client, settings, wishes)
    return Executor(**_on_worker(settings), send_task=send_task).run_graph(graph)


def task_errands(client: Client, settings: dict[str, Any], wishes: dict[str, Any]) -> Errands:
    return Errands(client, functools.partial(_run_task, settings), wishes)


class ClusterExecutor(Executor):
    """`wishes` are the keywords of `Options`. With `drives_here`, the native steps run in this process."""

    _client: Client
    _wishes: dict[str, Any]
    _has_own_width: bool

    def __new__(
        cls,
        client: Client,
        settings: dict[str, Any],
        wishes: dict[str, Any],
        drives_here: bool = False,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> Self:
        has_own_width = settings["workers"] is not None
        cluster = client._cluster_settings()
        if not has_own_width and not cluster["grows"]:
            settings = settings | {"workers": max(1, client._session.order()["wanted"]) * cluster["threads"]}
        settings = settings | {"result_limit": settings["memory_limit"] or machine()[1]}
        if drives_here:
            self = super().__new__(cls, **settings, send_task=task_errands(client, settings, wishes))
        elif not cluster["processes"]:
            self = super().__new__(cls, **settings)
        else:
            # A plan that held a resource could keep its own steps from getting it, and one that
            # was retried would multiply their attempts.
            own = {name: wish for name, wish in wishes.items() if name not in ("resources", "retries")}
            send = Errands(client, functools.partial(_run_plan, settings, wishes), own, is_wanted)
            self = super().__new__(cls, **settings, send_graph=send)
        self._client, self._wishes, self._has_own_width = client, wishes, has_own_width
        return self

    def __shoal_executor__(self, settings: dict[str, Any]) -> Self:
        return self

    def _submit(self, roots: Sequence[Any]) -> list[Future] | None:
        return None if self._has_own_width else submit_delayed(self._client, roots, self._wishes)

    def compute(self, roots: Sequence[Task | Plan], optimize: bool) -> list[Any]:
        if self._has_own_width or (order := _in_order(roots)) is None:
            return super().compute(roots, optimize)
        computation, results = Computation(), None
        wishes = self._wishes | {"run": computation.open(is_here=False)[0]}
        try:
            results = self._values(_submit_in_order(self._client, roots, order, wishes))
            return results
        finally:
            computation.close(failed=results is None)

    def _values(self, futures: list[Future]) -> list[Any]:
        try:
            return values(futures)
        except KeyboardInterrupt:
            self._abandon(futures)
            raise
        finally:
            for future in futures:
                future.release()

    def _abandon(self, futures: list[Future]) -> None:
        """Stop the tasks, but for those that the user has persisted or has a future of."""
        session = self._client._session
        keys = {future._claim.key for future in futures if not future.done()}
        for future in futures:
            future.release()
        with contextlib.suppress(ConnectionError):
            for key in keys:
                if not session.known(key):
                    session.hold(key).cancel()
            session.flush()


class ClientExecutor(ClusterExecutor):
    def hold(self, lazy: Sequence[Any], optimize: bool) -> list[Any] | None:
        """Start delayed values, and give them back as the cluster's results."""
        return None if (futures := self._submit(lazy)) is None else self._as_delayed(lazy, futures)

    @staticmethod
    def _as_delayed(lazy: Sequence[Any], futures: list[Future]) -> list[Delayed]:
        return [
            Delayed(
                value_of,
                item._name,
                (future,),
                None,
                item._details,
                item._token,
                traverse=False,
                internal=True,
            )
            for item, future in zip(lazy, futures, strict=True)
        ]
