"""Brings the columns of other rows to a frame's, whose order and partitions stay."""

from __future__ import annotations

from shoal._engine import Expr, Frame
from shoal.dataframe._exchange import with_columns
from shoal.dataframe._guards import guarded


def with_row_numbers(frame: Frame) -> Frame:
    """The frame with a last column that counts its rows. The index stays."""
    levels = len(frame.index)
    numbered = with_columns(frame, frame.index + frame.columns).numbered()
    columns = numbered.columns
    return with_columns(numbered, columns[levels:] + numbered.index).with_index(columns[:levels])


def beside(frame: Frame, other: Frame) -> Frame:
    """The frame's columns, and then those of the row of `other` at the same position."""
    rows, table = with_row_numbers(frame), other.numbered()
    rows, found = Frame.align([rows, rows.look_up(rows.columns[-1:], table, table.index)], False, True, False)
    return with_columns(rows, rows.columns[:-1] + found.columns)


def beside_as_many(frame: Frame, other: Frame, message: str) -> Frame:
    """As `beside`. Computing the rows raises ValueError unless `other` has just as many."""
    is_as_long = Expr.call("eq", [frame.size(), other.size()])
    return guarded(beside(frame, other), "is_as_long", is_as_long, ValueError, message)
