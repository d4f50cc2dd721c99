"""Collections made of what Python functions return, one result for each partition.

A result whose form is not known yet, or that is no pandas object, travels in a box: a table of one row
that holds it as an object.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from shoal._engine import Frame, Table, Task
from shoal._executor import get_executor
from shoal.dataframe._convert import literal, objects, only_column, table_of
from shoal.dataframe._core import Collection, to_task, wrap
from shoal.dataframe._layout import Layout, Pandas, to_table
from shoal.dataframe._meta import PANDAS, Conform, as_row, columns_of, is_blank
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._statistics import Statistic
from shoal.dataframe._undecided import Undecided

if TYPE_CHECKING:
    from shoal.base import Request

_DEFAULT_SPLIT_EVERY = 8
# A column may be missing throughout, and the search for its dtype must not hold the whole frame.
_MOST_BLANK_RESULTS = 3


class Output(NamedTuple):
    """How a result becomes a table, and what those tables are like."""

    convert: Callable[[int, Any], Table]
    meta: Table
    levels: int
    names: list[str]


def _box(_: int, value: object) -> Table:
    return table_of(objects([value]))


def unbox(table: Table) -> list[Any]:
    return list(only_column(table).to_numpy())


def boxes(source: Calls | Tasks) -> Frame:
    return source.frame(Output(_box, table_of(objects([])), 0, ["<result>"]), {})


class Operand(NamedTuple):
    """A frame, and what makes an argument of each of its partitions."""

    frame: Frame
    read: Callable[[Table], Any]

    @classmethod
    def of(cls, collection: Collection) -> Operand:
        return cls(collection._frame, collection._layout.to_pandas)


@dataclass
class _Call:
    function: Callable[..., Any]
    readers: list[Callable[[Table], Any]]
    is_numbered: bool
    convert: Callable[[int, Any], Table]
    kept: Mapping[int, Any]
    identity: bytes | None

    def __call__(self, number: int, *tables: Table) -> Table:
        if number in self.kept:
            return self.convert(number, self.kept[number])
        arguments = [read(table) for read, table in zip(self.readers, tables, strict=True)]
        result = self.function(number, *arguments) if self.is_numbered else self.function(*arguments)
        return self.convert(number, result)

    def __dask_tokenize__(self) -> object:
        return self.identity or (self.function, self.readers, self.convert)


class Calls(NamedTuple):
    """A function of each partition of the operands. An operand of one partition goes to every call."""

    name: str
    function: Callable[..., Any]
    operands: Sequence[Operand]
    is_users: bool = True
    """The function may be impure, so it is neither run twice nor taken for another that looks like it."""
    is_numbered: bool = False
    """The function takes the partition's number first."""

    def frame(self, output: Output, kept: Mapping[int, Any]) -> Frame:
        frames, readers = zip(*self.operands, strict=True)
        if len(counts := {frame.npartitions for frame in frames} - {1}) > 1:
            raise ValueError(
                f"the arguments of {self.name} have {sorted(counts)} partitions; "
                "each must have the same number, or one"
            )
        identity = os.urandom(16) if self.is_users else None
        call = _Call(self.function, list(readers), self.is_numbered, output.convert, kept, identity)
        return Frame.map_partitions(frames, self.name, call, *output[1:], self.is_users)


class Tasks(NamedTuple):
    """One task for each partition."""

    name: str
    tasks: Sequence[Any]

    def frame(self, output: Output, kept: Mapping[int, Any]) -> Frame:
        tasks = [
            Task(partial(output.convert, number, kept[number]), self.name, (), internal=True)
            if number in kept
            else Task(output.convert, self.name, (number, task), internal=True)
            for number, task in enumerate(self.tasks)
        ]
        return Frame.from_tasks(tasks, *output[1:])


@dataclass
class Results:
    """The collection whose partitions are the results of `source`."""

    source: Calls | Tasks
    layout_of: Callable[[Pandas], Layout] = Layout.of
    takes_scalars: bool = False
    """A result that is no pandas object is one row of a Series."""

    def like(self, meta: Pandas | None) -> Any:
        """Without `meta`, the first result with rows takes its place, once that is needed."""
        return Undecided(self) if meta is None else self._build(meta, self.layout_of(meta), {})

    def _build(self, meta: Pandas, layout: Layout, kept: Mapping[int, Any]) -> Any:
        conform = Conform(meta, self.takes_scalars, is_declared=not kept)
        output = Output(conform, to_table(meta), layout.levels, layout.table_names)
        return wrap(self.source.frame(output, kept), layout)

    def _learn(self, results: Sequence[Any]) -> tuple[Pandas, Layout]:
        filled = [result for result in results if _has_rows(result)] or results
        if isinstance(filled[0], PANDAS):
            meta = next(filter(_shows_dtypes, filled), filled[0]).take([])
            return meta, self.layout_of(meta)
        if not self.takes_scalars:
            raise TypeError(f"a partition must be a pandas object, not a {type(filled[0]).__name__}")
        meta = as_row(0, filled[0]).iloc[:0]
        return meta, Layout.of(meta)

    def _first_results(self) -> list[Any]:
        """The results as far as one with rows, in rounds that double so that many empty ones take few."""
        frame = boxes(self.source)
        results: list[Any] = []
        while len(results) < frame.npartitions and not _are_enough(results):
            numbers = range(len(results), min(frame.npartitions, max(1, 2 * len(results))))
            (table,) = get_executor().compute([frame.regroup([[at] for at in numbers]).plan()], True)
            results += unbox(table)
        return results

    def decide(self) -> Any:
        results = self._first_results()
        if self._are_blocks(results):
            return joined_blocks(results, boxes(self.source).partition_plans()[len(results) :])
        return self._build(*self._learn(results), dict(enumerate(results)))

    def _are_blocks(self, results: Sequence[Any]) -> bool:
        return self.takes_scalars and all(isinstance(each, np.ndarray) and each.ndim for each in results)

    def _hold(self, results: Sequence[Any]) -> Any:
        if self._are_blocks(results):
            return joined_blocks(results, [])
        meta, layout = self._learn(results)
        tables = list(map(Conform(meta, self.takes_scalars), range(len(results)), results))
        return wrap(Frame.from_tables(tables, layout.levels, layout.table_names), layout)

    def __shoal_persist__(self) -> Request:
        return boxes(self.source).plan(), lambda table: self._hold(unbox(table))

    def __shoal_compute__(self) -> Request:
        return boxes(self.source).plan(), lambda table: self._hold(unbox(table)).compute()


def _only_result(table: Table) -> Any:
    return unbox(table)[0]


def joined_blocks(first: Sequence[Any], later: Sequence[Any]) -> Any:
    """A lazy array of some NumPy arrays, and then of those that the plans give in boxes."""
    from shoal import array

    like = next(filter(len, first), first[0])
    blocks = [array.from_array(block, chunks=-1) for block in first]
    for plan in later:
        block = to_task(plan, _only_result, "block")
        blocks.append(array.from_delayed(block, (np.nan, *like.shape[1:]), like.dtype))
    return array.concatenate(blocks, allow_unknown_chunksizes=True)


def _has_rows(result: object) -> bool:
    is_sized = isinstance(result, PANDAS) or (isinstance(result, np.ndarray) and result.ndim > 0)
    return not is_sized or len(result) > 0  # type: ignore[arg-type]


def _shows_dtypes(result: object) -> bool:
    return isinstance(result, PANDAS) and not any(map(is_blank, columns_of(result)))


def _are_enough(results: Sequence[Any]) -> bool:
    filled = [result for result in results if _has_rows(result)]
    is_telling = any(_shows_dtypes(result) or not isinstance(result, PANDAS) for result in filled)
    return is_telling or len(filled) >= _MOST_BLANK_RESULTS


class Reduced(Results):
    """The one result of `source`: a collection if it is a pandas object, and otherwise a Scalar."""

    def scalar_like(self, meta: pd.Series) -> Scalar:
        frame = Results(self.source, takes_scalars=True).like(meta.reset_index(drop=True))._frame
        return Scalar(frame.reduce([(self.source.name, frame.column(0), Statistic("first"))])[0])

    def decide(self) -> Any:
        return self._hold(self._first_results())

    def _hold(self, results: Sequence[Any]) -> Any:
        return super()._hold(results) if isinstance(results[0], PANDAS) else Scalar(literal(results[0]))

    def __shoal_compute__(self) -> Request:
        return boxes(self.source).plan(), lambda table: unbox(table)[0]


def gathered(
    chunks: Calls, combine: Callable[[list[Any]], Any] | None = None, split_every: Any = False
) -> Operand:
    """The results of `chunks` as one list, once `combine` has merged them down to `split_every`."""
    width = _DEFAULT_SPLIT_EVERY if split_every is None else split_every
    if width is not False and (not isinstance(width, (int, np.integer)) or width < 2):
        raise ValueError(f"split_every must be False or an integer of 2 or more, not {split_every!r}")
    frame = boxes(chunks)
    while combine and width and frame.npartitions > width:
        numbers = range(frame.npartitions)
        groups = Operand(frame.regroup([numbers[at : at + width] for at in numbers[::width]]), unbox)
        frame = boxes(Calls(f"{chunks.name}-combine", combine, [groups], chunks.is_users))
    return Operand(frame.regroup([range(frame.npartitions)]), unbox)
