"""Frames to and from lazy arrays, a block for each partition."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from shoal.array._chunks import spans
from shoal.array._core import Array
from shoal.array._sources import from_tasks
from shoal.base import compute
from shoal.dataframe._core import Collection, refuse
from shoal.dataframe._index import Index
from shoal.dataframe._layout import Pandas
from shoal.dataframe.io.memory import from_delayed
from shoal.dataframe.io.numpy_arrays import labelled
from shoal.delayed import Delayed


def _partition(columns: Any, block: Any, index: pd.Index) -> Pandas:
    if len(index) != len(block):
        raise ValueError(
            f"a block of {len(block)} rows cannot take an index of {len(index)}; rechunk to match it"
        )
    return labelled(block, columns).set_axis(index)


def from_dask_array(x: Any, columns: Any = None, index: Any = None, meta: Any = None) -> Any:
    """A lazy frame with a partition for each block of a lazy array's rows.

    Parameters
    ----------
    columns
        As in `from_array`.
    index
        A lazy index whose partitions are as long as the blocks. By default the rows are numbered.
    meta
        An object of the library whose frames are wanted, which must be pandas.
    """
    if not isinstance(x, Array):
        raise TypeError(f"expected a lazy array, not a {type(x).__name__}; use from_array")
    refuse(meta=(meta is None or isinstance(meta, (pd.DataFrame, pd.Series)), True))
    example = labelled(np.empty((0, *x.shape[1:])[: x.ndim], x.dtype), columns)
    x = x.rechunk((None, -1)[: x.ndim])
    labels: list[Any]
    if index is None:
        ranges = spans(x.chunks[0])
        labels = [pd.RangeIndex(*own) for own in ranges]
        divisions = (*(start for start, _ in ranges), len(x) - 1) if all(x.chunks[0]) else None
    elif not isinstance(index, Index):
        raise TypeError(f"index must be a lazy index, not a {type(index).__name__}")
    elif index.npartitions != x.npartitions:
        raise ValueError(
            f"the index has {index.npartitions} partitions, but the array has {x.npartitions} blocks of rows"
        )
    else:
        labels, divisions, example = index.to_delayed(), index.divisions, example.set_axis(index._meta)
    parts = [
        Delayed(partial(_partition, columns), "from-array", own)
        for own in zip(x._block_plans(), labels, strict=True)
    ]
    # What pandas makes of objects depends on their values.
    return from_delayed(parts, None if x.dtype.hasobject else example, divisions)


def _block(convert: Callable[[Pandas], Any], dtype: Any, partition: Pandas) -> Any:
    return np.array(convert(partition), dtype)


def _survey(convert: Callable[[Pandas], Any], partition: Pandas) -> tuple[int, Any]:
    return len(partition), convert(partition).dtype


def _depends_on_values(meta: Pandas) -> bool:
    """A nullable integer becomes a float only if one is missing, and so it is with several other dtypes."""
    dtypes = list(meta.dtypes) if isinstance(meta, pd.DataFrame) else [meta.dtype]
    return not all(isinstance(dtype, (np.dtype, pd.StringDtype)) for dtype in dtypes)


def _to_array(rows: Collection, convert: Callable[[Pandas], Any], lengths: Any, dtype: Any = None) -> Array:
    rows = rows.copy()
    example, partitions = np.asarray(convert(rows._meta)), rows.to_delayed()
    if dtype is None and not _depends_on_values(rows._meta):
        dtype = example.dtype
    given = None if lengths is None or isinstance(lengths, bool) else tuple(map(operator.index, lengths))
    if given is not None and len(given) != len(partitions):
        raise ValueError(f"{len(given)} lengths are given for {len(partitions)} partitions")

    def make() -> Array:
        counts, own = given, dtype
        if own is None:
            found = compute(*(Delayed(partial(_survey, convert), "survey", (part,)) for part in partitions))
            own = reduce(np.promote_types, [kind for count, kind in found if count] or [example.dtype])
            counts = counts or tuple(count for count, _ in found)
        if counts is None:
            counts = compute(*(Delayed(len, "len", (part,)) for part in rows.index.to_delayed()))
        blocks = [Delayed(partial(_block, convert, own), "to-array", (part,)) for part in partitions]
        return from_tasks("to-array", blocks, [counts, *zip(example.shape[1:])], np.empty(0, own))

    if lengths is True or (given is not None and dtype is not None):
        return make()
    return Array._later(make, example.ndim, None if dtype is None else np.empty(0, dtype))


def to_dask_array(rows: Collection, lengths: Any, meta: Any) -> Array:
    refuse(meta=(meta is None or type(meta) is np.ndarray, True))
    return _to_array(rows, operator.methodcaller("to_numpy"), lengths, None if meta is None else meta.dtype)


def _records(index: bool, rows: Any) -> Any:
    frame = rows.to_frame(index=False) if isinstance(rows, pd.Index) else pd.DataFrame(rows)
    records = frame.to_records(index=index)
    return records.view([(name, records.dtype[name]) for name in records.dtype.names], np.ndarray)


def to_records(rows: Collection, index: bool, lengths: Any) -> Array:
    return _to_array(rows, partial(_records, index), lengths)
