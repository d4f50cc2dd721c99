"""Makes columns the index, sorts by it, and finds the divisions."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from shoal._engine import Frame
from shoal._executor import get_executor
from shoal.dataframe._casts import dtype_of
from shoal.dataframe._convert import only_column, table_of
from shoal.dataframe._core import Collection, State, wrap
from shoal.dataframe._elementwise import aligned, as_lazy
from shoal.dataframe._exchange import key_named, listed, settle_keys
from shoal.dataframe._positions import beside_as_many
from shoal.dataframe._results import Calls, Operand, boxes, unbox
from shoal.dataframe._true_divisions import span_of


def _by_position(source: Any, key: Any) -> Any:
    """An index of other rows has no labels to be lined up by."""
    if not isinstance(key, Collection) or key._layout.form != "index":
        return key
    values, labels = as_lazy(key), source.index._frame
    if values.index._frame.token == labels.token:
        return key
    paired = beside_as_many(labels, values._frame, "the new index must have as many labels as there are rows")
    return wrap(paired, source._layout.as_series(values.name))


def with_index(source: Any, other: Any, drop: bool, append: bool) -> Any:
    """The rows where they are, labelled by columns or series."""
    keys = [as_lazy(_by_position(source, key)) for key in listed(other)]
    if not keys:
        raise ValueError("there are no columns to make an index of")
    if any(isinstance(key, Collection) and key._layout.form == "frame" for key in keys):
        raise TypeError("a DataFrame cannot be an index; pass a list of labels")
    source, *series = aligned([source, *(key for key in keys if isinstance(key, Collection))], outer=False)
    levels = list(zip(source._layout.index_names, source._frame.index, strict=True)) if append else []
    dropped: list[int] = []
    for key in keys:
        if isinstance(key, Collection):
            column = series.pop(0)
            levels.append((column.name, column._expr))
        else:
            levels.append((key, key_named(source, key)))
            dropped += source._positions([key]) if drop and key in source else []
    names, exprs = zip(*levels, strict=True)
    kept = source._pick([at for at in range(len(source.columns)) if at not in dropped])
    layout = kept._layout._replace(index_names=names, freq=None, divisions=None, known_index=None)
    return type(source)(State(kept._frame.with_index(exprs), layout))


def _sorted(source: Any, npartitions: int) -> Any:
    frame: Frame = source._frame
    return source._with_rows(frame.sort([(level, False) for level in frame.index], False, npartitions, None))


def sorted_into(source: Any, divisions: list[Any]) -> Any:
    frame: Frame = source._frame
    (level,) = frame.index
    bounds = table_of(pd.Series(divisions[1:-1], dtype=dtype_of(level)))
    return source._divided(frame.sort([(level, False)], False, len(divisions) - 1, bounds), divisions)


def can_have_divisions(source: Any) -> bool:
    """Divisions are compared as plain values, which is not how categories or several levels are ordered."""
    index = source._frame.index
    return len(index) == 1 and index[0].kind != "category"


@dataclass
class SortedByIndex:
    """The state of the sorted rows. Finding their divisions takes a pass, which `compute` does without."""

    source: Any
    npartitions: int

    def __call__(self) -> State:
        divisions = self._divisions() if can_have_divisions(self.source) else None
        rows = sorted_into(self.source, divisions) if divisions else _sorted(self.source, self.npartitions)
        return rows._state

    def compute(self, options: dict[str, Any]) -> Any:
        return _sorted(self.source, self.npartitions).compute(**options)

    def _divisions(self) -> list[Any] | None:
        frame, labels = self.source._frame, self.source.index.to_series()
        settle_keys(frame, frame.index)
        plans = [frame.sort_bounds([(frame.index[0], False)], False, self.npartitions)]
        scalars = labels.min(), labels.max(), labels.isna().any()
        plans += [Frame.of_scalar(scalar._expr).plan() for scalar in scalars]
        bounds, least, greatest, has_missing = map(only_column, get_executor().compute(plans, True))
        if has_missing.iloc[0] or pd.isna(least.iloc[0]):
            return None
        return [*dict.fromkeys([*least, *bounds]), *greatest]


def presorted(source: Any) -> Any:
    """The rows, which are said to be sorted by their index, with the divisions that they have."""
    if not can_have_divisions(source):
        return source
    spans = boxes(Calls("span", span_of, [Operand.of(source.index)], is_users=False))
    filled = {
        at: ends for at, ends in enumerate(unbox(*get_executor().compute([spans.plan()], True))) if ends
    }
    if not filled:
        return source
    ends = list(filled.values())
    seams = [(last, first) for (_, last), (first, _) in pairwise(ends)]
    for last, first in seams:
        if last > first:
            raise ValueError(f"sorted=True was passed, but a partition starts at {first} after {last}")
    divisions = [*dict.fromkeys(first for first, _ in ends), ends[-1][1]]
    if any(last == first for last, first in seams):
        # Rows with one label must share a partition.
        return sorted_into(source, divisions)
    return source._divided(source._frame.regroup([[at] for at in filled]), divisions)


def divided_at(source: Any, divisions: Any, is_sorted: bool) -> Any:
    """The rows in the user's divisions. Computing them raises if a label lies outside."""
    if not can_have_divisions(source):
        raise NotImplementedError("divisions= is not supported for categories or an index of several levels")
    settle_keys(source._frame, source._frame.index)
    given, dtype = pd.Series(list(divisions)), dtype_of(source._frame.index[0])
    labels = given.astype(dtype)
    if pd.api.types.is_numeric_dtype(given) and labels.tolist() != given.tolist():
        raise ValueError(f"divisions must be labels of the index's dtype {dtype}, not {given.tolist()}")
    if len(labels) < 2 or not labels.is_monotonic_increasing or not labels.iloc[:-1].is_unique:
        raise ValueError(f"divisions must be two or more labels in ascending order, not {given.tolist()}")
    if not is_sorted:
        return sorted_into(source, labels.tolist()).enforce_runtime_divisions()
    if len(labels) != source.npartitions + 1:
        raise ValueError(
            f"with sorted=True, {source.npartitions} partitions need {source.npartitions + 1} divisions, "
            f"not {len(labels)}"
        )
    return source._divided(source._frame, labels.tolist()).enforce_runtime_divisions()
