"""Applies a row-by-row function to any mix of frames, series and scalars, lined up as pandas would."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame
from shoal.base import Lazy
from shoal.dataframe._convert import literal
from shoal.dataframe._core import Collection, checked, wrap
from shoal.dataframe._functions import FUNCTIONS
from shoal.dataframe._results import Tasks, boxes
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._statistics import Statistic
from shoal.dataframe._unlabelled import as_operand, dimensions, is_lazy_array
from shoal.delayed import Delayed

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")

ABSENT: Any = object()
"""What an operand has for a column that it does not name."""


def aligned(collections: Sequence[Collection], outer: bool, sort: bool = True) -> list[Any]:
    """The collections over one set of rows: those of the first, or with `outer` those of any."""
    if len(collections) == 1:
        return list(collections)
    divisions = [collection._layout.divisions for collection in collections]
    is_looked_up = not outer and all(other.npartitions == 1 for other in collections[1:])
    if all(divisions) and not is_looked_up and any(own != divisions[0] for own in divisions):
        collections = divided_alike(collections)
    frames = Frame.align([collection._frame for collection in collections], outer, all(divisions), sort)
    rows = collections[0]._layout
    if outer and not sort and frames[0].token != collections[0]._frame.token:
        rows = rows._replace(divisions=None)
    if outer and any(other._layout.known_index is not rows.known_index for other in collections):
        is_same = all(_have_same_labels(rows.known_index, other._layout.known_index) for other in collections)
        rows = rows if is_same else rows.with_fewer_rows()
    layouts = [collection._layout for collection in collections]
    return [
        wrap(frame, rows._replace(form=own.form, columns=own.columns, name=own.name))
        for frame, own in zip(frames, layouts, strict=True)
    ]


def common_divisions(collections: Sequence[Any]) -> list[Any]:
    starts = sorted({label for collection in collections for label in collection.divisions[:-1]})
    return [*starts, max(collection.divisions[-1] for collection in collections)]


def divided_alike(collections: Sequence[Any]) -> list[Any]:
    """Collections with known divisions, each cut wherever any is."""
    divisions = common_divisions(collections)
    return [
        each if list(each.divisions) == divisions else each.repartition(divisions=divisions, force=True)
        for each in collections
    ]


def _have_same_labels(one: Any, other: Any) -> bool:
    return one is not None and other is not None and bool(one.equals(other))


def scalar_expr(value: object) -> Expr:
    if isinstance(value, Scalar):
        return value._expr
    if is_lazy_array(value) and not dimensions(value):
        value = Delayed(operator.getitem, "item", (value, ()))
    if isinstance(value, Delayed):
        frame = boxes(Tasks("scalar", [value]))
        return frame.reduce([("delayed", frame.column(0), Statistic("first"))])[0]
    if isinstance(value, Lazy):
        raise TypeError(f"a {type(value).__name__} cannot stand for one value here; compute it first")
    return literal(value)


def as_lazy(value: Any) -> Any:
    """A pandas object as a lazy one, an index as a series, and anything else as it is."""
    if _form(value):
        return value._by_row() if _form(value) == "index" else value
    if isinstance(value, (pd.Series, pd.DataFrame)):
        from shoal.dataframe.io.memory import from_pandas

        return from_pandas(value, npartitions=1, sort=False)
    return value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value


def elementwise(name: str, *operands: Any, function: Callable[..., Any] | None = None) -> Any:
    """Apply the function called `name`. The engine knows it by that name, unless `function` is given.

    A Series among DataFrames gives one value for each column, as does a list.
    """
    has_frames = any(_form(operand) == "frame" or isinstance(operand, pd.DataFrame) for operand in operands)
    lazy = [
        operand if has_frames and isinstance(operand, pd.Series) else as_lazy(operand) for operand in operands
    ]
    form = "frame" if has_frames else "series"
    if (leader := next((operand for operand in lazy if _form(operand) == form), None)) is not None:
        lazy = [as_operand(leader, each) if dimensions(each) >= leader.ndim else each for each in lazy]
    positions = [at for at, operand in enumerate(lazy) if _form(operand) == form]
    for at, collection in zip(
        positions, aligned([lazy[at] for at in positions], True) if positions else (), strict=True
    ):
        lazy[at] = collection
    inputs = [lazy[at] for at in positions]
    if has_frames:
        return checked(lambda: _on_frames(name, lazy, inputs[0], function), inputs)

    if any(map(dimensions, lazy)):
        return _on_arrays(function or FUNCTIONS[name], lazy)
    exprs = [
        operand._frame.column(0) if isinstance(operand, Collection) else scalar_expr(operand)
        for operand in lazy
    ]
    result = checked(lambda: Expr.call(name, _with_times(name, exprs, lazy), function), inputs)
    if not inputs:
        return Scalar(result)
    names = [
        lazy[at].name for at in positions if hasattr(operands[at], "names") or not dimensions(operands[at])
    ]
    return inputs[0]._as_series(result, _common_name(names))


def _on_arrays(function: Callable[..., Any], operands: list[Any]) -> Any:
    """Arrays and lazy scalars give a lazy array."""
    from shoal.array import from_delayed

    return function(
        *(
            from_delayed(each.to_delayed(), (), each.dtype) if isinstance(each, Scalar) else each
            for each in operands
        )
    )


def mapped(collection: Any, name: str, *constants: Expr, function: Callable[..., Any] | None = None) -> Any:
    """Apply a function to each column, with the same further operands."""
    return rebuilt(collection, lambda column: Expr.call(name, [column, *constants], function))


def rebuilt(collection: Any, build: Callable[..., Expr], *operands: Sequence[Any]) -> Any:
    """Replace each column by what `build` makes of it and its entry in each list of operands.

    A column for which an entry is `ABSENT` stays as it is.
    """

    def columns() -> list[Expr]:
        return [
            column if any(entry is ABSENT for entry in entries) else build(column, *entries)
            for column, *entries in zip(collection._frame.columns, *operands, strict=True)
        ]

    return collection._with_columns(checked(columns, [collection]))


def lined_up(target: Any, *operands: Any) -> list[Any]:
    """`target`, and then for each operand a list of what it has for each of the target's columns.

    The target's rows and columns stay. A Series is matched with its rows, and a mapping with its columns.
    """
    lazy = [as_lazy(each) for each in operands]
    lazy = [as_operand(target, each) if dimensions(each) >= target.ndim else each for each in lazy]
    target, *others = aligned([target, *filter(_form, lazy)], outer=False)
    lazy = [others.pop(0) if _form(operand) else operand for operand in lazy]
    return [target, *(_entries(operand, target) for operand in lazy)]


def _entries(operand: Any, target: Any) -> list[Any]:
    is_frame = _form(target) == "frame"
    if is_frame and isinstance(operand, Mapping):
        return [scalar_expr(operand[label]) if label in operand else ABSENT for label in target.columns]
    if _form(operand) == "frame":
        if not is_frame:
            raise TypeError("a DataFrame cannot be lined up with a Series")
        return _for_each_column(operand, target.columns, ABSENT)
    if not _form(operand) and pd.api.types.is_list_like(operand):
        raise NotImplementedError(
            f"a {type(operand).__name__} cannot be lined up with lazy rows; use a Series"
        )
    expr = operand._frame.column(0) if _form(operand) else scalar_expr(operand)
    return [expr] * (len(target.columns) if is_frame else 1)


def is_series(operand: object) -> bool:
    return _form(operand) == "series" or isinstance(operand, pd.Series)


def by_label(operand: Any) -> Any:
    """A Series that has a value for each of a frame's columns, as a dict. Anything else as it is."""
    if _form(operand) == "series":
        return {label: operand._at(label) for label in _column_labels(operand)}
    return dict(operand.items()) if isinstance(operand, pd.Series) else operand


def _form(operand: object) -> str | None:
    return operand._layout.form if isinstance(operand, Collection) else None


def _common_name(names: list[Hashable]) -> Hashable:
    return names[0] if all(name is names[0] or name == names[0] for name in names) else None


def _with_times(name: str, exprs: list[Expr], operands: list[Any]) -> list[Expr]:
    """Text that is compared with timestamps, parsed once and not for each batch."""
    if name in _COMPARISONS and isinstance(operands[1], str) and exprs[0].kind == "timestamp":
        try:
            time = pd.Timestamp(operands[1])
        except ValueError:
            return exprs
        zone = getattr(operands[0], "_guessed_meta", None)
        zone = None if zone is None else getattr(zone.dtype, "tz", None)
        return [exprs[0], literal(time.tz_localize(zone) if zone and not time.tz else time)]
    return exprs


def _on_frames(name: str, operands: list[Any], first: Any, function: Callable[..., Any] | None) -> Any:
    labels = first.columns
    for operand in operands:
        own = _column_labels(operand)
        if own is not None and not own.equals(labels):
            if name in _COMPARISONS:
                raise ValueError("only frames with the same columns can be compared")
            labels = labels.union(own)
    by_operand = [_for_each_column(operand, labels, literal(np.nan)) for operand in operands]
    return first._as_frame(
        [Expr.call(name, exprs, function) for exprs in zip(*by_operand, strict=True)], labels
    )


def _column_labels(operand: Any) -> Any:
    if isinstance(operand, pd.Series):
        return operand.index
    if _form(operand) == "series":
        if operand._layout.known_index is None:
            raise NotImplementedError(
                "this Series is matched with a frame's columns, so its labels must be known; compute it first"
            )
        return operand._layout.known_index
    return operand.columns if _form(operand) else None


def _for_each_column(operand: Any, labels: pd.Index, absent: Expr) -> list[Expr]:
    own = _column_labels(operand)
    if isinstance(operand, tuple) or dimensions(operand):
        if len(operand) != len(labels):
            raise ValueError(f"expected one value for each of {len(labels)} columns, got {len(operand)}")
        return [scalar_expr(value) for value in operand]
    if own is None:
        return [scalar_expr(operand)] * len(labels)
    if _form(operand) == "frame":
        exprs = operand._frame.columns
    else:
        exprs = [
            scalar_expr(value)
            for value in (operand if isinstance(operand, pd.Series) else map(operand._at, own))
        ]
    if own.equals(labels):
        return list(exprs)
    return [absent if at < 0 else exprs[at] for at in own.get_indexer(labels)]
