"""Objects that take the place of what Shoal lacks, so that only the cases which use them fail."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

import pytest

_importing: list[bool] = []


@contextlib.contextmanager
def importing() -> Iterator[None]:
    _importing.append(True)
    try:
        yield
    finally:
        _importing.pop()


def is_importing() -> bool:
    return bool(_importing)


class StandIn(type):
    """A stand-in is a class, so that a test module can derive from it."""

    def _fail(cls, *args: Any, **kwargs: Any) -> Any:
        # Unlike an Exception, this cannot satisfy a test that expects an error.
        pytest.fail(cls._reason, pytrace=False)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if not is_importing():
            cls._fail()
        is_decorating = len(args) == 1 and inspect.isfunction(args[0])
        return failing_test(cls._reason) if is_decorating else cls

    def __getattr__(cls, name: str) -> Any:
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return cls if is_importing() else cls._fail()

    def __bool__(cls) -> bool:
        return False if is_importing() else cls._fail()

    def __iter__(cls) -> Iterator[Any]:
        """As a list of parameters, it gives one case."""
        return iter([cls])

    __contains__ = __enter__ = __exit__ = __getitem__ = __instancecheck__ = _fail


def stand_in(name: str, reason: str) -> StandIn:
    return StandIn(name, (), {"_reason": reason, "__test__": False})


def failing_test(reason: str) -> Any:
    return lambda: pytest.fail(reason, pytrace=False)
