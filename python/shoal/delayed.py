"""Lazy calls of ordinary Python functions."""

from __future__ import annotations

import operator
import os
from types import MethodType

from shoal import config
from shoal._annotations import Annotated, innermost
from shoal._engine import Task
from shoal.base import Lazy, is_dask_collection
from shoal.tokenize import tokenize
from shoal.utils import funcname

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterator
    from typing import Any, NoReturn, Self

    from shoal.base import Request

__all__ = ["Delayed", "DelayedAttr", "DelayedLeaf", "delayed"]

_NOTHING: Any = object()
name_of = funcname
# Quicker than calling the class, which first has to tell what its arguments are.
_new = Task.__new__


class Details:
    """What a few lazy values know about themselves. Most need none of it."""

    __slots__ = ("keeps", "key", "length", "pure")

    def __init__(
        self, key: Hashable = None, length: int | None = None, pure: bool | None = None, keeps: object = None
    ) -> None:
        self.key, self.length, self.pure = key, length, pure
        # Stays alive, in this process, for as long as the task may be computed.
        self.keeps = keeps

    def __reduce__(self) -> tuple[Any, ...]:
        return Details, (self.key, self.length, self.pure)


_NO_DETAILS = Details()


class _Constant:
    """Returns its value, which is thus never taken for a lazy argument."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __call__(self) -> object:
        return self.value


def _identity(value: object) -> object:
    return value


def _call_method(target: object, name: str, /, *args: object, **kwargs: object) -> object:
    return getattr(target, name)(*args, **kwargs)


def _token(*identity: object) -> int:
    return int(tokenize(*identity), 16)


def _call(
    function: Callable[..., Any],
    name: str,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    pure: bool | None = None,
    length: int | None = None,
    identity: object = None,
) -> Delayed:
    key = token = None
    if kwargs:
        key, pure = kwargs.pop("dask_key_name", None), kwargs.pop("pure", pure)
    if key is not None:
        token = _token("key", key)
    elif pure or (pure is None and config.config and config.get("delayed_pure", False)):
        token = _token(function if identity is None else identity, args, kwargs)
    if block := innermost.get():
        token = token or int.from_bytes(os.urandom(16))
        function = Annotated(function, block.annotations, f"{name}-{token:032x}" if key is None else key)
    details = None if key is None and length is None else Details(key, length)
    return _new(Delayed, function, name, args, kwargs, details, token)


def _operator(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: Delayed, /, *others: object) -> Delayed:
        operands = (*others, self) if reflected else (self, *others)
        return _call(function, function.__name__, operands, {}, pure=True, identity=function.__name__)

    return method


def _both_ways(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function), _operator(function, reflected=True)


def _restore(kind: type[Task], *fields: Any) -> Task:
    function, name, arguments, keywords, details, token = fields
    positional = len(arguments) - len(keywords)
    named = dict(zip(keywords, arguments[positional:], strict=True))
    return kind(function, name, arguments[:positional], named, details, token, traverse=False)


def _of_graph(kind: type[Any], key: Hashable, dsk: Any, length: int | None = None) -> Any:
    from shoal._task_graphs import Tasks

    task = Tasks(dsk, shares_keys=True).of(key)
    return _new(kind, _identity, task._name, (task,), None, Details(key, length), internal=True)


class Delayed(Task, Lazy):
    """The result of a call that has not run yet.

    Operators, attributes, methods, indexing and calls on it are lazy too.
    """

    __slots__ = ("__weakref__",)
    # Makes NumPy and pandas hand `array + lazy` to our reflected operators.
    __array_priority__ = 1000
    __pandas_priority__ = 5000

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        """Takes a key and a graph in Dask's format, and perhaps a `length`, or else what `Task` takes."""
        if len(args) > 2 and isinstance(args[1], str):
            return _new(cls, *args, **kwargs)
        return _of_graph(cls, *args, **kwargs)

    @property
    def dask(self) -> dict[Hashable, Delayed]:
        """A graph for `shoal.get`, of this and the delayed values that it reads."""
        graph, seen, stack = {}, {self._token}, [self]
        while stack:
            if isinstance(task := stack.pop(), Delayed):
                graph[task.key] = task
            for inner in task._arguments:
                if isinstance(inner, Task) and inner._token not in seen:
                    seen.add(inner._token)
                    stack.append(inner)  # type: ignore[arg-type]
        return graph

    @property
    def key(self) -> Hashable:
        """The task's name. Lazy values with equal keys are computed once."""
        key = (self._details or _NO_DETAILS).key
        return f"{self._name}-{self._token:032x}" if key is None else key

    def __shoal_compute__(self) -> Request:
        return self, None

    def __shoal_persist__(self) -> Request:
        def keep(value: object) -> Delayed:
            return Delayed(_Constant(value), self._name, (), None, self._details, self._token, internal=True)

        return self, keep

    def __dask_tokenize__(self) -> object:
        return self._token

    def __repr__(self) -> str:
        return f"Delayed({self.key!r})"

    def __hash__(self) -> int:
        return hash(self._token)

    def __getattr__(self, name: str) -> DelayedAttr:
        if name.startswith("_"):
            raise AttributeError(f"a Delayed has no attribute {name!r}")
        if name == "visualise":
            import warnings

            warnings.warn(
                "dask.delayed objects have no `visualise` method, so this is the result's; try `visualize`",
                stacklevel=2,
            )
        return DelayedAttr(getattr, "getattr", (self, name), None, None, _token("getattr", self._token, name))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Delayed:
        return _call(operator.call, "call", (self, *args), kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __len__(self) -> int:
        length = (self._details or _NO_DETAILS).length
        if length is None:
            raise TypeError("this Delayed has no known length; pass nout= to delayed() to unpack its result")
        return length

    def __iter__(self) -> Iterator[Delayed]:
        return iter([self[position] for position in range(len(self))])

    def __bool__(self) -> NoReturn:
        raise TypeError("a Delayed is neither true nor false until it is computed")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise TypeError("a Delayed cannot be changed; make the change inside a delayed function")

    def __setitem__(self, index: object, value: object) -> NoReturn:
        raise TypeError("a Delayed cannot be changed; make the change inside a delayed function")

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __matmul__, __rmatmul__ = _both_ways(operator.matmul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __divmod__, __rdivmod__ = _both_ways(divmod)
    __pow__, __rpow__ = _both_ways(pow)
    __lshift__, __rlshift__ = _both_ways(operator.lshift)
    __rshift__, __rrshift__ = _both_ways(operator.rshift)
    __and__, __rand__ = _both_ways(operator.and_)
    __or__, __ror__ = _both_ways(operator.or_)
    __xor__, __rxor__ = _both_ways(operator.xor)
    __eq__, __ne__ = _operator(operator.eq), _operator(operator.ne)
    __lt__, __le__ = _operator(operator.lt), _operator(operator.le)
    __gt__, __ge__ = _operator(operator.gt), _operator(operator.ge)
    __neg__, __pos__ = _operator(operator.neg), _operator(operator.pos)
    __abs__, __invert__ = _operator(operator.abs), _operator(operator.invert)
    __round__ = _operator(round)
    __getitem__ = _operator(operator.getitem)


class DelayedAttr(Delayed):
    """An attribute of a lazy value. Calling it calls the method, in one task."""

    __slots__ = ()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Delayed:
        return _call(_call_method, self._arguments[1], (*self._arguments, *args), kwargs, identity="method")


class DelayedLeaf(Delayed):
    """A function whose calls are lazy."""

    __slots__ = ()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Delayed:
        details = self._details
        if not (kwargs or details.pure or config.config or innermost.get()) and details.length is None:
            # The usual case, which a graph of a million calls feels every step of.
            return _new(Delayed, self._function.value, self._name, args)
        return _call(self._function.value, self._name, args, kwargs, details.pure, details.length)

    @property
    def __wrapped__(self) -> Any:
        return self._function.value

    @property
    def __name__(self) -> str:
        return funcname(self.__wrapped__)


DelayedLeaf.__doc__ = property(lambda leaf: leaf.__wrapped__.__doc__)  # type: ignore[assignment]


def delayed(
    obj: Any = _NOTHING,
    name: Hashable = None,
    pure: bool | None = None,
    nout: int | None = None,
    traverse: bool = True,
) -> Any:
    """Make a function's calls lazy, or wrap a value so that what is done with it is lazy.

    It works as a decorator too, with or without arguments.

    Parameters
    ----------
    name
        The key of a wrapped value, or the start of the keys of a function's calls.
    pure
        Whether calls with equal arguments give equal results, and so need to run only once. The default
        is the setting `delayed_pure`. A call can pass `pure=` too, and `dask_key_name=` to choose its key.
    nout
        How many values the result unpacks into.
    traverse
        Whether to look for lazy values inside `obj`. Turn it off for a large container that has none.
    """
    if obj is _NOTHING:
        return lambda function: delayed(function, name, pure, nout, traverse)
    if isinstance(obj, Delayed):
        return obj
    if nout is not None and (type(nout) is not int or nout < 0):
        raise ValueError(f"nout must be None or an integer of zero or more, not {nout!r}")
    token = None
    if name is not None:
        token = _token("key", name)
    elif config.get("delayed_pure", False, override_with=pure):
        token = _token("value", obj)
    details = Details(name, nout, pure)
    if callable(obj) and not is_dask_collection(obj):
        label = funcname(obj) if name is None else str(name)
        return DelayedLeaf(_Constant(obj), label, (), None, details, token, internal=True)
    if traverse or is_dask_collection(obj):
        return Delayed(_identity, type(obj).__name__, (obj,), None, details, token, internal=True)
    return Delayed(_Constant(obj), type(obj).__name__, (), None, details, token, internal=True)
