"""Tables of groups that have other than one row of the engine's statistics for each group."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from shoal._engine import Expr, Frame
from shoal.dataframe._casts import cast, dtype_of
from shoal.dataframe._convert import levels_of, objects, table_of
from shoal.dataframe._core import wrap
from shoal.dataframe._examples import meta_nonempty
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


def with_arrow_dtypes(table: Frame, requests: Sequence[tuple[str, Expr, Statistic]]) -> Frame:
    """Statistics of pyarrow's numbers, which the engine gives as NumPy's floats, in pandas' dtypes."""
    columns = table.columns
    for at, (name, values, statistic) in enumerate(requests):
        if (
            values.kind == "foreign"
            and columns[at].kind == "float"
            and isinstance(own := dtype_of(values), pd.ArrowDtype)
        ):
            dtype = getattr(meta_nonempty(own).groupby([0, 0]), statistic.name)().dtype
            columns[at] = cast(table, name, columns[at], dtype)
    return table.select(table.names, columns)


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
    """An entry of `agg` that needs each group whole: `list`, `set`, "unique" or the user's function."""

    how: Any

    @classmethod
    def of(cls, how: Any) -> Collect | None:
        if isinstance(how, str):
            return {"list": cls(list), "unique": cls(how)}.get(how)
        return cls(how) if callable(how) else None

    @property
    def name(self) -> str:
        return self.how if isinstance(self.how, str) else _name_of(self.how)

    @property
    def is_users(self) -> bool:
        return self.how not in (list, set, "unique")

    def __call__(self, groups: Any) -> pd.Series:
        if self.is_users and len(groups.obj):
            return groups.agg(self.how).reset_index(drop=True)
        return objects(values.unique() if self.how == "unique" else self.how(values) for _, values in groups)


def _name_of(function: Any) -> str:
    if isinstance(function, partial):
        return _name_of(function.func)
    return getattr(function, "__name__", type(function).__name__)


class _Collected(Method):
    def __call__(self, groups: _Groups) -> pd.DataFrame:
        columns = [groups.by_key(column) for _, column in groups.values.items()]
        found = [collect(column) for collect, column in zip(self.args, columns, strict=True)]
        return pd.DataFrame(dict(enumerate(found)))


def collected(
    groupby: Any, entries: Sequence[tuple[Hashable, Expr, Any]], layout: Layout, split_every: Any
) -> Any:
    """The result of `agg` where some entries are a `Collect`. Only their columns are shuffled."""
    collects = [entry for entry in entries if isinstance(entry[2], Collect)]
    others = [entry for entry in entries if not isinstance(entry[2], Collect)]
    _, exprs, hows = zip(*collects, strict=True)
    values = groupby._values._as_frame(exprs, pd.RangeIndex(len(exprs)))
    is_users = any(how.is_users for how in hows)
    table = for_each_group(values, groupby._keys, _Collected("collect", hows, {}), is_users)._frame
    if others:
        # Both tables have the groups in one order.
        statistics = groupby._observed_groups(
            others, Layout("frame", pd.RangeIndex(len(others))), split_every
        )
        table = beside(table, statistics._frame)
    kept, reduced = iter(table.columns), iter(table.columns[len(collects) :])
    columns = [next(kept if isinstance(how, Collect) else reduced) for _, _, how in entries]
    return with_key_index(with_columns(table, columns), groupby._keys, layout)
