"""The `.cat` accessor.

Categories are unknown while the meta has none. What needs them then takes a pass over the column.
"""

from __future__ import annotations

from typing import Any

import pandas as pd

from shoal._engine import Expr
from shoal.base import compute
from shoal.dataframe._accessor import Accessor, delegated_method
from shoal.dataframe._casts import cast, dtype_of
from shoal.dataframe._core import wrap
from shoal.dataframe._elementwise import mapped
from shoal.dataframe._lookup import counts, distinct


class CategoryMethods(Accessor):
    """pandas' properties and methods for categories."""

    _name, _kinds = "cat", ("category",)

    as_unordered = delegated_method("as_unordered")

    @property
    def known(self) -> bool:
        """Whether the categories are known without computing."""
        return len(dtype_of(self._series._expr).categories) > 0

    @property
    def ordered(self) -> bool:
        """Whether the categories have an order."""
        return dtype_of(self._series._expr).ordered

    @property
    def categories(self) -> pd.Index:
        """The categories. If they are unknown, they are computed now."""
        return (dtype_of(self._series._expr) if self.known else distinct(self._series).dtype).categories

    @property
    def codes(self) -> Any:
        """Each value's position among the categories, or -1 if it is missing."""
        return self.as_known().cat._native("codes").rename(None)

    def as_known(self) -> Any:
        """The same values with known categories, which are computed now if need be."""
        if self.known:
            return self._series.copy()
        return self._series.astype(pd.CategoricalDtype(self.categories, self.ordered))

    def as_unknown(self) -> Any:
        """The same values, with categories that count as unknown."""
        return mapped(self._series, "cat.as_unknown", function=_without_categories_if_empty)

    def as_ordered(self) -> Any:
        """The same values with ordered categories, which comparisons need to be known."""
        return self._on_known("as_ordered")

    def set_categories(self, new_categories: Any, ordered: bool | None = None, rename: bool = False) -> Any:
        """The values with these categories. Any other value becomes missing."""
        if rename:
            return self._on_known("set_categories", new_categories, ordered, rename=True)
        return self._delegated("set_categories", new_categories, ordered)

    def add_categories(self, new_categories: Any) -> Any:
        """The same values, with more categories after the present ones."""
        return self._on_known("add_categories", new_categories)

    def remove_categories(self, removals: Any) -> Any:
        """The values without these categories, whose rows become missing."""
        return self._on_known("remove_categories", removals)

    def rename_categories(self, new_categories: Any) -> Any:
        """The categories renamed by a list, a mapping or a function."""
        return self._on_known("rename_categories", new_categories)

    def reorder_categories(self, new_categories: Any, ordered: bool | None = None) -> Any:
        """The same values, with their categories in this order."""
        return self._on_known("reorder_categories", new_categories, ordered)

    def remove_unused_categories(self) -> Any:
        """The same values with only the categories that occur, which are computed now."""
        return self.set_categories(distinct(self._series).remove_unused_categories().categories)

    def _on_known(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return self.as_known().cat._delegated(name, *args, **kwargs)


def categorized(df: Any, labels: Any, index: bool | None) -> Any:
    """The frame with known categories, all found in one pass. By default it converts text and objects."""
    df._settle()
    frame, levels = df._frame, df._layout.levels
    exprs, names = [*frame.index, *frame.columns], df._layout.table_names
    if labels is None:
        chosen = [at for at in range(levels, len(exprs)) if _suits_categories(exprs[at])]
    else:
        chosen = [
            levels + at for at in df._positions(labels if pd.api.types.is_list_like(labels) else [labels])
        ]
    chosen += [at for at in range(levels) if index or (index is None and _suits_categories(exprs[at]))]
    columns = [df._as_series(cast(frame, names[at], exprs[at], "category"), None) for at in chosen]
    for at, found in zip(chosen, compute(*map(counts, columns)), strict=True):
        exprs[at] = cast(frame, names[at], exprs[at], found.index.dtype)
    return wrap(frame.with_index(exprs[:levels]).select(frame.names, exprs[levels:]), df._layout)


def _suits_categories(column: Expr) -> bool:
    return column.kind == "category" or pd.api.types.is_string_dtype(dtype_of(column))


def _without_categories_if_empty(column: pd.Series) -> pd.Series:
    return column if len(column) else column.cat.remove_unused_categories()
