"""Finds or checks the divisions that the rows really have."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from shoal.base import compute
from shoal.dataframe._core import wrap
from shoal.dataframe._layout import Layout, Pandas
from shoal.dataframe._results import Calls, Operand, Reduced, Results, gathered


def span_of(labels: pd.Index | pd.Series) -> tuple[Any, Any] | None:
    labels = pd.Index(labels)
    if not labels.is_monotonic_increasing:
        raise ValueError("the rows have no divisions, as a partition is not sorted or has missing labels")
    return (labels[0], labels[-1]) if len(labels) else None


def _divisions(spans: list[Any]) -> tuple[Any, ...]:
    filled = [span for span in spans if span]
    if not filled:
        return (None,) * (len(spans) + 1)
    for (_, last), (first, _) in pairwise(filled):
        if last >= first:
            raise ValueError(f"the rows have no divisions, as a partition starts at {first} after {last}")
    # An empty partition starts where the next does. Any at the end must leave the last label where it is.
    if not spans[-1]:
        raise ValueError("the rows have no divisions, as the last partition is empty; repartition them")
    divisions = [filled[-1][1]]
    for span in reversed(spans):
        divisions.append(span[0] if span else divisions[-1])
    return tuple(reversed(divisions))


@dataclass(frozen=True)
class _Within:
    divisions: tuple[Any, ...]

    def __call__(self, number: int, part: Pandas) -> Pandas:
        labels = part if isinstance(part, pd.Index) else part.index
        start, stop = self.divisions[number : number + 2]
        is_below = labels <= stop if number + 2 == len(self.divisions) else labels < stop
        if not ((labels >= start) & is_below).all():
            raise RuntimeError(
                f"partition {number} has labels from {labels.min()} to {labels.max()}, "
                f"but its divisions are {start} and {stop}"
            )
        return part


class TrueDivisions:
    def compute_current_divisions(self: Any, col: Any = None, set_divisions: bool = False) -> Any:
        """The divisions of the sorted index or column `col`, or with `set_divisions` the rows with them."""
        if col is not None and set_divisions:
            raise ValueError("only the divisions of the index can be set, so col must be None")
        spans = Calls("span", span_of, [Operand.of(self.index if col is None else self[col])], is_users=False)
        (divisions,) = compute(
            Reduced(Calls("divisions", _divisions, [gathered(spans)], is_users=False)).like(None)
        )
        if not set_divisions:
            return divisions
        return wrap(self._frame, self._layout._replace(divisions=None if divisions[0] is None else divisions))

    def enforce_runtime_divisions(self: Any) -> Any:
        """The same rows, which raise when computed if a label lies outside its partition's divisions."""
        layout: Layout = self._layout
        if layout.divisions is None:
            raise ValueError("the divisions are not known, so there are none to enforce")
        check = _Within(layout.divisions)
        calls = Calls("enforce_divisions", check, [Operand.of(self)], is_users=False, is_numbered=True)
        return Results(calls, lambda _: layout).like(self._meta)
