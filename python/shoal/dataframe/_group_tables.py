"""Tables of groups that have other than one row of the engine's statistics for each group."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from shoal._engine import Expr, Frame
from shoal.dataframe._convert import levels_of, objects, table_of
from shoal.dataframe._core import wrap
from shoal.dataframe._exchange import with_columns
from shoal.dataframe._group_functions import Keys, Method, _Groups, for_each_group
from shoal.dataframe._layout import Layout
from shoal.dataframe._positions import beside, with_row_numbers
from shoal.dataframe._statistics import Statistic


def grouped(frame: Frame, keys: Keys, requests: Sequence[tuple[str, Expr, Statistic]]) -> Frame:
    """The engine's statistics, in the order of the groups, with the keys for an index."""
    named = [(str(name), expr) for name, expr in zip(keys.names, keys.exprs, strict=True)]
    return frame.group_by(named, requests, keys.dropna, "key" if keys.sort else "first-seen")


def with_typed_keys(table: Frame, keys: Keys) -> Frame:
    """Keys that are objects get the dtype that suits them, in the first levels of the index."""
    index = table.index
    for at, key in enumerate(keys.exprs):
        if key.kind == "foreign":
            index[at] = Expr.call("infer_objects", [index[at]])
    return table.with_index(index)


def with_key_index(table: Frame, keys: Keys, layout: Layout) -> Any:
    """A table whose index is the keys, as a collection with the columns of `layout`."""
    table, layout = with_typed_keys(table, keys), layout._replace(index_names=tuple(keys.names))
    return wrap(table.select(layout.column_names, table.columns), layout)


def one_row_per_label(wide: Any, labels: pd.Index, layout: Layout) -> Any:
    """Cuts each row of `wide` into as many as there are `labels`, which end the index.

    Its columns are the first column of `layout` for each label, then the second for each, and so on.
    """
    frame, count = with_row_numbers(wide._frame), len(labels)
    *cells, number = frame.columns
    pieces = []
    for at in range(count):
        label = [Expr.literal(table_of(level[at : at + 1])) for level in levels_of(labels)]
        pieces.append(with_columns(frame, [*cells[at::count], number]).with_index(frame.index + label))
    rows = Frame.concat(pieces)
    rows = rows.sort([(rows.columns[-1], False)], False, frame.npartitions, None)
    layout = layout._replace(index_names=(*wide._layout.index_names, *labels.names))
    return wrap(rows.select(layout.column_names, rows.columns[:-1]), layout)


@dataclass(frozen=True)
class Collect:
    """An entry of `agg` that keeps each group's values: in a `list`, a `set`, or for "unique" an array."""

    how: Any

    @classmethod
    def of(cls, how: Any) -> Collect | None:
        if isinstance(how, str):
            return {"list": cls(list), "unique": cls(how)}.get(how)
        return cls(how) if how is list or how is set else None

    @property
    def name(self) -> str:
        return getattr(self.how, "__name__", self.how)

    def __call__(self, column: pd.Series) -> Any:
        return column.unique() if self.how == "unique" else self.how(column)


class _Collected(Method):
    def __call__(self, groups: _Groups) -> pd.DataFrame:
        columns = [groups.by_key(column) for _, column in groups.values.items()]
        found = [
            objects(collect(values) for _, values in column)
            for collect, column in zip(self.args, columns, strict=True)
        ]
        return pd.DataFrame(dict(enumerate(found)))


def collected(
    groupby: Any, entries: Sequence[tuple[Hashable, Expr, Any]], layout: Layout, split_every: Any
) -> Any:
    """The result of `agg` where some entries are a `Collect`. Only their columns are shuffled."""
    collects = [entry for entry in entries if isinstance(entry[2], Collect)]
    others = [entry for entry in entries if not isinstance(entry[2], Collect)]
    _, exprs, hows = zip(*collects, strict=True)
    values = groupby._values._as_frame(exprs, pd.RangeIndex(len(exprs)))
    table = for_each_group(values, groupby._keys, _Collected("collect", hows, {}))._frame
    if others:
        # Both tables have the groups in one order.
        statistics = groupby._observed_groups(
            others, Layout("frame", pd.RangeIndex(len(others))), split_every
        )
        table = beside(table, statistics._frame)
    kept, reduced = iter(table.columns), iter(table.columns[len(collects) :])
    columns = [next(kept if isinstance(how, Collect) else reduced) for _, _, how in entries]
    return with_key_index(with_columns(table, columns), groupby._keys, layout)
