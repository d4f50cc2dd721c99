"""Objects that live on one worker, and take one call at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from shoal._engine import Job, Options
from shoal.distributed._calls import Call, Sender
from shoal.distributed._current import thread
from shoal.distributed._future import Future, restore, value_of
from shoal.distributed._pickling import Later, unpack

if TYPE_CHECKING:
    from shoal.distributed._worker import Worker


class ActorHome:
    """Unpickles as the `Actor` of the running task's result."""

    def __init__(self, worker: Worker, job: Job, kind: type) -> None:
        methods = {name for name in dir(kind) if callable(getattr(kind, name, None))}
        future = Later(restore, worker.client._address, job.key, job.name, None)
        self.fields = future, worker.address, frozenset(name for name in methods if not name.startswith("__"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Actor, self.fields


def _instance(position: int) -> object:
    assert thread.job
    return thread.job.input(position, unpack).value


def _call_method(instance: object, name: str, /, *args: object, **kwargs: object) -> object:
    return getattr(instance, name)(*args, **kwargs)


class Actor:
    """Stands for an object on a worker. Calling a method gives a future, and an attribute is fetched."""

    def __init__(self, future: Future, address: str, methods: frozenset[str]) -> None:
        self._future, self._address, self._methods = future, address, methods

    @property
    def key(self) -> object:
        return self._future.key

    def _submit(self, function: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Future:
        home, label = self._future, f"{self._future._name}.{name}"
        sender = Sender(home.client)
        call = Call(sender, label, sender.function(function, label))
        claim = call.submit(
            [
                call.input(home._claim, _instance),
                name,
                *[call.argument(value, at) for at, value in enumerate(args, 1)],
            ],
            {keyword: call.argument(value, keyword) for keyword, value in kwargs.items()},
            Options(workers=[self._address], is_urgent=True, lane=home._claim.key),
        )
        # A method is often called only for its effect.
        sender.session.detach(claim)
        sender.session.flush()
        return Future(home.client, claim, label)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_repr_", "_ipython_")):
            raise AttributeError(name)
        if name in self._methods:
            return lambda *args, **kwargs: self._submit(_call_method, name, args, kwargs)
        future = self._submit(getattr, name, (), {})
        return future if future.asynchronous else value_of(future)

    def __dir__(self) -> list[str]:
        return sorted({*self._methods, "key"})

    def __reduce__(self) -> tuple[Any, ...]:
        return Actor, (self._future, self._address, self._methods)

    def __repr__(self) -> str:
        return f"<Actor: {self._future._name}, key={self.key}>"
