"""Methods of a group-by that answer for each row, or give whole groups to a function."""

from __future__ import annotations

from typing import Any

import pandas as pd

from shoal.dataframe._convert import literal
from shoal.dataframe._core import refuse, wrap
from shoal.dataframe._exchange import check_shuffle_method
from shoal.dataframe._group_arguments import (
    NAMED,
)
from shoal.dataframe._group_functions import Method, applied, for_each_row, transformed
from shoal.dataframe._meta import make_meta
from shoal.dataframe._native_windows import running

_RUNNING = ("cumsum", "cumprod", "cummin", "cummax", "ffill")


class GroupTransforms:
    def apply(
        self: Any, func: Any, *args: Any, meta: Any = None, shuffle_method: str | None = None, **kwargs: Any
    ) -> Any:
        """Call `func` with each whole group, its rows in order, and combine the results as pandas does."""
        check_shuffle_method(shuffle_method)
        refuse(
            include_groups=(kwargs.pop("include_groups", False), False),
            as_index=(self._keys.as_index, True),
            observed=(self._keys.observed, True),
        )
        if not callable(func):
            raise TypeError(f"expected a function, not {func!r}")
        return applied(self._values, self._keys, func, meta, args, kwargs)

    def transform(
        self: Any, func: Any, *args: Any, meta: Any = None, shuffle_method: str | None = None, **kwargs: Any
    ) -> Any:
        """For each row, what a function or one of pandas' named methods makes of its group."""
        check_shuffle_method(shuffle_method)
        if callable(func):
            return transformed(self._values, self._keys, func, meta, args, kwargs)
        if not isinstance(func, str):
            raise TypeError(f"expected a function or a method's name, not {func!r}")
        if func == "ngroup":
            numbers = self.ngroup(*args, **kwargs)
            return numbers if meta is None else numbers.rename(make_meta(meta).name)
        if func in NAMED and not (args or kwargs) and meta is None:
            return self._spread_over_rows(func)
        return self._for_each_row("transform", func, *args, meta=meta, **kwargs)

    def _spread_over_rows(self: Any, name: str) -> Any:
        """For each row, its group's statistic."""
        table = self._with_options(as_index=True, observed=True, sort=False).aggregate(name)
        frame, labels = self._values._frame, table._layout
        found = frame.look_up(self._keys.exprs, table._frame, table._frame.index)
        layout = self._values._layout._replace(form=labels.form, columns=labels.columns, name=labels.name)
        return wrap(found.select(layout.column_names, found.columns), layout)

    def _for_each_row(self: Any, name: str, /, *args: Any, meta: Any = None, **options: Any) -> Any:
        keys, how = self._keys, args[0] if name == "transform" and len(args) == 1 else name
        is_plain = (
            how in _RUNNING and meta is None and options in ({}, {"numeric_only": False}, {"limit": None})
        )
        if is_plain and (native := running(self._values, how, keys.exprs, keys.dropna)) is not None:
            return native
        return for_each_row(self._values, self._keys, Method(name, args, options), meta)

    def cumsum(self: Any, numeric_only: bool = False) -> Any:
        """The running sum within each group."""
        return self._for_each_row("cumsum", numeric_only=numeric_only)

    def cumprod(self: Any, numeric_only: bool = False) -> Any:
        """The running product within each group."""
        return self._for_each_row("cumprod", numeric_only=numeric_only)

    def cummin(self: Any, numeric_only: bool = False) -> Any:
        """The least value so far within each group."""
        return self._for_each_row("cummin", numeric_only=numeric_only)

    def cummax(self: Any, numeric_only: bool = False) -> Any:
        """The greatest value so far within each group."""
        return self._for_each_row("cummax", numeric_only=numeric_only)

    def cumcount(self: Any, ascending: bool = True) -> Any:
        """Each row's number within its group, from zero."""
        if ascending:
            return self._over(self._values._as_series(literal(1), None)).cumsum() - 1
        no_values = self._values._as_frame([], pd.RangeIndex(0))
        return self._over(no_values)._for_each_row("cumcount", ascending=ascending)

    def shift(
        self: Any,
        periods: int = 1,
        meta: Any = None,
        shuffle_method: str | None = None,
        freq: Any = None,
        **options: Any,
    ) -> Any:
        """The value `periods` rows earlier in the same group, or `fill_value`."""
        check_shuffle_method(shuffle_method)
        refuse(freq=(freq, None))
        return self._for_each_row("shift", periods, meta=meta, **options)

    def ffill(self: Any, limit: int | None = None, shuffle_method: str | None = None) -> Any:
        """Fill each gap with the last value before it in its group."""
        check_shuffle_method(shuffle_method)
        return self._for_each_row("ffill", limit=limit)

    def bfill(self: Any, limit: int | None = None, shuffle_method: str | None = None) -> Any:
        """Fill each gap with the first value after it in its group."""
        check_shuffle_method(shuffle_method)
        return self._for_each_row("bfill", limit=limit)
