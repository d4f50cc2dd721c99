"""Adds accessors of your own to lazy frames, as `pandas.api.extensions` does to pandas'."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from shoal.dataframe._frame import DataFrame
from shoal.dataframe._index import Index
from shoal.dataframe._series import Series

__all__ = ["register_dataframe_accessor", "register_index_accessor", "register_series_accessor"]

_Accessor = TypeVar("_Accessor", bound=Callable[[Any], Any])


def _registrar(owner: type, name: str) -> Callable[[_Accessor], _Accessor]:
    def register(accessor: _Accessor) -> _Accessor:
        if hasattr(owner, name):
            warnings.warn(f"the accessor {name!r} replaces an attribute of {owner.__name__}", stacklevel=2)
        setattr(owner, name, property(accessor))
        return accessor

    return register


def register_dataframe_accessor(name: str) -> Callable[[_Accessor], _Accessor]:
    """A decorator for a class, which `df.<name>` then calls with the frame."""
    return _registrar(DataFrame, name)


def register_series_accessor(name: str) -> Callable[[_Accessor], _Accessor]:
    """A decorator for a class, which `series.<name>` then calls with the series."""
    return _registrar(Series, name)


def register_index_accessor(name: str) -> Callable[[_Accessor], _Accessor]:
    """A decorator for a class, which `index.<name>` then calls with the index."""
    return _registrar(Index, name)
