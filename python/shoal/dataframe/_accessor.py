"""What `.str`, `.dt` and `.cat` have in common: members that are rows of a table."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import pandas as pd

from shoal._engine import Expr
from shoal.base import Lazy
from shoal.dataframe._convert import literal
from shoal.dataframe._elementwise import mapped
from shoal.dataframe._functions import member, part


class Accessor:
    """One of pandas' accessors on a lazy Series."""

    _name: ClassVar[str]
    _kinds: ClassVar[tuple[str, ...]]
    """The kinds of column that surely have it. pandas judges the others."""

    def __init__(self, series: Any) -> None:
        self._series = series.copy()
        series._checked(self._check_dtype)

    def _check_dtype(self) -> None:
        if self._series._expr.kind not in self._kinds:
            getattr(self._series._guessed_meta, self._name)

    def _native(self, name: str, *constants: object) -> Any:
        return mapped(self._series, f"{self._name}.{name}", *map(literal, constants))

    def _bound(self, name: str, args: Iterable[Any], kwargs: dict[str, Any]) -> Callable[[pd.Series], Any]:
        for argument in (*args, *kwargs.values()):
            if isinstance(argument, Lazy):
                raise TypeError(f"{self._name}.{name} cannot take a lazy {type(argument).__name__}")
        return functools.partial(_call, self._name, name, args, kwargs)

    def _delegated(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return mapped(self._series, f"{self._name}.{name}", function=self._bound(name, args, kwargs))

    def _expanded(self, labels: pd.Index, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """A member that gives a frame with these columns."""
        expand, column = self._bound(name, args, kwargs), self._series._expr
        parts = [
            Expr.call(f"{self._name}.{name}", [column], functools.partial(_part, expand, position))
            for position in range(len(labels))
        ]
        return self._series._as_frame(parts, labels)


def _call(accessor: str, name: str, args: Iterable[Any], kwargs: dict[str, Any], column: pd.Series) -> Any:
    return member(accessor, name, column, *args, **kwargs)


def _part(expand: Callable[[pd.Series], Any], position: int, column: pd.Series) -> pd.Series:
    return part(expand(column), column, position)


def native_method(name: str, summary: str) -> Callable[[Any], Any]:
    """A method without arguments that the engine has a kernel for."""

    def method(self: Accessor) -> Any:
        return self._native(name)

    method.__name__, method.__doc__ = name, summary
    return method


def delegated_method(name: str) -> Callable[..., Any]:
    """A row-by-row method that pandas runs on each batch."""

    def method(self: Accessor, /, *args: Any, **kwargs: Any) -> Any:
        return self._delegated(name, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"pandas' `{name}` of each value."
    return method


def native_property(name: str, summary: str) -> property:
    return property(native_method(name, summary))


def delegated_property(name: str) -> property:
    return property(delegated_method(name))
