"""NumPy's functions on lazy frames and series."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np
import pandas as pd

from shoal.dataframe._core import Collection
from shoal.dataframe._elementwise import as_lazy, elementwise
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
    if "where" in options:
        raise NotImplementedError(f"{name} cannot take where= with lazy rows")
    if "out" in options:
        return _placed(
            apply_ufunc(ufunc, method, operands, {key: options[key] for key in options.keys() - {"out"}}),
            options["out"],
        )
    if ufunc.nin + ufunc.nout > 2 and _NAMES.get(ufunc, name) == name:
        operands = tuple(map(_with_one_dtype, operands))
    if ufunc in _NAMES and not options:
        return elementwise(_NAMES[ufunc], *operands)
    call = functools.partial(ufunc, **options)
    if ufunc.nout == 1:
        return elementwise(name, *operands, function=call)
    return tuple(
        elementwise(name, *operands, function=functools.partial(_output, call, position))
        for position in range(ufunc.nout)
    )


def _with_one_dtype(operand: Any) -> Any:
    """For all but operators and functions of one operand, pandas makes one array of a frame."""
    operand = as_lazy(operand) if isinstance(operand, pd.DataFrame) else operand
    if not isinstance(operand, Collection) or operand._layout.form != "frame":
        return operand
    dtypes = set(operand._meta.dtypes)
    is_mixed = len(dtypes) > 1 and all(isinstance(each, np.dtype) and each.kind in "iuf" for each in dtypes)
    return operand.astype(np.result_type(*dtypes)) if is_mixed else operand  # type: ignore[attr-defined]


def _placed(result: Any, out: tuple[Any, ...]) -> Any:
    """Each of `out` becomes its result, labels and all."""
    for target, own in zip(out, result if isinstance(result, tuple) else [result], strict=True):
        if type(target) is not type(own) or not isinstance(own, Collection):
            raise TypeError(f"out must be a lazy {type(own).__name__}, not a {type(target).__name__}")
        if len(target._frame.columns) != len(own._frame.columns):
            raise ValueError(f"out has {len(target.columns)} columns for {len(own._frame.columns)}")
        target._become(own)
    return out if len(out) > 1 else out[0]


def _output(call: Any, position: int, *operands: Any) -> Any:
    return call(*operands)[position]
