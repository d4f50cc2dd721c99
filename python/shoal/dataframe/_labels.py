"""Methods that rename labels, or pick rows and columns by label or dtype."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import pandas as pd

from shoal._engine import Expr
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._index_setter import SettableIndex
from shoal.dataframe._only_on import frame_only


def is_across(axis: Any) -> bool:
    """Whether `axis` names the columns."""
    if axis not in (None, 0, 1, "index", "rows", "columns"):
        raise ValueError(f"there is no axis {axis!r}")
    return axis in (1, "columns")


class Labels(SettableIndex):
    def rename(
        self,
        index: Any = None,
        columns: Any = None,
        *,
        axis: Any = None,
        errors: str = "ignore",
        sorted_index: bool = False,
    ) -> Any:
        """Relabel by a mapping or a function, or name a Series. `sorted_index` says the order is kept."""
        if is_across(axis):
            if columns is not None:
                raise TypeError("pass axis or columns, not both")
            index, columns = None, index
        if self._layout.form == "series":
            if columns is not None:
                raise TypeError("a Series has no columns to rename")
            if not (callable(index) or pd.api.types.is_dict_like(index)):
                hash(index)
                return self._as_series(self._frame.column(0), index)
        elif index is None and columns is None:
            raise TypeError("pass the columns or the index to rename")
        renamed = self
        if columns is not None:
            renamed = self._as_frame(self._frame.columns, _renamed(self._layout.columns, columns, errors))
        if index is None:
            return renamed
        refuse(errors=(errors, "ignore"))
        return _with_renamed_rows(renamed, index, sorted_index)

    def drop(
        self: Any,
        labels: Any = None,
        axis: Any = 0,
        columns: Any = None,
        errors: str = "raise",
        *,
        index: Any = None,
    ) -> Any:
        """Leave out columns, or with `errors="ignore"` the rows that have these labels."""
        if (labels is None) == (columns is None and index is None):
            raise ValueError("pass either labels, or columns or index")
        if errors not in ("raise", "ignore"):
            raise ValueError(f"errors must be 'raise' or 'ignore', not {errors!r}")
        if labels is not None:
            index, columns = (None, labels) if is_across(axis) else (labels, None)
        kept = self
        if columns is not None:
            if self._layout.form == "series":
                raise ValueError("a Series has no columns to drop")
            named = [label for label in _listed(columns) if errors == "raise" or label in self.columns]
            dropped = set(self._positions(named))
            kept = self._pick([at for at in range(len(self.columns)) if at not in dropped])
        if index is None:
            return kept
        if errors == "raise":
            raise NotImplementedError(
                "lazy rows cannot be checked for a label; pass errors='ignore', or columns= to drop columns"
            )
        return kept[~kept.index.to_series().isin(_listed(index))]

    @frame_only
    def select_dtypes(self: Any, include: Any = None, exclude: Any = None) -> Any:
        """The columns of some dtypes. Guessed CSV types take a pass over the file to be sure."""
        numbered = self._meta.set_axis(range(len(self.columns)), axis=1)
        return self._pick(numbered.select_dtypes(include, exclude).columns.tolist())


def _listed(labels: Any) -> Any:
    return labels if pd.api.types.is_list_like(labels) and not isinstance(labels, tuple) else [labels]


def _renamed(labels: pd.Index, mapper: Any, errors: str = "ignore") -> pd.Index:
    if isinstance(mapper, Collection):
        raise TypeError("labels cannot be renamed by a lazy Series; compute it first")
    if isinstance(mapper, Mapping) and errors == "ignore" and labels.nlevels == 1 and len(labels):
        # The common case, without the cost of building a pandas object around the labels.
        renamed = [mapper.get(label, label) for label in labels.tolist()]
        return pd.Index(renamed, name=labels.name, tupleize_cols=False)
    return pd.DataFrame(index=labels).rename(index=mapper, errors=errors).index


def _renamed_level(mapper: Any, level: pd.Series) -> pd.Series:
    if len(level):
        return pd.Series(_renamed(pd.Index(level), mapper))
    # A table of new labels shows their dtype.
    has_labels = isinstance(mapper, (Mapping, pd.Series)) and len(mapper)
    return pd.Series(pd.Index(list(dict(mapper).values()), tupleize_cols=False)[:0]) if has_labels else level


def _with_renamed_rows(collection: Collection, mapper: Any, keeps_order: bool) -> Any:
    frame, layout = collection._state
    _renamed(pd.Index([]), mapper)
    rename = functools.partial(_renamed_level, mapper)
    divisions = None
    if keeps_order and layout.divisions:
        bounds = _renamed(pd.Index(layout.divisions), mapper)
        if not bounds.is_monotonic_increasing:
            raise ValueError("sorted_index=True, but the new labels are not in order")
        divisions = tuple(bounds)
    index = [Expr.call("rename", [level], rename) for level in frame.index]
    return wrap(frame.with_index(index), layout._replace(divisions=divisions, freq=None, known_index=None))
