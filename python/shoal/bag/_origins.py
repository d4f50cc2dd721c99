"""How a bag or an item was made. The engine's plans cannot be pickled or compared, but that call can."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from shoal.base import Lazy
from shoal.tokenize import tokenize

Function = TypeVar("Function", bound=Callable[..., Any])


def _again(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


class Made(Lazy):
    _name: str
    _origin: tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]] | None = None

    def _own_identity(self) -> object:
        raise NotImplementedError

    @functools.cached_property
    def name(self) -> str:
        """What made it, and a token. Equal calls give equal names."""
        return f"{self._name}-{tokenize(self._origin or self._own_identity())}"

    def __dask_tokenize__(self) -> object:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        if self._origin is None:
            raise TypeError("a bag that comes from a frame cannot be pickled; persist() it first")
        return _again, self._origin, {key: vars(self)[key] for key in ("name", "_size") if key in vars(self)}


def recorded(function: Function) -> Function:
    """For a function that makes an equal bag or item whenever it is given equal arguments."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        made = function(*args, **kwargs)
        if isinstance(made, Made) and not (args and made is args[0]):
            made._origin = call, args, kwargs
        return made

    return cast("Function", call)
