"""Selection by label."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame, Table
from shoal.base import Lazy
from shoal.dataframe._convert import literal
from shoal.dataframe._core import State, wrap
from shoal.dataframe._layout import Layout, to_table


def between_labels(frame: Frame, start: Any, stop: Any, includes_stop: bool) -> Frame:
    """The rows whose first index level is from `start` to `stop`. None is no limit."""
    for comparison, label in (("ge", start), ("le" if includes_stop else "lt", stop)):
        if label is not None:
            frame = frame.filter(Expr.call(comparison, [frame.index[0], literal(label)]))
    return frame


@dataclass
class _Pick:
    labels: list[Any]
    layout: Layout

    def __call__(self, _: int, table: Table) -> Table:
        return to_table(self.layout.to_pandas(table).loc[self.labels])


@dataclass
class Loc:
    """One label gives the rows that have it, as in Dask, where pandas would give a single row as a Series."""

    source: Any

    def __getitem__(self, key: Any) -> Any:
        source = self.source
        if not isinstance(key, tuple):
            return self._rows(key)
        if len(key) > source.ndim and source._layout.levels == 1:
            raise pd.errors.IndexingError(
                f"a {type(source).__name__} takes {source.ndim} indexers, not {len(key)}"
            )
        if source.ndim == 1 or len(key) != 2:
            raise NotImplementedError(
                "loc takes rows, or rows and columns; labels of several levels go in a list"
            )
        rows, columns = self._rows(key[0]), key[1](source) if callable(key[1]) else key[1]
        if isinstance(columns, slice) or (
            pd.api.types.is_list_like(columns) and np.asarray(columns).dtype == bool
        ):
            return rows._pick(pd.Series(range(len(source.columns)), source.columns).loc[columns].tolist())
        return rows[columns]

    def sliced(self, key: slice) -> Any:
        """What `source[key]` gives, for which integers are positions."""
        if any(pd.api.types.is_integer(end) for end in (key.start, key.stop)):
            raise NotImplementedError("lazy rows cannot be sliced by position; use loc, head or tail")
        return self._rows(key)

    def _rows(self, key: Any) -> Any:
        from shoal.dataframe._series import is_mask

        source = self.source
        if isinstance(key, Lazy) or is_mask(key):
            return source[key]
        if callable(key):
            return self._rows(key(source))
        if isinstance(key, slice):
            if key.step not in (None, 1):
                raise NotImplementedError("loc takes no slice with a step")
            return (
                source.copy() if key.start is None and key.stop is None else self._slice(key.start, key.stop)
            )
        if pd.api.types.is_list_like(key):
            return self._listed(list(key))
        if isinstance(key, str) and (source._frame.index[0].kind == "timestamp" or self._period):
            return self._range(key, key)
        rows, label, known = self._listed([key]), self._time_range(key)[0], source._layout.divisions
        if known and not known[0] <= label <= known[-1]:
            raise KeyError(f"{key!r} is not in the index, which runs from {known[0]!r} to {known[-1]!r}")
        return rows._divided(rows._frame, known and (label, label))

    @property
    def _period(self) -> Any:
        """The frequency of an index of periods."""
        if self.source._frame.index[0].kind != "foreign":
            return None
        index = self.source._guessed_meta.index
        return index.freq if isinstance(index, pd.PeriodIndex) else None

    def _time_range(self, label: Any) -> tuple[Any, Any]:
        """A label's first instant, and if it is text that names a whole period, the first one after."""
        if isinstance(label, str) and (freq := self._period):
            return pd.Period(label).asfreq(freq, "start"), pd.Period(label).asfreq(freq, "end") + 1
        if label is None or self.source._frame.index[0].kind != "timestamp":
            return label, None
        time, zone = pd.Timestamp(label), getattr(self.source._guessed_meta.index, "tz", None)
        if not isinstance(label, str) or time.tz:
            return time, None
        period = pd.Period(label)
        return period.start_time.tz_localize(zone), (period + 1).start_time.tz_localize(zone)

    def _range(self, first: Any, last: Any) -> Any:
        source, start, (stop, after) = self.source, self._time_range(first)[0], self._time_range(last)
        stop, includes_stop = (stop, True) if after is None else (after, False)
        if source.known_divisions:
            source = source._regrouped([[at] for at in source._covering(start, stop, includes_stop)])
        known = source._layout.divisions
        if known and (start is None or stop is None or start <= stop):
            low = known[0] if start is None else min(max(start, known[0]), known[1])
            known = (
                low,
                *known[1:-1],
                known[-1] if stop is None else max(min(stop, known[-1]), known[-2], low),
            )
        return source._divided(between_labels(source._frame, start, stop, includes_stop), known)

    def _slice(self, first: Any, last: Any) -> Any:
        if self.source.known_divisions:
            return self._range(first, last)
        source = self.source.copy()
        # What a slice means depends on whether the index is sorted, which takes a pass to learn.
        return type(source)(lambda: Loc(source)._slice_of_unknown_order(first, last))

    def _slice_of_unknown_order(self, first: Any, last: Any) -> State:
        source = self.source
        is_text_for_times = source._frame.index[0].kind == "timestamp" and all(
            isinstance(end, str | None) for end in (first, last)
        )
        if is_text_for_times or source.index.is_monotonic_increasing.compute():
            return self._range(first, last)._state
        frame = source._frame
        numbered = frame.select(
            ["<index>"] * len(frame.index) + frame.names, frame.index + frame.columns
        ).numbered()
        labels = wrap(numbered.select(["<index>"], numbered.columns[:1]), Layout("series"))
        positions = [None if end is None else self._position(labels, end) for end in (first, last)]
        rows, levels = between_labels(numbered, positions[0], positions[1], True), len(frame.index)
        return source._divided(
            rows.with_index(rows.columns[:levels]).select(frame.names, rows.columns[levels:]), None
        )._state

    @staticmethod
    def _position(labels: Any, label: Any) -> int:
        found = labels[labels == label].head(2).index
        if len(found) != 1:
            raise KeyError(f"the index is not sorted, so {label!r} must be in it exactly once to end a slice")
        return int(found[0])

    def _listed(self, labels: list[Any]) -> Any:
        source = self.source
        firsts = [self._time_range(label[0] if isinstance(label, tuple) else label)[0] for label in labels]
        partitions = range(source.npartitions)
        if source.known_divisions and firsts:
            partitions = source._covering(min(firsts), max(firsts), True)
        source = source._divided(source._frame.regroup([partitions]), None)
        is_listed = source._as_series(source._frame.index[0], None).isin(firsts)
        rows, layout = source[is_listed]._frame, source._layout
        pick = _Pick(labels, layout)
        return wrap(
            Frame.map_partitions([rows], "loc", pick, rows.meta(), layout.levels, layout.table_names, False),
            layout,
        )
