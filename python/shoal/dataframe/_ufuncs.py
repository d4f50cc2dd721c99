"""NumPy's functions on lazy frames and series."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np

from shoal.dataframe._elementwise import elementwise
from shoal.dataframe._functions import NATIVE_UFUNCS

_NAMES: dict[Any, str] = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.true_divide: "truediv",
    np.floor_divide: "floordiv",
    np.remainder: "mod",
    np.power: "pow",
    np.negative: "neg",
    np.positive: "pos",
    np.absolute: "abs",
    np.invert: "invert",
    np.bitwise_and: "and",
    np.bitwise_or: "or",
    np.bitwise_xor: "xor",
    np.equal: "eq",
    np.not_equal: "ne",
    np.less: "lt",
    np.less_equal: "le",
    np.greater: "gt",
    np.greater_equal: "ge",
    **{ufunc: f"np.{ufunc.__name__}" for ufunc in NATIVE_UFUNCS},
}


# As with pandas, these call the method of the same name. Its defaults are not always NumPy's.
_METHODS: dict[Any, dict[str, Any]] = {
    **{function: {"axis": None} for function in (np.sum, np.prod, np.mean, np.min, np.max, np.any, np.all)},
    **{function: {"axis": None, "ddof": 0} for function in (np.std, np.var)},
    **{function: {} for function in (np.round, np.clip, np.cumsum, np.cumprod)},
}
_ALIASES = {np.amin: np.min, np.amax: np.max, np.around: np.round}
_KEYWORDS = {"a_min": "lower", "min": "lower", "a_max": "upper", "max": "upper"}


def apply_function(function: Any, owner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Stays lazy if `owner` has a method for it. Any other function converts it to an array."""
    function = _ALIASES.get(function, function)
    if function not in _METHODS or not args or args[0] is not owner:
        return inspect.unwrap(function)(*args, **kwargs)
    _, *given = inspect.signature(function).bind(*args, **kwargs).arguments.items()
    options = {_KEYWORDS.get(name, name): value for name, value in given if value is not None}
    return getattr(owner, function.__name__)(**_METHODS[function] | options)


def apply_ufunc(ufunc: np.ufunc, method: str, operands: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = f"np.{ufunc.__name__}"
    if method != "__call__" or ufunc.signature:
        raise NotImplementedError(f"{name}.{method} does not work row by row, so it cannot take lazy rows")
    for keyword in options.keys() & {"out", "where"}:
        raise NotImplementedError(f"{name} cannot take {keyword}= with lazy rows")
    if ufunc in _NAMES and not options:
        return elementwise(_NAMES[ufunc], *operands)
    call = functools.partial(ufunc, **options)
    if ufunc.nout == 1:
        return elementwise(name, *operands, function=call)
    return tuple(
        elementwise(name, *operands, function=functools.partial(_output, call, position))
        for position in range(ufunc.nout)
    )


def _output(call: Any, position: int, *operands: Any) -> Any:
    return call(*operands)[position]
