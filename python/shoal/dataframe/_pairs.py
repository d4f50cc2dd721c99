"""Two collections that keep their own rows, with equal labels in the same partitions."""

from __future__ import annotations

from typing import Any

import pandas as pd

from shoal._engine import Frame
from shoal._executor import get_executor
from shoal.base import compute
from shoal.dataframe._core import Collection
from shoal.dataframe._elementwise import aligned, as_lazy, divided_alike


def paired(source: Any, other: Any, sorts: bool = True) -> list[Any]:
    """If their partitions may differ, their labels are compared now, and may be sorted if unlike."""
    if not isinstance(other := as_lazy(other), Collection):
        raise TypeError(f"expected a DataFrame or a Series, not a {type(other).__name__}")
    sides: list[Any] = [source, other]
    if all(side.known_divisions for side in sides):
        return divided_alike(sides)
    if source.npartitions == other.npartitions == 1:
        return [side._divided(side._frame, None) for side in sides]
    if source._frame.is_cut_like(other._frame) and not sorts:
        return [side._divided(side._frame, None) for side in sides]
    if source.index._frame.token == other.index._frame.token or _have_same_labels(*sides):
        return aligned(sides, outer=False)
    if not sorts:
        raise NotImplementedError(
            "these frames have different labels and divisions; call set_index on both first"
        )
    labels, count = Frame.concat([side.index._frame for side in sides]), source.npartitions
    plan = labels.sort_bounds([(level, False) for level in labels.index], False, count)
    (bounds,) = get_executor().compute([plan], True)
    frames = [
        side._frame.sort([(level, False) for level in side._frame.index], False, count, bounds)
        for side in sides
    ]
    return [side._divided(frame, None) for side, frame in zip(sides, frames, strict=True)]


def _have_same_labels(source: Any, other: Any) -> bool:
    one, another = (
        side._as_frame(side._frame.index, pd.RangeIndex(side._layout.levels)).reset_index(drop=True)
        for side in (source, other)
    )
    if len(one.columns) != len(another.columns) or len(one) != len(another):
        return False
    (same,) = compute((one.eq(another).fillna(False) | (one.isna() & another.isna())).all())
    return bool(same.all())
