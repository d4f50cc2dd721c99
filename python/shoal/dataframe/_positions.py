"""Brings the columns of other rows to a frame's, whose order and partitions stay."""

from __future__ import annotations

from collections.abc import Sequence

from shoal._engine import Expr, Frame
from shoal.dataframe._exchange import back_in_place, with_columns, with_places


def with_row_numbers(frame: Frame) -> Frame:
    """The frame with a last column that counts its rows. The index stays."""
    levels = len(frame.index)
    numbered = with_columns(frame, frame.index + frame.columns).numbered()
    columns = numbered.columns
    return with_columns(numbered, columns[levels:] + numbered.index).with_index(columns[:levels])


def looked_up(frame: Frame, keys: Sequence[Expr], table: Frame, table_keys: Sequence[Expr]) -> Frame:
    """The frame's columns, and then those of the one row of `table` with the same keys, or gaps."""
    levels, width = len(frame.index), len(frame.index) + len(frame.columns)
    placed = with_places(with_columns(frame, [*frame.index, *frame.columns, *keys]).with_index([]))
    joined = placed.join(table, placed.columns[width:-1], table_keys, "left")
    own = len(placed.columns)
    ordered = back_in_place(joined, joined.column(own - 1), frame.npartitions)
    columns = ordered.columns
    found = columns[own : own + len(table.columns)]
    return with_columns(ordered, columns[levels:width] + found).with_index(columns[:levels])


def beside(frame: Frame, other: Frame) -> Frame:
    """The frame's columns, and then those of the row of `other` at the same position."""
    rows, table = with_row_numbers(frame), other.numbered()
    return looked_up(with_columns(rows, rows.columns[:-1]), rows.columns[-1:], table, table.index)
