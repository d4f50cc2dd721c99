"""Turns the values of a column into columns."""

from __future__ import annotations

from functools import partial
from typing import Any

import pandas as pd

from shoal.dataframe._core import Collection, refuse
from shoal.dataframe._exchange import listed
from shoal.dataframe._results import Calls, Operand, Results


def pivot_table(
    df: Any, index: Any, columns: Any, values: Any, aggfunc: Any = "mean", fill_value: Any = None
) -> Any:
    """One statistic of `values` for each pair of keys, as a table in one partition."""
    if isinstance(aggfunc, (list, tuple, dict)):
        raise NotImplementedError(f"aggfunc={aggfunc!r} is not supported; pass one statistic")
    if index is None or columns is None or values is None:
        raise ValueError("pivot_table needs the labels of index, columns and values")
    cells = df.groupby([*listed(index), *listed(columns)])[listed(values)].agg(aggfunc)
    spread = partial(_spread, index=index, columns=columns, values=values, fill_value=fill_value)
    calls = Calls("pivot_table", spread, [Operand.of(cells._in_one_partition())], is_users=False)
    return Results(calls).like(None)


def _spread(cells: pd.DataFrame, **options: Any) -> pd.DataFrame:
    return cells.reset_index().pivot_table(aggfunc="first", **options)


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
        flags = source.astype("category").cat.as_known()._map("get_dummies", encode, keeps_divisions=True)
        if source._expr.kind != "category" and isinstance(flags.columns, pd.CategoricalIndex):
            flags.columns = pd.Index(flags.columns.tolist())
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
    def pivot_table(
        self, index: Any, columns: Any, values: Any, aggfunc: Any = "mean", fill_value: Any = None
    ) -> Any:
        """One statistic of `values` for each pair of keys, as a table in one partition."""
        return pivot_table(self, index, columns, values, aggfunc, fill_value)
