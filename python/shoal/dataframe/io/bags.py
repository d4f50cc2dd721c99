"""Dataframes from bags, and bags from dataframes."""

from __future__ import annotations

import itertools
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from shoal._engine import Sink, Table, Task
from shoal.dataframe._layout import Layout
from shoal.dataframe._meta import is_blank, make_meta, typed_blank
from shoal.dataframe._results import Results, Tasks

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
        rows = pd.DataFrame(self.items, columns=self.columns) if self.rows is None else self.rows
        return rows if self.meta is None else rows.astype(self.meta.dtypes.to_dict())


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
    native = ("columns", columns) if has_plain_names else None
    partitions = bag._drain(
        Sink("to_dataframe", partial(_Rows, columns, meta), join=_joined, reduction=native)
    )
    return Results(Tasks("to_dataframe", partitions)).like(meta).reset_index(drop=True)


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
