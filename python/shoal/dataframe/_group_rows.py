"""Methods of a group-by that go by where a row is in its group, or where its group is among the others."""

from __future__ import annotations

from typing import Any

import pandas as pd

from shoal._engine import Expr
from shoal.dataframe._convert import literal
from shoal.dataframe._core import refuse, wrap
from shoal.dataframe._exchange import splits_out, with_columns
from shoal.dataframe._group_tables import grouped
from shoal.dataframe._statistics import Statistic


def _ends(groupby: Any, n: int, is_head: bool) -> Any:
    if not pd.api.types.is_integer(n):
        raise TypeError(f"n must be an integer, not {n!r}")
    rows = groupby._values if groupby._is_selection else groupby._whole
    # Only the keys are shuffled. A row without a group has no count, and so is never picked.
    counts = groupby.cumcount(ascending=is_head == (n >= 0))
    return rows[counts < n if n >= 0 else counts >= -n]


class GroupRows:
    @splits_out
    def head(self, n: int = 5, split_every: Any = None, split_out: Any = None) -> Any:
        """The first `n` rows of each group, in their order and partitions. Unlike a frame's, it is lazy."""
        return _ends(self, n, is_head=True)

    @splits_out
    def tail(self, n: int = 5, split_every: Any = None, split_out: Any = None) -> Any:
        """The last `n` rows of each group, in their order and partitions. Unlike a frame's, it is lazy."""
        return _ends(self, n, is_head=False)

    def ngroup(self: Any, ascending: bool = True) -> Any:
        """For each row, the number of its group, from zero."""
        keys, frame = self._keys, self._values._frame
        refuse(observed=(keys.observed, True))
        groups = grouped(frame, keys, [("rows", literal(True), Statistic("size"))])
        table = with_columns(groups, groups.index).numbered()
        (number,) = table.index
        if not ascending:
            number = Expr.call("sub", [Expr.call("sub", [groups.size(), literal(1)]), number])
        found = frame.look_up(keys.exprs, with_columns(table, [number]), table.columns)
        layout = self._values._layout.as_series(None)
        return wrap(found.select(layout.column_names, found.columns), layout)
