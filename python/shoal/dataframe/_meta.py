"""What a function is said to return, and the check of what it does return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Table
from shoal.dataframe._convert import objects
from shoal.dataframe._core import Collection, refuse
from shoal.dataframe._layout import Layout, Pandas, to_table

PANDAS = (pd.DataFrame, pd.Series, pd.Index)


def make_meta(meta: Any, index: pd.Index | None = None, parent_meta: Any = None) -> Pandas:
    """An empty pandas object from any form of `meta=`. A dtype or a value gives a Series."""
    refuse(parent_meta=(None if isinstance(parent_meta, PANDAS) else parent_meta, None))
    if isinstance(meta, Collection):
        meta = meta._meta
    try:
        empty = _empty(meta)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"meta must be a pandas object, a dict of dtypes, a (name, dtype) pair or a dtype, "
            f"not {meta!r}: {error}"
        ) from error
    return empty if index is None or isinstance(empty, pd.Index) else empty.set_axis(index[:0])


def _empty(meta: Any) -> Pandas:
    if isinstance(meta, PANDAS):
        # A copy, or it would keep all the rows alive.
        return (
            meta[:0].copy(deep=True)
            if isinstance(meta, pd.Index)
            else meta.iloc[:0].copy().set_axis(_empty(meta.index))
        )
    if isinstance(meta, tuple) and len(meta) == 2:
        return pd.Series([], name=meta[0], dtype=meta[1])
    if isinstance(meta, (dict, list)):
        return pd.DataFrame({label: pd.Series([], dtype=dtype) for label, dtype in dict(meta).items()})
    if pd.api.types.is_scalar(meta) and not isinstance(meta, str):
        return pd.Series([meta]).iloc[:0]
    return pd.Series([], dtype=pd.api.types.pandas_dtype(meta))


def is_scalar_meta(meta: Any) -> bool:
    return not isinstance(meta, (*PANDAS, Collection, tuple, dict, list))


def declares_index(meta: Pandas) -> bool:
    """Whether `meta` has an index other than the one that pandas gives when none is named."""
    index = meta if isinstance(meta, pd.Index) else meta.index
    return index.names != [None] or not (isinstance(index, pd.RangeIndex) or index.dtype == object)


def as_row(number: int, value: Any) -> pd.Series:
    """One value that stands for a whole partition, labelled with the partition's number."""
    if isinstance(value, np.ndarray) and value.ndim:
        raise NotImplementedError("a partition cannot be a NumPy array; leave out meta= to get a lazy array")
    row = pd.Series([value]) if pd.api.types.is_scalar(value) else objects([value])
    return row.set_axis(pd.RangeIndex(number, number + 1))


def columns_of(data: Pandas) -> list[pd.Series]:
    if isinstance(data, pd.Index):
        return []
    return [data] if isinstance(data, pd.Series) else [column for _, column in data.items()]


def is_blank(column: pd.Series) -> bool:
    """Whether it has only missing values, in a dtype that pandas gives those for lack of a better one."""
    return column.dtype in (object, np.float64) and column.iloc[:1].isna().all() and column.isna().all()


@dataclass(frozen=True)
class Conform:
    """Turns a function's result into a partition, after checking that it has the labels of `meta`."""

    meta: Pandas
    takes_scalars: bool
    is_declared: bool = False
    """The user gave `meta`, so a column of another sort is a mistake."""

    def __call__(self, number: int, data: Any) -> Table:
        meta = self.meta
        if not isinstance(data, PANDAS) and self.takes_scalars and isinstance(meta, pd.Series):
            data = as_row(number, data)
        if isinstance(data, PANDAS) and not len(data):
            # Without rows to go by, pandas often gives other dtypes and even other columns.
            return to_table(meta)
        expected = next(kind for kind in PANDAS if isinstance(meta, kind))
        if not isinstance(data, expected):
            raise TypeError(
                f"partition {number} is a {type(data).__name__}, but meta says {expected.__name__}"
            )
        if (levels := Layout.of(data).levels) != (declared := Layout.of(meta).levels):
            raise ValueError(
                f"the index of partition {number} has {levels} levels, but meta's has {declared}; "
                "pass an empty pandas object with that index as meta, or pass no meta"
            )
        if isinstance(data, pd.DataFrame) and not data.columns.equals(meta.columns):
            data = self._in_order(number, data)
        data = self._with_typed_blanks(data)
        if self.is_declared and not isinstance(data, pd.Index):
            for own, like in zip(columns_of(data), columns_of(meta), strict=True):
                if len({_sort_of(own.dtype), _sort_of(like.dtype)} - {None}) > 1:
                    raise ValueError(
                        f"the column {like.name!r} of partition {number} holds {own.dtype}, "
                        f"but meta says {like.dtype}"
                    )
        return to_table(data)

    def _in_order(self, number: int, data: pd.DataFrame) -> pd.DataFrame:
        own, declared = data.columns, self.meta.columns
        problems = [
            f"{verb} {labels}"
            for verb, labels in (
                ("lacks", [label for label in declared if label not in own]),
                ("also has", [label for label in own if label not in declared]),
            )
            if labels
        ]
        if problems or not (own.is_unique and declared.is_unique):
            raise ValueError(
                f"the columns of partition {number} are not those of meta (or, without one, of the first "
                f"partition): it {' and '.join(problems) or f'has {own.tolist()}'}"
            )
        return data[declared]

    def _with_typed_blanks(self, data: Pandas) -> Pandas:
        """A partition of only `None` must not turn a column of numbers, text or times into objects."""
        if isinstance(data, pd.Series):
            return typed_blank(data, self.meta.dtype)
        if isinstance(data, pd.DataFrame):
            for position, (own, declared) in enumerate(zip(data.dtypes, self.meta.dtypes, strict=True)):
                if own != declared:
                    data = data.copy(deep=False)
                    data.isetitem(position, typed_blank(data.iloc[:, position], declared))
        return data


def _sort_of(dtype: Any) -> str | None:
    """Numbers, text or a kind of time. Objects and categories may hold any of them."""
    if isinstance(dtype, pd.StringDtype):
        return "text"
    return "number" if dtype.kind in "biufc" else dtype.kind if dtype.kind in "mM" else None


def typed_blank(column: pd.Series, dtype: Any) -> pd.Series:
    if column.dtype == dtype or dtype in (object, bool) or not is_blank(column):
        return column
    return pd.Series([], dtype=dtype).reindex(range(len(column))).set_axis(column.index)
