"""Statistics by group that the user defines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from shoal.dataframe._layout import Layout, Pandas

_State = tuple[pd.Series, ...]


@dataclass(frozen=True)
class Aggregation:
    """A statistic for `groupby(...).agg`, in three steps that each give one Series or a tuple of them.

    Parameters
    ----------
    name
        The label of its column, where `agg` is given a list.
    chunk
        Takes one partition's grouped column.
    agg
        Takes each of those results, joined across partitions and grouped again. With more partitions
        than `split_every`, it is given its own results too.
    finalize
        Takes the last results of `agg`, and gives one Series. By default `agg` must give just one.
    """

    name: str
    chunk: Callable[..., Any]
    agg: Callable[..., Any]
    finalize: Callable[..., Any] | None = None

    def _state(self, step: str, *arguments: Any) -> _State:
        result = getattr(self, step)(*arguments)
        state = result if isinstance(result, tuple) else (result,)
        for part in state:
            if not isinstance(part, pd.Series) and len(getattr(arguments[0], "obj", arguments[0])):
                raise TypeError(
                    f"the {step} step of the aggregation {self.name!r} must give a Series with one value "
                    f"for each group, not a {type(part).__name__}"
                )
        return state


class Steps(NamedTuple):
    """The aggregations of one `agg`. A partition has the keys for its index, and one column for each."""

    aggregations: Sequence[Aggregation]
    column_names: Sequence[Any]
    sort: bool
    dropna: bool
    layout: Layout
    """Of the result."""
    is_custom: Sequence[bool]
    """For each column of the result. The others are the engine's."""

    def _grouped(self, values: pd.Series) -> Any:
        levels = list(range(self.layout.levels))
        return values.groupby(
            level=levels if len(levels) > 1 else 0, sort=self.sort, dropna=self.dropna, observed=True
        )

    def chunk(self, part: pd.DataFrame) -> list[_State]:
        return [
            aggregation._state("chunk", self._grouped(part.iloc[:, at].rename(name)))
            for at, (aggregation, name) in enumerate(zip(self.aggregations, self.column_names, strict=True))
        ]

    def combine(self, partials: list[list[_State]]) -> list[_State]:
        combined = []
        for aggregation, states in zip(self.aggregations, zip(*partials, strict=True), strict=True):
            filled = [state for state in states if len(state[0])]
            joined = [self._grouped(pd.concat(parts)) for parts in zip(*filled or states[:1], strict=True)]
            combined.append(aggregation._state("agg", *joined))
        return combined

    def finish(self, partials: list[list[_State]], native: pd.DataFrame | None = None) -> Pandas:
        answers = list(map(_answer, self.aggregations, self.combine(partials)))
        index = (answers[0] if native is None else native).index
        customs = iter(answer if answer.index.equals(index) else answer.reindex(index) for answer in answers)
        natives = iter(() if native is None else [column for _, column in native.items()])
        columns = [next(customs if is_custom else natives).set_axis(index) for is_custom in self.is_custom]
        if self.layout.form == "series":
            return columns[0].rename(self.layout.name)
        return pd.concat(columns, axis=1).set_axis(self.layout.columns, axis=1)


def _answer(aggregation: Aggregation, state: _State) -> pd.Series:
    if aggregation.finalize is not None:
        state = aggregation._state("finalize", *state)
    if len(state) != 1:
        raise ValueError(
            f"the aggregation {aggregation.name!r} ends with {len(state)} Series; finalize must make one"
        )
    return state[0]
