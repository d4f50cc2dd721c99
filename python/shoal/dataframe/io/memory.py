"""Frames from pandas objects, and from tasks that give them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shoal._engine import Frame, Table, Task
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._layout import Layout, Pandas, to_table
from shoal.delayed import Delayed


def from_pandas(
    data: Pandas, npartitions: int | None = None, sort: bool = True, chunksize: int | None = None
) -> Any:
    """A lazy frame or series that holds a snapshot of `data`.

    Parameters
    ----------
    npartitions, chunksize
        How many partitions to make, or how many rows each has. There may be fewer, as rows with the
        same label stay together in a sorted index.
    sort
        Whether to sort the rows by their index first, if they are not sorted.
    """
    if not isinstance(data, (pd.DataFrame, pd.Series)):
        raise TypeError(f"expected a pandas DataFrame or Series, not a {type(data).__name__}")
    if npartitions is not None and chunksize is not None:
        raise ValueError("pass npartitions or chunksize, not both")
    for name, number in (("npartitions", npartitions), ("chunksize", chunksize)):
        if number is not None and (not isinstance(number, (int, np.integer)) or number < 1):
            raise ValueError(f"{name} must be a positive integer, not {number!r}")
    if sort and not data.index.is_monotonic_increasing:
        data = data.sort_index(kind="stable")

    index, rows = data.index, len(data)
    if chunksize:
        starts = list(range(0, rows, chunksize))
    else:
        size, longer = divmod(rows, npartitions or 1)
        starts = [at * size + min(at, longer) for at in range(min(npartitions or 1, rows))]
    divisions = None
    if rows and index.nlevels == 1 and index.is_monotonic_increasing:
        if not index.is_unique:
            starts = sorted(set(index.searchsorted(index[starts]).tolist()))
        divisions = tuple(index[at] for at in (*starts, -1))
    bounds = list(zip(starts or [0], [*starts[1:], rows], strict=True))
    layout, table = Layout.of(data)._replace(divisions=divisions), to_table(data)
    return wrap(Frame.from_tables(table.slices(bounds), layout.levels, layout.table_names), layout)


def make_meta(meta: Any) -> Pandas:
    """An empty pandas object from any of the forms that `meta=` takes."""
    if isinstance(meta, Collection):
        return meta._meta
    if isinstance(meta, (pd.DataFrame, pd.Series)):
        return meta.iloc[:0]
    if isinstance(meta, pd.Index):
        return meta[:0]
    if isinstance(meta, tuple) and len(meta) == 2:
        return pd.Series([], name=meta[0], dtype=meta[1])
    if isinstance(meta, (dict, list)):
        return pd.DataFrame({label: pd.Series([], dtype=dtype) for label, dtype in dict(meta).items()})
    raise TypeError(f"meta must be a pandas object, a dict of dtypes or a (name, dtype) pair, not {meta!r}")


class _Conform(NamedTuple):
    """Turns a task's result into a partition, after checking that it has the labels that were declared."""

    layout: Layout

    def __call__(self, data: Pandas) -> Table:
        layout = self.layout
        expected = pd.DataFrame if layout.form == "frame" else pd.Series
        if not isinstance(data, expected):
            raise TypeError(f"a partition is a {type(data).__name__}, but meta says {expected.__name__}")
        if data.index.nlevels != layout.levels:
            raise ValueError(
                f"a partition's index has {data.index.nlevels} levels, but meta's has {layout.levels}"
            )
        if isinstance(data, pd.DataFrame) and not data.columns.equals(layout.columns):
            if extra := data.columns.symmetric_difference(layout.columns, sort=False).tolist():
                raise ValueError(f"a partition and meta do not both have the columns {extra}")
            data = data[layout.columns]
        return to_table(data)


def from_delayed(
    dfs: Delayed | Iterable[Delayed], meta: Any = None, divisions: Any = None, verify_meta: bool = True
) -> Any:
    """A lazy frame or series with one partition from each delayed pandas object.

    Without `meta`, the first partition is computed now, to learn the columns, and kept.
    """
    refuse(divisions=(divisions, None), verify_meta=(verify_meta, True))
    parts = [dfs] if isinstance(dfs, Delayed) else list(dfs)
    if not parts or not all(isinstance(part, Delayed) for part in parts):
        raise TypeError("expected one or more Delayed objects")
    if meta is None:
        parts[0] = parts[0].persist()
        meta = parts[0].compute()
    meta = make_meta(meta)
    layout = Layout.of(meta)
    tasks = [Task(_Conform(layout), "from_delayed", (part,), internal=True) for part in parts]
    return wrap(Frame.from_tasks(tasks, to_table(meta), layout.levels, layout.table_names), layout)
