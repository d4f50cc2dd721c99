"""Frames from pandas objects, and from tasks that give them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Frame
from shoal.base import Lazy
from shoal.dataframe._core import wrap
from shoal.dataframe._layout import Layout, Pandas, to_table
from shoal.dataframe._meta import make_meta
from shoal.dataframe._results import Results, Tasks
from shoal.delayed import Delayed, name_of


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
        divisions = tuple(index.take([*starts, -1]).tolist())
    bounds = list(zip(starts or [0], [*starts[1:], rows], strict=True))
    layout = Layout.of(data)._replace(divisions=divisions, known_index=None if rows else index)
    table = to_table(data)
    return wrap(Frame.from_tables(table.slices(bounds), layout.levels, layout.table_names), layout)


def from_dict(
    data: Any,
    npartitions: int = 1,
    orient: str = "columns",
    dtype: Any = None,
    columns: Any = None,
    constructor: Any = pd.DataFrame,
) -> Any:
    """A lazy frame of what `pandas.DataFrame.from_dict` makes of `data`, with its rows in that order."""
    if lazy := [label for label, values in data.items() if isinstance(values, Lazy)]:
        raise NotImplementedError(f"the values of {lazy} are lazy; use assign or concat for those")
    return from_pandas(constructor.from_dict(data, orient, dtype, columns), npartitions, sort=False)


def from_delayed(
    dfs: Delayed | Iterable[Delayed],
    meta: Any = None,
    divisions: Any = None,
    prefix: str | None = None,
    verify_meta: bool = True,
) -> Any:
    """A lazy frame or series with one partition from each delayed pandas object.

    Parameters
    ----------
    meta
        What the partitions are like. Without it, the first with rows is computed when the columns are
        first needed, and kept.
    divisions
        The first label of each partition and the last of the last, or "sorted" to compute them now.
    prefix
        What the event log calls this step.
    verify_meta
        Plans find columns by position, so a partition's labels are checked even if this is false.
    """
    parts = [dfs] if isinstance(dfs, Delayed) else list(dfs)
    if not parts or not all(isinstance(part, Delayed) for part in parts):
        raise TypeError("expected one or more Delayed objects")
    is_sorted = isinstance(divisions, str) and divisions == "sorted"
    known = None if is_sorted else _checked_divisions(divisions, len(parts))
    results = Results(Tasks(prefix or "from_delayed", parts), partial(_with_divisions, known))
    collection = results.like(None if meta is None else make_meta(meta))
    return collection.compute_current_divisions(set_divisions=True) if is_sorted else collection


def _checked_divisions(divisions: Any, partitions: int) -> tuple[Any, ...] | None:
    if divisions is None:
        return None
    if isinstance(divisions, str) or len(divisions := tuple(divisions)) != partitions + 1:
        raise ValueError(f"{partitions} partitions need {partitions + 1} divisions, not {divisions!r}")
    if all(label is None for label in divisions):
        return None
    if not pd.Index(divisions).is_monotonic_increasing:
        raise ValueError(f"divisions must be sorted, and {divisions!r} are not")
    return divisions


def _with_divisions(divisions: tuple[Any, ...] | None, meta: Pandas) -> Layout:
    return Layout.of(meta)._replace(divisions=divisions)


def from_map(
    func: Callable[..., Any],
    *iterables: Iterable[Any],
    args: Iterable[Any] | None = None,
    meta: Any = None,
    divisions: Any = None,
    label: str | None = None,
    enforce_metadata: bool = False,
    **kwargs: Any,
) -> Any:
    """A lazy frame or series whose partitions are `func(*items, *args, **kwargs)`, as `map` would call it."""
    if not callable(func):
        raise TypeError(f"expected a function, not {func!r}")
    columns = [list(iterable) for iterable in iterables]
    lengths = [len(column) for column in columns]
    if len(set(lengths)) != 1 or not lengths[0]:
        raise ValueError(f"from_map needs iterables of one length, which is not zero; these have {lengths}")
    name, shared = label or name_of(func), tuple(args or ())
    parts = [Delayed(func, name, (*items, *shared), kwargs) for items in zip(*columns, strict=True)]
    return from_delayed(parts, meta, divisions, verify_meta=enforce_metadata)
