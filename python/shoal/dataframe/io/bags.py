"""Dataframes from bags, and bags from dataframes."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shoal._engine import Frame, Sink, Table, Task
from shoal.dataframe._layout import Layout
from shoal.dataframe._meta import Conform, is_blank, make_meta, typed_blank
from shoal.dataframe._results import Output, Results, Tasks

if TYPE_CHECKING:
    from shoal.bag import Bag
    from shoal.bag._partitions import Partitions


class _Rows:
    def __init__(self, columns: list[Any] | None, meta: pd.DataFrame | None) -> None:
        self.columns, self.meta = columns, meta
        self.rows: pd.DataFrame | None = None
        self.items: list[Any] = []

    def adopt(self, description: tuple[list[str] | None, list[bool]], table: Table) -> None:
        labels, are_none = description
        if not len(table):
            return
        names = labels or self.columns or range(len(are_none))
        if len(names) != len(are_none):
            raise ValueError(f"{len(names)} columns were named, but the items have {len(are_none)}")
        self.rows = Layout("frame", pd.Index(names), index_names=()).to_pandas(table)
        for name in itertools.compress(names, are_none):
            self.rows[name] = None

    def push(self, items: list[Any]) -> None:
        self.items += items

    def finish(self) -> pd.DataFrame:
        if self.meta is None:
            return pd.DataFrame(self.items, columns=self.columns) if self.rows is None else self.rows
        # As objects, since a guess would make floats of integers among missing values.
        rows = (
            pd.DataFrame(self.items, columns=self.columns, dtype=object) if self.rows is None else self.rows
        )
        return rows.astype({label: _target(dtype) for label, dtype in self.meta.dtypes.items()})


def _target(dtype: Any) -> Any:
    """Categories that are not listed come from the values."""
    if isinstance(dtype, pd.CategoricalDtype) and not len(dtype.categories):
        return pd.CategoricalDtype(ordered=dtype.ordered)
    return dtype


def _suits_native_columns(dtype: Any) -> bool:
    """Those hold integers among missing values as floats, which other dtypes would show."""
    return isinstance(dtype, pd.StringDtype) or (isinstance(dtype, np.dtype) and dtype.kind in "biuf")


class _Records(Tasks):
    """Partitions that may lack some of the columns."""

    def frame(self, output: Output, kept: Mapping[int, Any]) -> Frame:
        if isinstance(output.convert, Conform):
            output = output._replace(convert=partial(_with_all_columns, output.convert))
        return super().frame(output, kept)


class _Frames(Results):
    def _learn(self, results: Sequence[Any]) -> tuple[Any, Layout]:
        """Each column takes the dtype of its first values, whichever of these partitions has them."""
        filled = [rows for rows in results if len(rows)]
        if len(filled) < 2 or not all(rows.columns.is_unique for rows in filled):
            return super()._learn(results)
        meta = filled[0].iloc[:0].copy()
        for rows in reversed(filled):
            for label in meta.columns.intersection(rows.columns):
                if not is_blank(rows[label]):
                    meta[label] = rows[label].iloc[:0].copy()
        return super()._learn([meta])


def _with_all_columns(conform: Conform, number: int, rows: pd.DataFrame) -> Table:
    columns = conform.meta.columns
    if len(rows) and not rows.columns.equals(columns):
        if new := [label for label in rows.columns if label not in columns]:
            raise ValueError(
                f"partition {number} has the keys {new}, which the first records lack; "
                f"pass to_dataframe the keys to keep, as in columns={[*columns, *new]}"
            )
        rows = rows.reindex(columns=columns)
    return conform(number, rows)


def _joined(pieces: list[pd.DataFrame]) -> pd.DataFrame:
    """A column that is missing throughout one piece takes its dtype from the others."""
    pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
    if len(pieces) == 1:
        return pieces[0]
    dtypes = {
        label: column.dtype for piece in pieces for label, column in piece.items() if not is_blank(column)
    }
    typed = [
        piece.apply(lambda column: typed_blank(column, dtypes.get(column.name, object))) for piece in pieces
    ]
    return pd.concat(typed, ignore_index=True)


def from_bag(bag: Partitions, meta: Any, columns: Any) -> Any:
    if meta is not None:
        if columns is not None:
            raise ValueError("to_dataframe takes meta or columns, not both")
        if not isinstance(meta := make_meta(meta), pd.DataFrame):
            raise TypeError("meta must describe a DataFrame, as a dict of dtypes does")
        meta, columns = meta.reset_index(drop=True), meta.columns
    columns = None if columns is None else list(columns)
    has_plain_names = columns is None or (
        len(set(columns)) == len(columns) and all(type(name) is str for name in columns)
    )
    has_plain_dtypes = meta is None or all(map(_suits_native_columns, meta.dtypes))
    are_text = itertools.repeat(False) if meta is None else [dtype.kind == "O" for dtype in meta.dtypes]
    wanted = None if columns is None else list(zip(columns, are_text, strict=False))
    native = ("columns", wanted) if has_plain_names and has_plain_dtypes else None
    partitions = bag._drain(
        Sink("to_dataframe", partial(_Rows, columns, meta), join=_joined, reduction=native)
    )
    return _Frames(_Records("to_dataframe", partitions)).like(meta).reset_index(drop=True)


def _items(index: bool, form: str, rows: Any) -> Any:
    if form == "frame":
        return [rows]
    if isinstance(rows, pd.Index) or (isinstance(rows, pd.Series) and form == "tuple"):
        return rows.items() if index and isinstance(rows, pd.Series) else rows
    rows = pd.DataFrame(rows)
    if form == "tuple":
        return rows.itertuples(index, name=None)
    records = rows.to_dict("records")
    return (
        [{"index": label, **record} for label, record in zip(rows.index, records, strict=True)]
        if index
        else records
    )


def to_bag(collection: Any, index: bool, format: str) -> Bag:
    from shoal.bag import Bag

    if format not in ("tuple", "dict", "frame"):
        raise ValueError(f"format must be 'tuple', 'dict' or 'frame', not {format!r}")
    partitions = [
        Task(_alone, "to_bag", (partition,), internal=True) for partition in collection.to_delayed()
    ]
    return (
        Bag._of_tasks("to_bag", partitions)._then("map", "to_bag", partial(_items, index, format)).flatten()
    )


def _alone(rows: Any) -> list[Any]:
    return [rows]
