"""What a partition is told of the rows before and after it, however many partitions away they are."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from shoal._engine import Table
from shoal.dataframe._core import Collection, wrap
from shoal.dataframe._layout import Layout, Pandas, to_table
from shoal.dataframe._meta import columns_of

Reach: TypeAlias = int | pd.Timedelta
"""A number of rows, or a span of the index."""


@dataclass(frozen=True)
class _Step:
    advance: Callable[[Pandas, Pandas], Pandas]
    layout: Layout
    rows: int | None
    backwards: bool

    def __call__(self, state: Table, part: Table) -> Table:
        if not (size := len(part)):
            return state
        if self.rows is not None and self.rows < size:
            (part,) = part.slices([(0, self.rows) if self.backwards else (size - self.rows, size)])
        return to_table(self.advance(self.layout.to_pandas(part), self.layout.to_pandas(state)))


def carried(
    source: Collection,
    name: str,
    advance: Callable[[Pandas, Pandas], Pandas],
    backwards: bool = False,
    rows: int | None = None,
) -> Any:
    """The state that reaches each partition: no rows at first, and then `advance(partition, state)`.

    The calls run one after another. They skip empty partitions, and see only the last `rows` of the rest.
    """
    layout = source._layout._replace(freq=None, divisions=None, known_index=None)
    return wrap(source._frame.carry(name, _Step(advance, layout, rows, backwards), backwards), layout)


def _after_state(keep: Callable[[Pandas], Pandas], backwards: bool, part: Pandas, state: Pandas) -> Pandas:
    return keep(stacked([part, state] if backwards else [state, part]))


def kept(source: Collection, name: str, keep: Callable[[Pandas], Pandas], backwards: bool) -> Any:
    """For each partition, the few rows that `keep` makes of all earlier ones, or of all later ones."""
    return carried(source._map(name, keep), name, partial(_after_state, keep, backwards), backwards)


def stacked(pieces: Sequence[Pandas]) -> Pandas:
    """Consecutive rows as one object."""
    filled = [piece for piece in pieces if len(piece)] or pieces[:1]
    if len(filled) == 1:
        return filled[0]
    whole = pd.concat(filled)
    # Each partition may know only its own categories, and `concat` would then drop them all.
    for position, dtype in enumerate(_dtypes(filled[0])):
        if isinstance(dtype, pd.CategoricalDtype) and _dtypes(whole)[position] != dtype:
            values = union_categoricals([columns_of(piece)[position] for piece in filled], True)
            if whole.ndim == 1:
                return pd.Series(values, whole.index, name=whole.name)
            whole.isetitem(position, values)
    return whole


def _dtypes(data: Pandas) -> list[Any]:
    return [data.dtype] if data.ndim == 1 else data.dtypes.tolist()


def as_reach(name: str, value: Any) -> Reach:
    """The argument called `name`, as a number of rows or a span."""
    reach: Reach
    if isinstance(value, (str, datetime.timedelta, np.timedelta64, pd.offsets.BaseOffset)):
        try:
            reach = pd.Timedelta(pd.tseries.frequencies.to_offset(_as_frequency(value)).nanos)
        except ValueError as error:
            raise ValueError(f"{name} must be a fixed length of time, not {value!r}") from error
        is_negative = reach < pd.Timedelta(0)
    elif pd.api.types.is_integer(value):
        reach, is_negative = int(value), bool(value < 0)
    else:
        raise ValueError(f"{name} must be a number of rows or a length of time, not {value!r}")
    if is_negative:
        raise ValueError(f"{name} cannot be negative, as {value!r} is")
    return reach


def _as_frequency(value: Any) -> Any:
    return pd.Timedelta(value) if isinstance(value, np.timedelta64) else value


def check_time_index(source: Collection, purpose: str) -> None:
    if not isinstance(index := source._meta.index, (pd.DatetimeIndex, pd.TimedeltaIndex)):
        raise TypeError(
            f"{purpose} needs an index of timestamps or durations, not of {index.dtype}; call set_index first"
        )


def _check_ascending(times: pd.Index) -> None:
    if times.hasnans or not times.is_monotonic_increasing:
        raise ValueError("a window of time needs an index in ascending order and without NaT; sort it first")


def _edge(reach: Reach, backwards: bool, rows: Pandas) -> Pandas:
    """The rows within `reach` of the last, or `backwards` of the first."""
    if isinstance(reach, int):
        return rows.iloc[:reach] if backwards else rows.iloc[-reach:]
    times = rows.index
    _check_ascending(times)
    if not len(times):
        return rows
    return rows[times <= times[0] + reach] if backwards else rows[times >= times[-1] - reach]


@dataclass(frozen=True)
class Halo:
    """How far beyond a partition a function must see."""

    before: Reach = 0
    after: Reach = 0

    def operands(self, source: Collection) -> list[Collection]:
        """`source`, and what `joined` adds to its partitions."""
        operands = [source]
        for reach, backwards in ((self.before, False), (self.after, True)):
            keep = partial(_edge, reach, backwards)
            if isinstance(reach, pd.Timedelta):
                check_time_index(source, "a window of time")
                operands.append(kept(source, "halo", keep, backwards))
            elif reach:
                advance = partial(_after_state, keep, backwards)
                operands.append(carried(source, "halo", advance, backwards, rows=reach))
        return operands

    def joined(self, part: Pandas, *halos: Pandas) -> tuple[Pandas, slice]:
        """A partition with its halo, and the positions of its own rows."""
        before = halos[0] if self.before != 0 else part.iloc[:0]
        after = halos[-1] if self.after != 0 else part.iloc[:0]
        if not len(part):
            return part, slice(0, 0)
        # What was carried is measured from the neighbours' rows, so it may reach further than was asked.
        if isinstance(self.before, pd.Timedelta):
            _check_ascending(before.index[-1:].append(part.index[:1]))
            before = before[before.index >= part.index[0] - self.before]
        if isinstance(self.after, pd.Timedelta):
            _check_ascending(part.index[-1:].append(after.index[:1]))
            after = after[after.index <= part.index[-1] + self.after]
        if isinstance(self.before, pd.Timedelta) or isinstance(self.after, pd.Timedelta):
            _check_ascending(part.index)
        return stacked([before, part, after]), slice(len(before), len(before) + len(part))

    def map(self, source: Collection, name: str, function: Callable[[Pandas], Pandas]) -> Any:
        """Apply one of pandas' own operations, which gives a row for each row."""
        _, *halos = self.operands(source)
        return source._map(name, partial(self.call, function), *halos, keeps_divisions=True)

    def call(self, function: Callable[[Pandas], Pandas], *pieces: Pandas) -> Pandas:
        """What `function` gives for a partition's own rows when it sees their halo too."""
        whole, own = self.joined(*pieces)
        size, result = len(whole), function(whole)
        if not isinstance(result, (pd.DataFrame, pd.Series)):
            raise TypeError(
                f"the function must return a DataFrame or a Series, not a {type(result).__name__}"
            )
        if len(result) != size:
            raise ValueError(
                f"the function must return one row for each row, or the overlap cannot be cut off again, "
                f"but it returned {len(result)} for {size}"
            )
        return result.iloc[own]
