"""pandas' methods that rename, pick out or show rows and columns."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import pandas as pd

from shoal._engine import Expr
from shoal.base import compute
from shoal.dataframe._core import refuse, wrap
from shoal.dataframe._labels import is_across
from shoal.dataframe._layout import Layout
from shoal.utils import format_bytes


@dataclass(frozen=True)
class _Affix:
    prefix: str
    suffix: str

    def __call__(self, labels: pd.Series) -> pd.Series:
        return pd.Series([f"{self.prefix}{label}{self.suffix}" for label in labels], dtype="str")


@dataclass(frozen=True)
class _ByPosition:
    frame: Any

    def __getitem__(self, key: Any) -> Any:
        frame = self.frame
        if isinstance(key, tuple) and len(key) > 2:
            raise pd.errors.IndexingError(f"a DataFrame takes 2 indexers, not {len(key)}")
        if not (
            isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], slice) and key[0] == slice(None)
        ):
            raise NotImplementedError(
                "iloc can pick only columns, as in iloc[:, [0, 2]]; use loc or head for rows"
            )
        positions = pd.Series(range(len(frame.columns))).iloc[key[1]]
        if isinstance(positions, pd.Series):
            return frame._pick(positions.tolist())
        return frame._as_series(frame._frame.column(positions), frame.columns[positions])


class _Shared:
    def _with_affix(self: Any, affix: _Affix, axis: Any) -> Any:
        if self.ndim == 2 and axis in (None, 1, "columns"):
            labels = self._guessed_meta.add_prefix(affix.prefix).add_suffix(affix.suffix).columns
            return self._as_frame(self._frame.columns, labels)
        if axis not in (None, 0, "index"):
            raise ValueError(f"a {type(self).__name__} has no axis {axis!r}")
        frame = self._frame.with_index([Expr.call("affix", [level], affix) for level in self._frame.index])
        return wrap(frame, self._layout._replace(freq=None, divisions=None, known_index=None))

    def add_prefix(self, prefix: str, axis: Any = None) -> Any:
        """The same values, with `prefix` before the labels of a frame's columns or a series' rows."""
        return self._with_affix(_Affix(prefix, ""), axis)

    def add_suffix(self, suffix: str, axis: Any = None) -> Any:
        """The same values, with `suffix` after the labels of a frame's columns or a series' rows."""
        return self._with_affix(_Affix("", suffix), axis)

    def rename_axis(self: Any, *mapper: Any, **options: Any) -> Any:
        """The same values, with other names for the index or the columns' labels, given as in pandas."""
        refuse(inplace=(options.pop("inplace", False), False))
        renamed = Layout.of(self._guessed_meta.rename_axis(*mapper, **options))
        return wrap(
            self._frame, self._layout._replace(columns=renamed.columns, index_names=renamed.index_names)
        )

    @property
    def axes(self: Any) -> list[Any]:
        """The lazy row labels, and a frame's column labels."""
        return [self.index, self.columns] if self.ndim == 2 else [self.index]

    @property
    def empty(self: Any) -> bool:
        """Whether there are no values. It computes as far as the first row."""
        return (self.ndim == 2 and not len(self.columns)) or not len(self.index.head(1))

    def squeeze(self: Any, axis: Any = None) -> Any:
        """A frame's only column as a Series. Rows are never squeezed, as their number is not known."""
        if axis is not None and not is_across(axis):
            raise NotImplementedError(f"only columns can be squeezed, not axis={axis!r}")
        return self.iloc[:, 0] if self.ndim == 2 and len(self.columns) == 1 else self.copy()

    def to_string(self: Any, max_rows: int = 5) -> str:
        """The first rows as text."""
        return self.head(max_rows).to_string()

    @classmethod
    def from_dict(cls, data: Any, *, npartitions: int = 1, **options: Any) -> Any:
        """A lazy frame from a dict. See `dd.from_dict`."""
        from shoal.dataframe.io.memory import from_dict

        return from_dict(data, npartitions, **options)


class SeriesLabels(_Shared):
    def items(self: Any) -> Iterator[tuple[Hashable, Any]]:
        """Each label and value, computed one partition at a time."""
        return (item for partition in self._each_partition() for item in partition.items())


class FrameLabels(_Shared):
    @property
    def iloc(self) -> _ByPosition:
        """Picks columns by position, as in `iloc[:, [0, 2]]`."""
        return _ByPosition(self)

    def items(self: Any) -> Iterator[tuple[Hashable, Any]]:
        """Each column's label and lazy Series."""
        return ((label, self.iloc[:, position]) for position, label in enumerate(self.columns))

    def iterrows(self: Any) -> Iterator[tuple[Hashable, pd.Series]]:
        """Each row's label and values, computed one partition at a time."""
        return (row for partition in self._each_partition() for row in partition.iterrows())

    def itertuples(self: Any, index: bool = True, name: str | None = "Pandas") -> Iterator[tuple[Any, ...]]:
        """Each row as a named tuple, computed one partition at a time."""
        return (row for partition in self._each_partition() for row in partition.itertuples(index, name))

    def pop(self: Any, item: Hashable) -> Any:
        """Remove a column from this frame, and return it."""
        column = self[item]
        del self[item]
        return column

    def to_html(self: Any, max_rows: int = 5) -> str:
        """The first rows as an HTML table."""
        return self.head(max_rows).to_html()

    def info(self: Any, buf: IO[str] | None = None, verbose: bool = False, memory_usage: Any = False) -> None:
        """Print the columns and dtypes. `verbose` counts their values, and `memory_usage` their bytes."""
        table = pd.DataFrame({"Column": self.columns.to_flat_index(), "Dtype": self.dtypes.astype(str).array})
        rows, counts, usage = compute(
            *((self.shape[0], self.count()) if verbose else (None, None)),
            self.memory_usage(deep=memory_usage == "deep").sum() if memory_usage else None,
        )
        lines = [f"Shoal DataFrame: {len(table)} columns, {self.npartitions} partitions"]
        if verbose:
            lines[0] += f", {rows} rows"
            table.insert(1, "Non-Null Count", counts.array)
        lines += [table.to_string()] if len(table) else []
        lines += [f"memory usage: {format_bytes(int(usage))}"] if memory_usage else []
        print(*lines, sep="\n", file=buf or sys.stdout)
