"""Turns calls into tasks. Functions and large arguments are stored once, and tasks refer to them."""

from __future__ import annotations

import pickle
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from shoal._containers import substitute
from shoal._engine import Claim, Options
from shoal.distributed._current import thread
from shoal.distributed._future import Future
from shoal.distributed._pickling import NUMBERS, Later, Packed, unpack

if TYPE_CHECKING:
    from shoal.distributed._client import Client

_LONGEST_PLAIN_TEXT = 1000
_MOST_FUNCTIONS = 256


class Resident:
    """A result that stays on its worker, as an actor does. Other tasks see its payload."""

    alive: ClassVar[weakref.WeakSet[Resident]] = weakref.WeakSet()

    def __init__(self, value: object) -> None:
        self.value = value
        self.alive.add(self)


def shared_input(position: int) -> Any:
    """An input of the running task, which the worker's other tasks may be using too."""
    assert thread.job
    value = thread.job.input(position, unpack)
    return own_input(position) if type(value) is Resident else value


def own_input(position: int) -> Any:
    assert thread.job
    return unpack(thread.job.payload(position))


class Sender:
    """Submits tasks for one request, during which an object is taken not to change and is pickled once."""

    def __init__(self, client: Client, most_remembered: int | None = None) -> None:
        self.client, self.session = client, client._session
        self.large: list[Claim] = []
        self._most_remembered = most_remembered
        self._sent: dict[int, tuple[object, Later | Claim, list[Claim]]] = {}
        client._prepare()

    def _remember(self, value: object, form: Later | Claim, refers_to: list[Claim]) -> None:
        self._sent[id(value)] = value, form, refers_to
        if self._most_remembered and len(self._sent) > self._most_remembered:
            self._sent.pop(list(self._sent)[0], None)  # noqa: RUF015  # Other threads may be adding.

    def function(self, function: object, name: str) -> Claim:
        if (known := self._sent.pop(id(function), None)) and not isinstance(known[1], Later):
            claim = known[1]
        else:
            packed = Packed(function, f"the function {name}")
            claim = packed.put(self.session)
            if not packed.is_small:
                self.large.append(claim)
            elif not packed.claims:
                recent = self.client._functions
                if len(recent) >= _MOST_FUNCTIONS:
                    recent.clear()
                recent[claim.key] = claim
        self._remember(function, claim, [])
        return claim

    def submit(
        self,
        name: str,
        function: Claim,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        options: Options,
        key: int | None = None,
        is_pure: bool = False,
    ) -> Claim:
        if not kwargs and NUMBERS.issuperset(map(type, args)):
            return self.session.submit(name, key, is_pure, pickle.dumps(args, 5), [function], (), options)
        call = Call(self, name, function)
        args = [call.argument(value, place) for place, value in enumerate(args, 1)]
        return call.submit(
            args,
            {place: call.argument(value, place, True) for place, value in kwargs.items()},
            options,
            key,
            is_pure,
        )


class Call:
    """One task, while its arguments are being put into a form that plain `pickle` can send."""

    __slots__ = ("inputs", "kept", "name", "sender")

    def __init__(self, sender: Sender, name: str, function: Claim) -> None:
        self.sender, self.name = sender, name
        self.inputs, self.kept = [function], [function]

    def input(self, claim: Claim, read: Callable[[int], Any] = shared_input) -> Later:
        self.inputs.append(claim)
        return Later(read, len(self.inputs) - 1)

    def future(self, future: Future) -> Later:
        client = self.sender.client
        if future.client._address != client._address:
            raise ValueError(
                f"{self.name} was given the future {future.key}, which belongs to another cluster"
            )
        return self.input(future._lent())

    def argument(
        self,
        value: Any,
        place: int | str,
        is_shared: bool = False,
        resolves: bool = True,
        remembers: bool = True,
    ) -> Any:
        """Tasks on one worker get the same copy of a large argument only if it `is_shared`."""
        kind = type(value)
        if kind in NUMBERS or (kind in (str, bytes) and len(value) <= _LONGEST_PLAIN_TEXT):
            return value
        if kind is Future and resolves:
            return self.future(value)
        if known := self.sender._sent.get(id(value)):
            _, form, refers_to = known
        else:
            what = f"argument {place!r} of {self.name}"
            packed, resolved = Packed(value, what), value
            if (
                packed.claims
                and resolves
                and (resolved := substitute(value, Future, self.future)) is not value
            ):
                packed, is_shared = Packed(resolved, what), False
            form = Later(pickle.loads, packed.body) if packed.is_small else packed.put(self.sender.session)
            refers_to = packed.claims
            if resolved is value and remembers:
                self.sender._remember(value, form, refers_to)
            if not isinstance(form, Later) and not self.sender._most_remembered:
                self.sender.large.append(form)
        self.kept += refers_to
        if not isinstance(form, Later):
            self.kept.append(form)
            return self.input(form, shared_input if is_shared else own_input)
        return form

    def submit(
        self,
        args: list[Any],
        kwargs: dict[str, Any],
        options: Options,
        key: int | None = None,
        is_pure: bool = False,
    ) -> Claim:
        """A call is a tuple of arguments, or a list of the arguments and the keywords."""
        call = pickle.dumps([args, kwargs] if kwargs else tuple(args), 5)
        return self.sender.session.submit(self.name, key, is_pure, call, self.inputs, self.kept, options)
