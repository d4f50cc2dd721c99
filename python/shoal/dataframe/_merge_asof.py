"""Joins each row with the nearest key.

Both sides are cut wherever a partition of either starts, so no piece is larger than the two partitions it
came from. pandas matches each piece, and sees of the other pieces only the nearest row of each `by` group.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import pandas as pd

from shoal._engine import Expr, Frame
from shoal._executor import get_executor
from shoal.dataframe._casts import dtype_of
from shoal.dataframe._convert import table_of
from shoal.dataframe._core import State, wrap
from shoal.dataframe._exchange import key_named, listed
from shoal.dataframe._frame import DataFrame
from shoal.dataframe._halo import kept, stacked
from shoal.dataframe._merge import _operand
from shoal.dataframe._results import Calls, Operand, boxes, unbox

_INDEX = object()
_MARK = "<matched>"


def merge_asof(
    left: Any,
    right: Any,
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: bool = False,
    right_index: bool = False,
    by: Any = None,
    left_by: Any = None,
    right_by: Any = None,
    suffixes: Sequence[str | None] = ("_x", "_y"),
    tolerance: Any = None,
    allow_exact_matches: bool = True,
    direction: str = "backward",
) -> Any:
    """Give each left row the right row with the nearest key, as `pandas.merge_asof` does.

    Both sides must be sorted by the key through all their partitions. Unless the key is an index with known
    divisions, it takes a pass over the keys to check that and to find the cuts, when those are first needed.
    """
    left, right = _operand(left), _operand(right)
    options = {
        "on": on,
        "left_on": left_on,
        "right_on": right_on,
        "left_index": left_index,
        "right_index": right_index,
        "by": by,
        "left_by": left_by,
        "right_by": right_by,
        "suffixes": suffixes,
        "tolerance": tolerance,
        "allow_exact_matches": allow_exact_matches,
        "direction": direction,
    }
    if on is None and left_on is None and right_on is None and not (left_index or right_index):
        on = left.columns.intersection(right.columns)
    left_on, right_on = (left_on, right_on) if on is None else (on, on)
    # pandas checks the other arguments, and the keys' dtypes.
    meta = pd.merge_asof(left._meta, right._meta, **options)
    own = _Side("left", left.copy(), _INDEX if left_index else listed(left_on)[0])
    other = _Side("right", right.copy(), _INDEX if right_index else listed(right_on)[0])
    groups = right_by if by is None else by
    match = _with_key_filled if left_index and other.label in meta and other.label not in left else _matched

    def state() -> State:
        rows = match(own, other, options, [] if groups is None else listed(groups))
        return (rows if left_index or right_index else rows.reset_index(drop=True))._state

    return DataFrame(state)


class _Side(NamedTuple):
    name: str
    source: Any
    label: Hashable

    @property
    def is_on_index(self) -> bool:
        return self.label is _INDEX

    @property
    def key(self) -> Expr:
        return self.source._frame.index[0] if self.is_on_index else key_named(self.source, self.label)

    @property
    def divisions(self) -> tuple[Any, ...] | None:
        return self.source._layout.divisions if self.is_on_index else None

    def spans(self) -> Frame:
        keys = Operand.of(self.source._as_series(self.key, None).reset_index(drop=True))
        return boxes(Calls("span", partial(_span, self.name), [keys], is_users=False))

    def cut_at(self, bounds: list[Any]) -> Any:
        table = table_of(pd.Series(bounds, dtype=dtype_of(self.key)))
        frame = self.source._frame.sort([(self.key, False)], False, len(bounds) + 1, table)
        return self.source._divided(frame, None)


def _span(side: str, keys: pd.Series) -> tuple[Any, Any] | None:
    if keys.hasnans:
        raise ValueError(f"the {side} keys of merge_asof have missing values; drop those rows first")
    if not keys.is_monotonic_increasing:
        raise _unsorted(side)
    return (keys.iloc[0], keys.iloc[-1]) if len(keys) else None


def _unsorted(side: str) -> ValueError:
    return ValueError(f"the {side} keys must be sorted for merge_asof; call sort_values first")


def _starts(*sides: _Side) -> list[list[Any]]:
    """For each side, the first key of each partition that has rows."""
    plans = [side.spans().plan() for side in sides if side.divisions is None]
    found = iter(get_executor().compute(plans, True) if plans else ())
    starts = []
    for side in sides:
        if side.divisions is not None:
            starts.append(list(side.divisions[:-1]))
            continue
        spans = [span for span in unbox(next(found)) if span]
        if any(last > first for (_, last), (first, _) in pairwise(spans)):
            raise _unsorted(side.name)
        starts.append([first for first, _ in spans])
    return starts


def _matched(left: _Side, right: _Side, options: dict[str, Any], by: list[Hashable]) -> Any:
    own, other = _starts(left, right)
    bounds = sorted({*own[1:], *other[1:]})
    candidates, direction = right.cut_at(bounds), options["direction"]
    # Equal keys share a piece, so the rows of other pieces are never exact matches, and one is enough.
    before = [] if direction == "forward" else [kept(candidates, "asof", _Nearest(by, "tail"), False)]
    after = [] if direction == "backward" else [kept(candidates, "asof", _Nearest(by, "head"), True)]
    pieces = left.cut_at(bounds)._map("merge_asof", _Match(options), *before, candidates, *after)
    owners = [0, *(bisect_right(own[1:], bound) for bound in bounds)]
    groups = [list(group) for _, group in groupby(range(len(owners)), owners.__getitem__)]
    divisions = left.divisions if len(groups) == left.source.npartitions else None
    freq = left.source._layout.freq if left.is_on_index or right.is_on_index else None
    return wrap(pieces._frame.regroup(groups), pieces._layout._replace(divisions=divisions, freq=freq))


def _with_key_filled(left: _Side, right: _Side, options: dict[str, Any], by: list[Hashable]) -> Any:
    """If any row at all has no match, pandas puts the left index in the whole of the right key's column."""
    rows = _matched(left, right._replace(source=right.source.assign(**{_MARK: 1.0})), options, by)
    are_all_matched, frame = rows.pop(_MARK).notna().all()._expr, rows._frame
    columns, (at,) = frame.columns, rows._positions([right.label])
    columns[at] = Expr.call("where", [columns[at], are_all_matched, frame.index[0]])
    return rows._with_columns(columns)


@dataclass(frozen=True)
class _Nearest:
    """Keeps the first or the last row of each group."""

    by: list[Hashable]
    end: str

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        return getattr(rows.groupby(self.by, sort=False, dropna=False) if self.by else rows, self.end)(1)


@dataclass(frozen=True)
class _Match:
    options: dict[str, Any]

    def __call__(self, left: pd.DataFrame, *right: pd.DataFrame) -> pd.DataFrame:
        rows = pd.merge_asof(left, stacked(right), **self.options)
        # For no left rows, pandas would give the right side's index.
        return rows.set_axis(left.index) if self.options["right_index"] else rows
