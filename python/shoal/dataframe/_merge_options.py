"""The `sort` and `validate` of a merge, and its divisions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pandas.errors import MergeError

from shoal._engine import Expr, Frame
from shoal.dataframe._convert import literal
from shoal.dataframe._elementwise import common_divisions
from shoal.dataframe._exchange import with_columns
from shoal.dataframe._guards import guarded
from shoal.dataframe._positions import with_row_numbers
from shoal.dataframe._set_index import can_have_divisions, sorted_into
from shoal.dataframe._statistics import Statistic

_UNIQUE_SIDES = {
    **dict.fromkeys(("1:1", "one_to_one"), ("left", "right")),
    **dict.fromkeys(("1:m", "one_to_many"), ("left",)),
    **dict.fromkeys(("m:1", "many_to_one"), ("right",)),
    **dict.fromkeys(("m:m", "many_to_many"), ()),
}


def validated(joined: Frame, validate: str, **sides: tuple[Frame, Sequence[Expr]]) -> Frame:
    """The joined rows, which raise if the keys repeat on a side where `validate` says they do not."""
    if validate not in _UNIQUE_SIDES:
        raise ValueError(f"validate must be one of {', '.join(_UNIQUE_SIDES)}, not {validate!r}")
    for side in _UNIQUE_SIDES[validate]:
        frame, keys = sides[side]
        rows = ("rows", literal(True), Statistic("size"))
        distinct = frame.group_by([("<key>", key) for key in keys], [rows], False, "first-seen")
        is_unique = Expr.call("eq", [distinct.size(), frame.size()])
        message = f"the merge keys are not unique in the {side} frame, as validate={validate!r} requires"
        joined = guarded(joined, "is_unique", is_unique, MergeError, message)
    return joined


def sorted_join(
    left: Frame,
    right: Frame,
    left_keys: Sequence[Expr],
    right_keys: Sequence[Expr],
    how: str,
    broadcast: bool | None,
) -> Frame:
    """`Frame.join`, in the order of the keys, and then of the rows on the leading side and on the other."""
    count = len(left_keys)
    one, other = _numbered(left, left_keys), _numbered(right, right_keys)
    joined = one.join(other, one.columns[-count - 1 : -1], other.columns[-count - 1 : -1], how, broadcast)
    ends = [len(one.columns), len(one.columns) + len(other.columns)][: 1 if how == "leftsemi" else 2]
    numbers = [joined.column(end - 1) for end in (reversed(ends) if how.startswith("right") else ends)]
    keys = [part for key in joined.columns[ends[-1] : -1] for part in _sort_keys(key)]
    order = [(key, False) for key in (*keys, *numbers)]
    ordered = joined.sort(order, False, joined.npartitions, None)
    added = {at for end in ends for at in range(end - count - 1, end)}
    return with_columns(ordered, [column for at, column in enumerate(ordered.columns) if at not in added])


def divided_like(result: Any, how: str, left: Any, right: Any) -> Any:
    """A join of two sorted indexes, sorted into their divisions. Any other join as it is."""
    on_indexes = left.labels == right.labels and all(
        side.labels == [None]
        or (side.labels == [side.source.index.name] and side.labels[0] not in side.source)
        for side in (left, right)
    )
    if not (on_indexes and can_have_divisions(result) and left.keys[0].has_dtype_of(right.keys[0])):
        return result
    sources = [left.source, right.source]
    return sorted_into(
        result, common_divisions(sources if how == "outer" else [sources[how.startswith("right")]])
    )


def _sort_keys(key: Expr) -> list[Expr]:
    """pandas puts a missing category first, and any other missing key last."""
    return [Expr.call("notna", [key]), key] if key.kind == "category" else [key]


def _numbered(frame: Frame, keys: Sequence[Expr]) -> Frame:
    return with_row_numbers(with_columns(frame, [*frame.columns, *keys]).with_index([]))
