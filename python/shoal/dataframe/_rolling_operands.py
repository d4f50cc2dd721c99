"""Windows that need more than their own rows: the column that times them, or another series or frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from shoal._engine import Table
from shoal.dataframe._casts import dtype_of
from shoal.dataframe._core import Collection, wrap
from shoal.dataframe._elementwise import aligned, as_lazy
from shoal.dataframe._examples import meta_nonempty
from shoal.dataframe._exchange import key_named
from shoal.dataframe._halo import Halo, Reach
from shoal.dataframe._layout import Layout, Pandas, to_table
from shoal.dataframe._meta import make_meta
from shoal.dataframe._results import Calls, Operand, Results

if TYPE_CHECKING:
    from shoal.dataframe._rolling import WindowStatistic


@dataclass(frozen=True)
class _Unpacking:
    """Takes rows whose columns are the index and the columns of each operand in turn."""

    halo: Halo
    statistic: WindowStatistic
    layouts: list[Layout]

    def __call__(self, *pieces: pd.DataFrame) -> Pandas:
        rows, own = self.halo.joined(*pieces)
        parts = iter(to_table(rows).take_columns()[rows.index.nlevels :])
        tables = [Table([next(parts) for _ in layout.table_names]) for layout in self.layouts]
        result = self.answer(*map(Layout.to_pandas, self.layouts, tables))
        # A pairwise statistic has a matrix for each row.
        each = len(result) // max(len(rows), 1)
        return result.iloc[own.start * each : own.stop * each]

    def answer(self, values: Pandas, *other: Pandas) -> Pandas:
        return (self.statistic.with_other(*other) if other else self.statistic)(values)


def check_on(source: Any, on: Any, reach: Reach) -> None:
    source._settle()
    dtype = dtype_of(key_named(source, on))
    if isinstance(reach, pd.Timedelta) and dtype.kind not in "mM":
        raise TypeError(f"a window of time needs timestamps or durations, but {on!r} holds {dtype}")


def with_operands(source: Any, halo: Halo, statistic: WindowStatistic) -> Any:
    """The statistic of each window. All that it needs travels in one frame, so one halo serves."""
    other = as_lazy(statistic.other)
    operands = aligned([source, other], outer=True) if isinstance(other, Collection) else [source]
    source, on = operands[0], statistic.options.get("on")
    columns = [expr for each in operands for expr in (*each._frame.index, *each._frame.columns)]
    layout = Layout("frame", pd.RangeIndex(len(columns)))
    times = source._frame.index[0] if on is None else key_named(source, on)
    packed = wrap(source._frame.with_index([times]).select(layout.column_names, columns), layout)

    layouts = [each._layout._replace(freq=None) for each in operands]
    call = _Unpacking(halo, statistic.with_other(None) if len(operands) > 1 else statistic, layouts)
    pieces = [Operand.of(piece) for piece in halo.operands(packed)]
    calls = Calls(f"rolling-{statistic.name}", call, pieces, statistic.has_function)
    results = Results(calls, partial(_layout_of, source._layout))
    if statistic.has_function:
        return results.like(None)
    # pandas gives other labels for no rows.
    return results.like(make_meta(call.answer(*map(meta_nonempty, operands))))


def _layout_of(rows: Layout, meta: Pandas) -> Layout:
    layout = Layout.of(meta)
    keeps_index = layout.index_names == rows.index_names
    return layout._replace(divisions=rows.divisions, freq=rows.freq) if keeps_index else layout
