"""A lazy value that only a function's result can show to be a DataFrame, a Series, a Scalar or an Array."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from shoal.base import Lazy
from shoal.dataframe._functions import FUNCTIONS
from shoal.dataframe._operators import Operators

if TYPE_CHECKING:
    from shoal.base import Request


class Decider(Protocol):
    def decide(self) -> Lazy: ...
    def __shoal_compute__(self) -> Request: ...
    def __shoal_persist__(self) -> Request: ...


class Undecided(Operators, Lazy):
    """It can be computed and persisted as it is. Any other use first turns it into what it stands for."""

    __array_priority__ = 1000
    __pandas_priority__ = 5000

    def __init__(self, decider: Decider) -> None:
        self.__dict__.update(_decider=decider, _decided=None)

    def __shoal_compute__(self) -> Request:
        return (self._decider if self._decided is None else self._decided).__shoal_compute__()

    def __shoal_persist__(self) -> Request:
        return (self._decider if self._decided is None else self._decided).__shoal_persist__()

    def _decision(self) -> Lazy:
        if self._decided is None:
            self.__dict__["_decided"] = self._decider.decide()
        return self._decided

    def _decide(self) -> Any:
        decided = self._decision()
        if not isinstance(decided, Operators):
            # An array is laid out otherwise, so this can only pass things on to it.
            return decided
        self.__dict__.clear()
        self.__dict__.update(decided.__dict__)
        object.__dict__["__class__"].__set__(self, type(decided))
        return self

    def _operate(self, function: str, *operands: object) -> Any:
        decided = self._decide()
        if decided is self:
            return decided._operate(function, *operands)
        return FUNCTIONS[function](*(decided if operand is self else operand for operand in operands))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`, which ignores the answer if the object has already become that class."""
        try:
            return type(self._decision())
        except AttributeError as error:
            # `isinstance` would swallow it.
            raise RuntimeError(f"the function failed on its first partition: {error}") from error

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_repr_", "_ipython_")) or name in ("_decider", "_decided"):
            raise AttributeError(name)
        return getattr(self._decide(), name)

    def __repr__(self) -> str:
        return "Shoal collection, whose columns are learnt when they are first needed"


def _once_decided(name: str) -> Callable[..., Any]:
    def method(self: Undecided, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._decide(), name)(*args, **kwargs)

    return method


# Python looks these up on the class, so `__getattr__` never hears of them.
for _name in (
    *("__getitem__", "__setitem__", "__delitem__", "__setattr__", "__contains__", "__iter__", "__len__"),
    *(
        "__bool__",
        "__round__",
        "__dir__",
        "__array__",
        "__array_ufunc__",
        "__arrow_c_stream__",
        "__dask_tokenize__",
        "__reduce__",
        "__copy__",
        "__deepcopy__",
        "__shoal_task__",
    ),
):
    setattr(Undecided, _name, _once_decided(_name))
