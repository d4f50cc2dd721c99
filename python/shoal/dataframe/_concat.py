"""Frames end to end, or side by side."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame
from shoal.dataframe._convert import literal, table_of
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._elementwise import aligned, as_lazy, common_divisions
from shoal.dataframe._layout import Layout
from shoal.dataframe._set_index import can_have_divisions, sorted_into


def concat(
    dfs: Sequence[Any],
    axis: int | str = 0,
    join: str = "outer",
    ignore_index: bool = False,
    sort: bool = False,
    ignore_unknown_divisions: bool = False,
    interleave_partitions: bool = False,
    ignore_order: bool = False,
) -> Any:
    """Join frames or series, lazy or pandas, as `pandas.concat` does.

    End to end, their partitions follow one another. Side by side, rows are lined up by their labels whether
    or not the divisions are known, so `ignore_unknown_divisions` has no warning to silence.

    Parameters
    ----------
    interleave_partitions
        If all divisions are known but overlap, sort the rows by their labels, so that the result's are known.
    ignore_order
        Columns that are categorical in every frame stay so, with all their categories and without an order.
    """
    if join not in ("inner", "outer"):
        raise ValueError(f"join must be 'inner' or 'outer', not {join!r}")
    if isinstance(dfs, (Collection, pd.DataFrame, pd.Series, dict)):
        raise TypeError(f"expected a list of frames or series, not a {type(dfs).__name__}")
    inputs = [as_lazy(frame) for frame in dfs if frame is not None]
    if not inputs:
        raise ValueError("there are no objects to concatenate")
    if not all(isinstance(frame, Collection) for frame in inputs):
        raise TypeError("only frames and series can be concatenated")
    if ignore_order and axis not in (1, "columns"):
        inputs = _with_united_categories(inputs)
    # pandas works out the labels, and checks the arguments.
    meta = pd.concat(
        [frame._meta for frame in inputs], axis=axis, join=join, ignore_index=ignore_index, sort=sort
    )
    if axis in (1, "columns"):
        return _side_by_side(inputs, meta.columns, join, sort)

    # A frame without rows leaves no gaps in the columns that it lacks.
    inputs = [frame for frame in inputs if not _is_known_empty(frame)] or inputs[:1]
    layout = Layout.of(meta)._replace(divisions=None if ignore_index else _divisions(inputs))
    if ignore_index:
        frames = [frame.with_index([]) for frame in _conformed(inputs, meta, layout)]
        return wrap(Frame.concat(frames).numbered(), layout)
    rows = wrap(Frame.concat(_conformed(inputs, meta, layout)), layout)
    if interleave_partitions and not layout.divisions and _are_divided(inputs) and can_have_divisions(rows):
        return sorted_into(rows, common_divisions(inputs))
    return rows


def _is_known_empty(frame: Collection) -> bool:
    return frame._layout.known_index is not None and not len(frame._layout.known_index)


def _with_united_categories(inputs: list[Any]) -> list[Any]:
    def united(columns: list[Any]) -> Any:
        if any(column._expr.kind != "category" for column in columns):
            return None
        return pd.CategoricalDtype(
            pd.Index(pd.concat(c.cat.categories.to_series() for c in columns).unique())
        )

    if all(frame.ndim == 1 for frame in inputs):
        dtype = united(inputs)
        return inputs if dtype is None else [series.astype(dtype) for series in inputs]
    inputs = [frame.to_frame() if frame.ndim == 1 else frame for frame in inputs]
    labels = dict.fromkeys(label for frame in inputs for label in frame.columns)
    dtypes = {label: united([frame[label] for frame in inputs if label in frame]) for label in labels}
    return [
        frame.astype({label: dtypes[label] for label in frame.columns if dtypes[label] is not None})
        for frame in inputs
    ]


def _are_divided(inputs: list[Any]) -> bool:
    return (
        all(frame.known_divisions for frame in inputs)
        and len({frame._meta.index.dtype for frame in inputs}) == 1
    )


def _side_by_side(inputs: list[Any], labels: pd.Index, join: str, sort: bool) -> Any:
    refuse(sort=(sort, False))
    # pandas sorts the labels only if they are times.
    are_times = all(isinstance(frame._meta.index, pd.DatetimeIndex) for frame in inputs)
    # A marker on each input shows which rows it has, once they are lined up.
    markers = [frame._as_series(literal(1.0), None) for frame in inputs] if join == "inner" else []
    if markers:
        first, *others = aligned([inputs[0], *markers[1:]], outer=False)
        for marker in others:
            first = first[marker.notna()]
        inputs = [first, *inputs[1:]]
    inputs = aligned(inputs, outer=not markers, sort=are_times)
    return inputs[0]._as_frame([column for frame in inputs for column in frame._frame.columns], labels)


def _divisions(inputs: list[Any]) -> tuple[Any, ...] | None:
    each = [frame._layout.divisions for frame in inputs]
    if not _are_divided(inputs):
        return None
    if any(one[-1] >= other[0] for one, other in itertools.pairwise(each)):
        return None
    return (*(label for divisions in each for label in divisions[:-1]), each[-1][-1])


def _conformed(inputs: list[Any], meta: Any, layout: Layout) -> list[Frame]:
    """Each input with the result's columns, in the result's dtypes."""
    if meta.ndim == 1:
        found, dtypes = [frame._frame.columns for frame in inputs], [meta.dtype]
    else:
        inputs = [frame.to_frame() if frame.ndim == 1 else frame for frame in inputs]
        found, dtypes = [_columns_at(frame, meta.columns) for frame in inputs], meta.dtypes.tolist()
    columns: list[list[Expr]] = [[] for _ in inputs]
    for dtype, exprs in zip(dtypes, zip(*found, strict=True), strict=True):
        like = pd.Series([], dtype=dtype)
        missing = like.reindex([0]) if None in exprs else None
        witness = Expr.literal(table_of(like if missing is None else missing.iloc[:0]))
        is_unknown = isinstance(dtype, pd.CategoricalDtype) and not len(dtype.categories)
        for own, expr in zip(columns, exprs, strict=True):
            if expr is None:
                own.append(Expr.literal(table_of(missing)))
            else:
                own.append(expr if is_unknown else Expr.call("cast", [expr, witness]))
    return [frame._frame.select(layout.column_names, own) for frame, own in zip(inputs, columns, strict=True)]


def _columns_at(frame: Any, labels: pd.Index) -> list[Any]:
    columns = frame._frame.columns
    positions = np.arange(len(labels)) if frame.columns.equals(labels) else frame.columns.get_indexer(labels)
    return [None if position < 0 else columns[position] for position in positions]
