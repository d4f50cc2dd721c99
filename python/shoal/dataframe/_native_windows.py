"""The windows and running totals that the engine has kernels for. Each gives None if pandas must do it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame
from shoal.dataframe._casts import cast, dtype_of
from shoal.dataframe._convert import literal
from shoal.dataframe._core import wrap
from shoal.dataframe._layout import Layout

_ROLLING = ("sum", "mean", "min", "max", "var", "std", "count")
_MOST_ROWS = 2**31


def _with_added(source: Any, added: Frame, labels: Layout | None = None) -> Any:
    labels = labels or source._layout
    layout = source._layout._replace(form=labels.form, columns=labels.columns, name=labels.name)
    return wrap(added.select(layout.column_names, added.columns), layout)


def _columns_of(source: Any, dtypes: Sequence[Any]) -> list[Expr] | None:
    """The columns, if there are any and each has one of these dtypes or kinds."""
    source._settle()
    columns: list[Expr] = source._frame.columns
    suits = all(column.kind in dtypes or str(dtype_of(column)) in dtypes for column in columns)
    return columns if suits and columns and source._layout.form != "index" else None


def lagged(source: Any, name: str, periods: int) -> Any:
    """`shift` or `diff`."""
    dtypes = ("int64", "float64", "timestamp", "duration", *(("text", "category") if name == "shift" else ()))
    if not 0 < abs(periods) < _MOST_ROWS or not (columns := _columns_of(source, dtypes)):
        return None
    frame = source._frame
    columns = [cast(frame, name, each, "float64") if each.kind == "integer" else each for each in columns]
    shifted = _with_added(
        source, frame.windows(periods, -periods, None, [(each, "shift", 0, 0) for each in columns])
    )
    return shifted if name == "shift" else source - shifted


def running(source: Any, name: str, keys: Sequence[Expr] = (), dropna: bool = False) -> Any:
    """A cumulative method or `ffill`, of all rows or within groups."""
    if not (columns := _columns_of(source, ("int64", "float64"))):
        return None
    # A row without a group has no answer.
    for key in keys if dropna else ():
        has_group = Expr.call("notna", [key])
        columns = [
            Expr.call("where", [_by_row(each, has_group), has_group, literal(np.nan)]) for each in columns
        ]
    return _with_added(source, source._frame.running(name, keys, columns))


def _by_row(column: Expr, flags: Expr) -> Expr:
    """A constant as a column that follows the same rows as `flags`."""
    return Expr.call("add", [Expr.call("mul", [flags, literal(0)]), column]) if column.is_scalar else column


def rolling(source: Any, options: dict[str, Any], reach: Any, name: str, args: Any, kwargs: Any) -> Any:
    """A statistic of each window, or with `aggregate` a list of them."""
    is_list = name == "aggregate" and len(args) == 1 and isinstance(args[0], list)
    names, args = (args[0], ()) if is_list else (args, ()) if name == "aggregate" else ([name], args)
    ddof = kwargs.get("ddof", 1)
    if (
        args
        or set(kwargs) - ({"ddof"} if name in ("var", "std") else set())
        or not names
        or not all(isinstance(each, str) and each in _ROLLING for each in names)
        or len(set(names)) < len(names)
        or options["win_type"] is not None
        or not (columns := _columns_of(source, ("bool", "integer", "float")))
        or not (extent := _extent(source, options, reach))
    ):
        return None
    least = options["min_periods"]
    least = least if least is not None else 1 if isinstance(reach, pd.Timedelta) else reach
    requests = [
        (Expr.call("notna", [column]), "sum", 0, least) if each == "count" else (column, each, ddof, least)
        for column in columns
        for each in names
    ]
    labels = None
    if is_list:
        product = pd.Index(names) if source.ndim == 1 else pd.MultiIndex.from_product([source.columns, names])
        labels = Layout("frame", product)
    return _with_added(source, source._frame.windows(*extent, requests), labels)


def _extent(source: Any, options: dict[str, Any], reach: Any) -> tuple[int, int, int | None] | None:
    """The rows before and after each row that are in its window, or the ticks before it."""
    closed = options["closed"] or "right"
    has_start, has_end = closed in ("left", "both"), closed in ("right", "both")
    if not isinstance(reach, pd.Timedelta):
        after = (reach - 1) // 2 if options["center"] else 0
        return (
            (reach - 1 - after + has_start, after - (not has_end), None) if 0 < reach < _MOST_ROWS else None
        )
    (times,) = source._frame.index
    if options["center"] or not has_end or times.kind not in ("timestamp", "duration"):
        return None
    ticks, rest = divmod(reach, pd.Timedelta(1, source._guessed_meta.index.unit))
    return None if rest or not ticks else (0, 0, ticks - (not has_start))
