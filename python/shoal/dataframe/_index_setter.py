"""Assignment to `index`, which pairs labels with rows by position."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from shoal._engine import Frame
from shoal.dataframe._core import Collection, wrap
from shoal.dataframe._exchange import with_columns
from shoal.dataframe._positions import beside_as_many

if TYPE_CHECKING:
    from shoal.dataframe._index import Index


def _as_labels(value: Any) -> Any:
    from shoal.dataframe.io.memory import from_pandas

    if isinstance(value, (Collection, pd.DataFrame)) and getattr(value, "ndim", 1) == 2:
        raise TypeError("a DataFrame cannot be an index; pass one column, or call set_index")
    if not isinstance(value, Collection):
        if not pd.api.types.is_list_like(value):
            raise TypeError(f"an index needs one label for each row, not {value!r}")
        return from_pandas(pd.DataFrame(index=value), sort=False).index.clear_divisions()
    if value._layout.form == "index":
        return value
    layout = value._layout._replace(index_names=(value._layout.name,), freq=None, divisions=None)
    return wrap(value._frame.with_index(value._frame.columns), layout).index


def _has_same_rows(one: Frame, other: Frame) -> bool:
    return one.with_index([]).select([], []).token == other.with_index([]).select([], []).token


def _by_position(frame: Frame, labels: Frame) -> Frame:
    message = "the new index must have as many labels as there are rows"
    paired = beside_as_many(frame.with_index([]), with_columns(labels, labels.index), message)
    width = len(frame.columns)
    return paired.with_index(paired.columns[width:]).select(frame.names, paired.columns[:width])


class SettableIndex(Collection):
    @property
    def index(self) -> Index:
        """The row labels. Assign a lazy or pandas index or series, or a list; the rows do not move."""
        return super().index

    @index.setter
    def index(self, value: Any) -> None:
        frame, labels = self._frame, _as_labels(value)
        given = labels._layout
        layout = self._layout.with_fewer_rows()._replace(index_names=given.index_names, freq=given.freq)
        if _has_same_rows(frame, labels._frame):
            frame, divisions = frame.with_index(labels._frame.index), given.divisions
        else:
            frame, divisions = _by_position(frame, labels._frame), None
        self._become(wrap(frame, layout._replace(divisions=divisions)))
