"""Turns the values of a column into columns."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from shoal.dataframe._core import Collection, refuse
from shoal.dataframe._exchange import listed
from shoal.dataframe._layout import Pandas
from shoal.dataframe._results import Calls, Operand, Results


def pivot_table(
    df: Any,
    index: Any = None,
    columns: Any = None,
    values: Any = None,
    aggfunc: Any = "mean",
    fill_value: Any = None,
    margins: bool = False,
    dropna: bool = True,
    observed: bool = True,
    sort: bool = True,
) -> Any:
    """Statistics of `values` for each pair of keys, as a table in one partition.

    `aggfunc` is one statistic, a dict with one for each column, or a list of either.
    """
    refuse(margins=(margins, False))
    keys = [label for labels in (index, columns) if labels is not None for label in listed(labels)]
    groups = df.groupby(keys, sort=sort, observed=observed, dropna=dropna)
    groups = groups if values is None else groups[listed(values)]
    hows = aggfunc if isinstance(aggfunc, list) else [aggfunc]
    if any(isinstance(each, (list, tuple)) for how in hows for each in _entries(how)):
        raise NotImplementedError(f"aggfunc={aggfunc!r} is not supported; pass one statistic for a column")
    options = {"index": index, "columns": columns, "values": values, "fill_value": fill_value}
    options |= {"dropna": dropna, "observed": observed, "sort": sort}
    names = [getattr(how, "__name__", how) for how in hows] if hows is aggfunc else None
    cells = [Operand.of(groups.agg(how)._in_one_partition()) for how in hows]
    return Results(Calls("pivot_table", partial(_tables, names, options), cells, is_users=False)).like(None)


def _entries(how: Any) -> Iterable[Any]:
    return how.values() if isinstance(how, dict) else [how]


def _tables(names: list[Any] | None, options: dict[str, Any], *cells: Pandas) -> Pandas:
    tables = [_spread(each, options) for each in cells]
    return tables[0] if names is None else pd.concat(tables, keys=names, axis=1)


def _spread(cells: Pandas, options: dict[str, Any]) -> Pandas:
    if cells.ndim == 2:
        return cells.reset_index().pivot_table(aggfunc="first", **options)
    # Sizes belong to no column, so the table has no level for one.
    table = _spread(cells.to_frame("<size>"), options | {"values": "<size>"})
    return table["<size>"].rename(None) if "<size>" in table else table


def get_dummies(
    data: Any,
    prefix: Any = None,
    prefix_sep: Any = "_",
    dummy_na: bool = False,
    columns: Any = None,
    sparse: bool = False,
    drop_first: bool = False,
    dtype: Any = bool,
) -> Any:
    """One column of flags for each category. Categories that are not known are computed now."""
    options = {"prefix": prefix, "prefix_sep": prefix_sep, "dummy_na": dummy_na, "columns": columns}
    encode = partial(pd.get_dummies, **options, sparse=sparse, drop_first=drop_first, dtype=dtype)
    if not isinstance(data, Collection):
        return encode(data)
    source: Any = data
    if source.ndim == 1:
        refuse(columns=(columns, None))
        known = source.astype("category").cat.as_known()
        flags = known._map("get_dummies", encode, keeps_divisions=True)
        if source._expr.kind != "category" and prefix is None:
            flags.columns = encode(pd.Series(known.dtype.categories, dtype=source.dtype)).columns
        return flags
    if columns is None:
        columns = source._meta.select_dtypes(["object", "string", "category"]).columns
    elif not pd.api.types.is_list_like(columns):
        raise TypeError(f"columns must be a list of labels, not {columns!r}")
    unknown = [
        label for label in columns if source[label]._expr.kind != "category" or not source[label].cat.known
    ]
    known = source.categorize(unknown, index=False) if unknown else source
    return known._map("get_dummies", encode, keeps_divisions=True)


class Reshaping:
    def pivot_table(self, *args: Any, **options: Any) -> Any:
        """Statistics for each pair of keys, as a table in one partition. See `dd.pivot_table`."""
        return pivot_table(self, *args, **options)
