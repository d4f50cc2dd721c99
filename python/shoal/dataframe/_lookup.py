"""Looks values up in a list: `isin` and `replace`."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import no_default
from pandas.api.types import is_list_like, is_scalar

from shoal._engine import Expr, Table
from shoal.base import Lazy
from shoal.dataframe._convert import objects, table_of
from shoal.dataframe._core import Collection, wrap
from shoal.dataframe._elementwise import ABSENT, as_lazy
from shoal.dataframe._layout import Layout


def counts(series: Any) -> Any:
    """How often each value occurs. Unlike `value_counts`, it lists no unused category."""
    return wrap(series._frame.value_counts(False, "first-seen"), Layout("series"))


def distinct(series: Any) -> pd.Index:
    """Compute the values that occur in a lazy Series."""
    return counts(series).compute().index


def list_literal(values: Iterable[Any]) -> Expr:
    """A constant list. Values of several types stay objects, as `None` does not match NaN, nor 1 "1"."""
    if isinstance(values, (pd.Series, pd.Index)) and not isinstance(values, pd.MultiIndex):
        return Expr.literal(table_of(values))
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufmM":
        return Expr.literal(table_of(pd.Series(values.ravel())))
    listed = values.ravel().tolist() if isinstance(values, np.ndarray) else list(values)
    types = set(map(type, listed))
    if any(issubclass(each, Lazy) for each in types):
        raise TypeError("a list of values cannot hold lazy ones; compute them first")
    if types == {str}:
        return Expr.literal(Table([("arrow", [pa.array(listed, pa.large_string())])]))
    if types in ({bool}, {float}) or (types == {int} and max(map(abs, listed)) < 2**63):
        return Expr.literal(Table([np.array(listed)]))
    return Expr.literal(table_of(objects(listed).infer_objects() if len(types) == 1 else objects(listed)))


def members(values: Any) -> Expr:
    """The list that `isin` looks in."""
    if isinstance(values, Collection) and values._layout.form != "frame":
        series = as_lazy(values)
        return series._frame.distinct(str(series.name), series._expr)
    if isinstance(values, Lazy):
        raise TypeError(f"isin cannot look in a lazy {type(values).__name__}; compute it first")
    if not is_list_like(values):
        raise TypeError(f"isin takes a list of values, not a {type(values).__name__}")
    return list_literal(values)


def replacements_by_column(labels: pd.Index, old: Any, new: Any) -> list[Any]:
    """The `to_replace` and `value` that a frame's `replace` means for each of its columns."""
    if new is no_default:
        nested = [isinstance(entry, Mapping) for entry in old.values()] if isinstance(old, Mapping) else []
        if not any(nested):
            return [(old, new)] * len(labels)
        if not all(nested):
            raise TypeError("if one value of to_replace is a mapping, all must be")

    def pair(label: Any) -> Any:
        entries = [given.get(label, ABSENT) if isinstance(given, Mapping) else given for given in (old, new)]
        return ABSENT if any(entry is ABSENT for entry in entries) else entries

    return [pair(label) for label in labels]


def replaced(column: Expr, old: Any, new: Any, regex: bool) -> Expr:
    """What `Series.replace` makes of a column."""
    if isinstance(old, Mapping):
        olds, news = (list(old), list(old.values())) if new is no_default else ([], [])
    else:
        olds = list(old) if is_list_like(old) else [old]
        news = list(new) if isinstance(new, (list, tuple)) and is_list_like(old) else [new] * len(olds)
    # What None does to a dtype depends on the form of the call, so pandas must see that form.
    is_plain = all(is_scalar(value) and value is not None for value in (*olds, *news))
    if is_plain and not regex and 0 < len(olds) == len(news):
        return Expr.call("replace", [column, list_literal(olds), list_literal(news)])
    if any(isinstance(value, Lazy) for value in (*olds, *news)):
        raise TypeError("replace cannot take lazy values; compute them first, or use mask")
    given = {} if new is no_default else {"value": new}
    return Expr.call(
        "replace", [column], functools.partial(pd.Series.replace, to_replace=old, regex=regex, **given)
    )
