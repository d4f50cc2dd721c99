"""Statistics by group."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import compress, count
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame, Table
from shoal.base import Lazy
from shoal.dataframe._aggregation import Aggregation, Steps
from shoal.dataframe._by_dtype import by_dtype
from shoal.dataframe._convert import literal
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._elementwise import aligned, as_lazy, elementwise
from shoal.dataframe._exchange import check_shuffle_method, splits_out
from shoal.dataframe._frame import DataFrame
from shoal.dataframe._group_correlation import FrameGroupCorrelation, SeriesGroupCorrelation
from shoal.dataframe._group_functions import Keys, Method, applied, for_each_group, for_each_row, transformed
from shoal.dataframe._group_rolling import GroupWindows
from shoal.dataframe._group_rows import GroupRows
from shoal.dataframe._group_tables import (
    Collect,
    collected,
    grouped,
    one_row_per_label,
    with_arrow_dtypes,
    with_key_index,
    with_typed_keys,
)
from shoal.dataframe._guards import guarded
from shoal.dataframe._layout import Layout
from shoal.dataframe._meta import make_meta
from shoal.dataframe._native_windows import running
from shoal.dataframe._results import Calls, Operand, Reduced, gathered
from shoal.dataframe._series import Series
from shoal.dataframe._statistics import Statistic, labelled_quantiles
from shoal.dataframe._unlabelled import as_operand
from shoal.dataframe._unobserved import EveryGroup

if TYPE_CHECKING:
    from shoal.base import Request

_How = Statistic | Aggregation | Collect
_Entry = tuple[Hashable, Expr, _How]
_NAMED = (
    *("sum", "prod", "mean", "median", "min", "max", "count", "size"),
    *("var", "std", "sem", "first", "last", "any", "all", "nunique"),
)
_RUNNING = ("cumsum", "cumprod", "cummin", "cummax", "ffill")
_BY_FUNCTION: dict[object, str] = {sum: "sum", min: "min", max: "max", len: "size", np.size: "size"}
_BY_FUNCTION |= {getattr(np, name): name for name in ("sum", "prod", "mean", "min", "max", "var", "std")}


def _statistic(how: Any) -> tuple[str, _How]:
    """The label and the statistic of one entry of `agg`."""
    if isinstance(how, Aggregation):
        return how.name, how
    name = how if isinstance(how, str) else _BY_FUNCTION.get(how) if isinstance(how, Hashable) else None
    if name not in _NAMED:
        if collect := Collect.of(how):
            return collect.name, collect
        raise ValueError(
            f"cannot aggregate with {how!r}; pass a function, an Aggregation or one of {', '.join(_NAMED)}"
        )
    # NumPy's own variance has no correction, and pandas calls it as it is.
    return getattr(how, "__name__", name), Statistic(name, 0 if how in (np.var, np.std) else None)


def _statistics(hows: Sequence[Any]) -> list[tuple[str, _How]]:
    """Those of a list, in which pandas numbers the lambdas."""
    numbers = count()
    return [
        (f"<lambda_{next(numbers)}>" if name == "<lambda>" and len(hows) > 1 else name, how)
        for name, how in map(_statistic, hows)
    ]


def _numbers(values: Any) -> Any:
    """What `numeric_only=True` keeps."""
    if values.ndim == 2:
        values._settle()
        return values._numeric()
    if not pd.api.types.is_numeric_dtype(values.dtype):
        raise TypeError(f"numeric_only=True needs numbers, but this Series holds {values.dtype}")
    return values


def _as_key(source: Any, key: Any) -> Any:
    """A label as it is, and anything else as a lazy series."""
    if isinstance(key, pd.Grouper):
        raise NotImplementedError("cannot group by a Grouper; pass its key, or use resample or dt.floor")
    if callable(key) or isinstance(key, dict):
        return source.index.to_series().map(key)
    return as_lazy(as_operand(source, key))


class GroupBy(GroupRows, GroupWindows, Lazy):
    """Rows divided by keys. No answer but an Aggregation's depends on `split_every`."""

    def __init__(self, whole: Any, values: Any, keys: Keys, is_selection: bool = False) -> None:
        self._whole, self._values, self._keys, self._is_selection = whole, values, keys, is_selection

    def __shoal_compute__(self) -> NoReturn:
        raise NotImplementedError("a group-by cannot be computed; take a statistic of it, or get_group")

    def __shoal_persist__(self) -> Request:
        whole, values, keys = self._whole, self._values, self._keys
        frame, levels = whole._frame, whole._layout.levels

        def token(expr: Expr) -> int:
            return frame.select([""], [expr]).token

        # A key or a value that is a column too is held once.
        source = values if self._is_selection else whole
        held = {token(expr): expr for expr in (*source._frame.columns, *keys.exprs)}
        names = [str(position) for position in range(len(held))]

        def keep(tables: list[Table]) -> GroupBy:
            kept = Frame.from_tables(tables, levels, ["<index>"] * levels + names)
            columns = dict(zip(held, kept.columns, strict=True))

            def moved(old: Any) -> Any:
                exprs = [columns[token(expr)] for expr in old._frame.columns]
                return wrap(kept.select(old._frame.names, exprs), old._layout)

            moved_keys = keys._replace(exprs=[columns[token(expr)] for expr in keys.exprs])
            return type(self)(moved(source), moved(values), moved_keys, self._is_selection)

        return frame.select(names, list(held.values())).plan_of_partitions(), keep

    @classmethod
    def of(
        cls,
        source: Any,
        by: Any,
        group_keys: bool = True,
        sort: bool | None = True,
        observed: bool | None = True,
        dropna: bool | None = True,
        as_index: bool = True,
    ) -> Self:
        if not as_index and isinstance(source, Series):
            raise TypeError("as_index=False needs a DataFrame")
        keys = [_as_key(source, key) for key in (by if isinstance(by, list) else [by])]
        if not keys:
            raise ValueError("there are no keys to group by")
        source, *lined_up = aligned(
            [source.copy(), *(key for key in keys if isinstance(key, Collection))], False
        )
        labels = source.columns if isinstance(source, DataFrame) else ()
        series, exprs, names, used = iter(lined_up), [], [], []
        for key in keys:
            if not isinstance(key, Collection) and key not in labels and key in source._layout.index_names:
                exprs.append(source._frame.index[source._layout.index_names.index(key)])
                names.append(key)
                continue
            if isinstance(source, Series) and not isinstance(key, Collection):
                raise KeyError(f"the index of this Series has no level {key!r}")
            column = next(series) if isinstance(key, Collection) else source[key]
            if not isinstance(column, Series):
                raise ValueError("a key to group by must be one column")
            exprs.append(column._expr)
            names.append(column.name)
            if column.name in labels and column._frame.token == source[column.name]._frame.token:
                used.append(column.name)
        observed = observed is not False or all(expr.kind != "category" for expr in exprs)
        if not observed and sort is False:
            raise NotImplementedError("observed=False is not supported with sort=False")
        values = source[[label for label in labels if label not in used]] if used else source
        options = sort is not False, dropna is not False, group_keys, as_index, observed
        return cls(source, values, Keys(exprs, names, *options))

    def get_group(self, key: Any) -> Any:
        """The rows of one group. Computing them raises KeyError if there are none."""
        keys, rows = self._keys, self._values if self._is_selection else self._whole
        parts = key if isinstance(key, tuple) and len(key) == len(keys.exprs) else (key,)
        if len(parts) != len(keys.exprs):
            raise ValueError(f"a group of {len(keys.exprs)} keys is named by a tuple of as many, not {key!r}")
        frame = rows._frame
        for expr, part in zip(keys.exprs, parts, strict=True):
            column = rows._as_series(expr, None)
            matches = column.isna() if not keys.dropna and pd.isna(part) else elementwise("eq", column, part)
            frame = frame.filter(matches._expr)
        has_rows = Expr.call("gt", [frame.size(), literal(0)])
        return rows._with_rows(guarded(frame, "has_rows", has_rows, KeyError, key))

    def _with_options(self, **options: Any) -> Self:
        return type(self)(self._whole, self._values, self._keys._replace(**options), self._is_selection)

    def _with_keys_placed(self, result: Any) -> Any:
        """A result that is labelled by the keys, with those as columns if `as_index=False`."""
        return result if self._keys.as_index else DataFrame(lambda: _keys_as_columns(result)._state)

    def _group(self, entries: Sequence[_Entry], layout: Layout, split_every: Any = None) -> Any:
        keys = self._keys
        if keys.observed:
            return self._with_keys_placed(self._observed_groups(entries, layout, split_every))
        statistics = [how for _, _, how in entries if isinstance(how, Statistic)]
        if len(statistics) < len(entries):
            raise NotImplementedError("observed=False is not supported with an Aggregation or a list")
        seen = self._with_options(dropna=False)._observed_groups(entries, layout)._in_one_partition()
        return self._with_keys_placed(seen._map("list_groups", EveryGroup(statistics, keys.dropna)))

    def _observed_groups(self, entries: Sequence[_Entry], layout: Layout, split_every: Any = None) -> Any:
        keys, frame = self._keys, self._values._frame
        requests = [(str(label), expr, how) for label, expr, how in entries if isinstance(how, Statistic)]
        if any(isinstance(how, Collect) for _, _, how in entries):
            # A user's function runs when its dtype is first needed.
            return Collection._classes[layout.form](
                lambda: collected(self, entries, layout, split_every)._state
            )
        if len(requests) < len(entries):
            return self._group_custom(entries, layout._replace(index_names=tuple(keys.names)), split_every)
        table = self._values._checked(lambda: grouped(frame, keys, requests))
        return with_key_index(with_arrow_dtypes(table, requests), keys, layout)

    def _group_custom(self, entries: Sequence[_Entry], layout: Layout, split_every: Any) -> Any:
        keys = self._keys
        is_custom = [isinstance(how, Aggregation) for _, _, how in entries]
        labels, exprs, aggregations = zip(*compress(entries, is_custom), strict=True)
        steps = Steps(aggregations, labels, keys.sort, keys.dropna, layout, is_custom)
        keyed = Layout("frame", pd.RangeIndex(len(exprs)), index_names=layout.index_names)
        columns = self._values._frame.with_index(keys.exprs).select(keyed.column_names, exprs)
        chunks = Calls("aggregation", steps.chunk, [Operand(columns, keyed.to_pandas)])
        operands = [gathered(chunks, steps.combine, split_every)]
        if named := [entry for entry in entries if isinstance(entry[2], Statistic)]:
            native = self._observed_groups(named, Layout("frame", pd.RangeIndex(len(named))))
            operands.append(Operand.of(native._in_one_partition()))
        return Reduced(Calls("aggregation-finalize", steps.finish, operands)).like(None)

    def _requests(self, statistics: Sequence[_How]) -> list[_Entry]:
        values = self._values
        labels = values.columns if isinstance(values, DataFrame) else [values.name]
        columns = zip(labels, values._frame.columns, strict=True)
        return [(name, column, statistic) for name, column in columns for statistic in statistics]

    def _reduce(self, statistic: Statistic, numeric_only: bool = False) -> Any:
        values = self._values
        if numeric_only and isinstance(values, DataFrame):
            return by_dtype(values, DataFrame, lambda: self._over(values._numeric())._reduce(statistic))
        if numeric_only:
            _numbers(values)
        return self._group(self._requests([statistic]), Layout(*values._layout[:3]))

    def _over(self, values: Any) -> Any:
        return (SeriesGroupBy if isinstance(values, Series) else DataFrameGroupBy)(
            self._whole, values, self._keys, is_selection=True
        )

    @splits_out
    def sum(
        self,
        numeric_only: bool = False,
        min_count: int | None = 0,
        split_every: Any = None,
        split_out: Any = None,
        shuffle_method: str | None = None,
    ) -> Any:
        """Each group's sum."""
        check_shuffle_method(shuffle_method)
        return self._reduce(Statistic("sum", min_count=min_count or 0), numeric_only)

    @splits_out
    def prod(
        self,
        numeric_only: bool = False,
        min_count: int | None = 0,
        split_every: Any = None,
        split_out: Any = None,
        shuffle_method: str | None = None,
    ) -> Any:
        """Each group's product."""
        check_shuffle_method(shuffle_method)
        return self._reduce(Statistic("prod", min_count=min_count or 0), numeric_only)

    @staticmethod
    def _plain(name: str, doc: str) -> Callable[..., Any]:
        @splits_out
        def method(
            self: GroupBy,
            numeric_only: bool = False,
            split_every: Any = None,
            split_out: Any = None,
            shuffle_method: str | None = None,
            *,
            sort: bool | None = None,
        ) -> Any:
            check_shuffle_method(shuffle_method)
            groups = self if sort is None else self._with_options(sort=sort)
            return groups._reduce(Statistic(name), numeric_only)

        method.__name__, method.__doc__ = name, doc
        return method

    @staticmethod
    def _spread(name: str, doc: str) -> Callable[..., Any]:
        @splits_out
        def method(
            self: GroupBy,
            ddof: float = 1,
            numeric_only: bool = False,
            split_every: Any = None,
            split_out: Any = None,
            shuffle_method: str | None = None,
        ) -> Any:
            check_shuffle_method(shuffle_method)
            return self._reduce(Statistic(name, ddof), numeric_only)

        method.__name__, method.__doc__ = name, doc
        return method

    mean = _plain("mean", "Each group's mean.")
    median = _plain("median", "Each group's exact median.")
    min = _plain("min", "Each group's least value.")
    max = _plain("max", "Each group's greatest value.")
    count = _plain("count", "Each group's number of values that are not missing.")
    first = _plain("first", "Each group's first value that is not missing.")
    last = _plain("last", "Each group's last value that is not missing.")
    any = _plain("any", "Whether any of each group's values is true.")
    all = _plain("all", "Whether all of each group's values are true.")
    var = _spread("var", "Each group's variance.")
    std = _spread("std", "Each group's standard deviation.")
    sem = _spread("sem", "The standard error of each group's mean.")

    def quantile(self, q: Any = 0.5, numeric_only: bool = False) -> Any:
        """Each group's exact quantile at `q`, or one row for each fraction of a list."""
        if not pd.api.types.is_list_like(q):
            return self._reduce(Statistic("quantile", q), numeric_only)
        values, fractions = self._values, pd.Index(list(q), dtype="float64")
        if not len(fractions):
            raise ValueError("q must have at least one fraction")
        if numeric_only:
            return self._over(_numbers(values)).quantile(fractions)
        wide = self._with_options(as_index=True)._several(
            [(str(at), Statistic("quantile", at)) for at in fractions]
        )
        return self._with_keys_placed(one_row_per_label(wide, fractions, Layout(*values._layout[:3])))

    @splits_out
    def nunique(
        self,
        dropna: bool = True,
        split_every: Any = None,
        split_out: Any = True,
        shuffle_method: str | None = None,
    ) -> Any:
        """Each group's number of distinct values."""
        check_shuffle_method(shuffle_method)
        return self._reduce(Statistic("nunique", float(not dropna)))

    @splits_out
    def size(self, split_every: Any = None, split_out: Any = None, shuffle_method: str | None = None) -> Any:
        """Each group's number of rows."""
        check_shuffle_method(shuffle_method)
        if not self._keys.as_index:
            return self._with_keys_placed(self._with_options(as_index=True).size().rename("size"))
        if isinstance(self._values, Series) and self._values._expr.is_masked:
            return self._reduce(Statistic("size"))
        name = self._values.name if isinstance(self._values, Series) else None
        return self._group([("rows", literal(True), Statistic("size"))], Layout("series", None, name))

    def describe(self, percentiles: Iterable[float] | None = None) -> Any:
        """pandas' summary of each group's numbers, with exact quantiles."""
        quantiles = [(label, Statistic("quantile", at)) for label, at in labelled_quantiles(percentiles)]
        summary = [*map(_statistic, ("count", "mean", "std", "min")), *quantiles, _statistic("max")]

        def build() -> Any:
            values = self._values
            values = values._described(None, None) if isinstance(values, DataFrame) else values
            if {column.kind for column in values._frame.columns} - {"integer", "float"}:
                raise NotImplementedError("a group-by can describe only numbers")
            result = self._over(values)._with_options(as_index=True)._several(summary)
            floats = [Expr.call("truediv", [column, literal(1)]) for column in result._frame.columns]
            return self._with_keys_placed(result._with_columns(floats))

        return by_dtype(self._values, DataFrame, build)

    def _several(self, statistics: Sequence[tuple[str, _How]], split_every: Any = None) -> Any:
        names = [name for name, _ in statistics]
        if isinstance(self._values, Series):
            labels = pd.Index(names)
        else:
            labels = pd.MultiIndex.from_product([self._values.columns, names])
        return self._group(
            self._requests([statistic for _, statistic in statistics]), Layout("frame", labels), split_every
        )

    @splits_out
    def aggregate(
        self,
        arg: Any = None,
        split_every: Any = None,
        split_out: Any = None,
        shuffle_method: str | None = None,
        **named: Any,
    ) -> Any:
        """Several statistics at once: a name, a function, an Aggregation, a list, a dict or keywords."""
        check_shuffle_method(shuffle_method)
        if callable(arg) and named:
            arg, named = partial(arg, **named), {}
        if arg is not None and named:
            raise TypeError(f"pass aggregations as one argument or as keywords, not both: {', '.join(named)}")
        if isinstance(arg, (list, tuple)):
            return self._several(_statistics(arg), split_every)
        if arg is None or isinstance(arg, dict):
            if not (arg or named):
                raise TypeError("there is nothing to aggregate")
            return self._by_column(arg, named, split_every)
        if arg == "size":
            return self.size()
        return self._group(
            self._requests([_statistic(arg)[1]]), Layout(*self._values._layout[:3]), split_every
        )

    agg = aggregate

    def apply(
        self, func: Any, *args: Any, meta: Any = None, shuffle_method: str | None = None, **kwargs: Any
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
        self, func: Any, *args: Any, meta: Any = None, shuffle_method: str | None = None, **kwargs: Any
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
        if func in _NAMED and not (args or kwargs) and meta is None:
            return self._spread_over_rows(func)
        return self._for_each_row("transform", func, *args, meta=meta, **kwargs)

    def _spread_over_rows(self, name: str) -> Any:
        """For each row, its group's statistic."""
        table = self._with_options(as_index=True, observed=True, sort=False).aggregate(name)
        frame, labels = self._values._frame, table._layout
        found = frame.look_up(self._keys.exprs, table._frame, table._frame.index)
        layout = self._values._layout._replace(form=labels.form, columns=labels.columns, name=labels.name)
        return wrap(found.select(layout.column_names, found.columns), layout)

    def _for_each_row(self, name: str, /, *args: Any, meta: Any = None, **options: Any) -> Any:
        keys, how = self._keys, args[0] if name == "transform" and len(args) == 1 else name
        is_plain = (
            how in _RUNNING and meta is None and options in ({}, {"numeric_only": False}, {"limit": None})
        )
        if is_plain and (native := running(self._values, how, keys.exprs, keys.dropna)) is not None:
            return native
        return for_each_row(self._values, self._keys, Method(name, args, options), meta)

    def cumsum(self, numeric_only: bool = False) -> Any:
        """The running sum within each group."""
        return self._for_each_row("cumsum", numeric_only=numeric_only)

    def cumprod(self, numeric_only: bool = False) -> Any:
        """The running product within each group."""
        return self._for_each_row("cumprod", numeric_only=numeric_only)

    def cummin(self, numeric_only: bool = False) -> Any:
        """The least value so far within each group."""
        return self._for_each_row("cummin", numeric_only=numeric_only)

    def cummax(self, numeric_only: bool = False) -> Any:
        """The greatest value so far within each group."""
        return self._for_each_row("cummax", numeric_only=numeric_only)

    def cumcount(self, ascending: bool = True) -> Any:
        """Each row's number within its group, from zero."""
        if ascending:
            return self._over(self._values._as_series(literal(1), None)).cumsum() - 1
        no_values = self._values._as_frame([], pd.RangeIndex(0))
        return self._over(no_values)._for_each_row("cumcount", ascending=ascending)

    def shift(
        self,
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

    def ffill(self, limit: int | None = None, shuffle_method: str | None = None) -> Any:
        """Fill each gap with the last value before it in its group."""
        check_shuffle_method(shuffle_method)
        return self._for_each_row("ffill", limit=limit)

    def bfill(self, limit: int | None = None, shuffle_method: str | None = None) -> Any:
        """Fill each gap with the first value after it in its group."""
        check_shuffle_method(shuffle_method)
        return self._for_each_row("bfill", limit=limit)

    @staticmethod
    def _label_of_extreme(name: str, doc: str) -> Callable[..., Any]:
        @splits_out
        def method(
            self: GroupBy,
            split_every: Any = None,
            split_out: Any = None,
            skipna: bool = True,
            numeric_only: bool = False,
            shuffle_method: str | None = None,
        ) -> Any:
            check_shuffle_method(shuffle_method)
            refuse(observed=(self._keys.observed, True))
            values = _numbers(self._values) if numeric_only else self._values
            frame, kinds = values._frame, ("bool", "integer", "float", "text", "timestamp", "duration")
            if (
                skipna
                and len(frame.index) == 1
                and all(each.kind in kinds and not each.is_masked for each in frame.index + frame.columns)
            ):
                pairs = [Expr.call("with_labels", [column, *frame.index]) for column in frame.columns]
                return self._over(values._with_columns(pairs))._reduce(Statistic(name))
            options = {"skipna": skipna} | ({"numeric_only": True} if numeric_only else {})
            return self._with_keys_placed(for_each_group(self._values, self._keys, Method(name, (), options)))

        method.__name__, method.__doc__ = name, doc
        return method

    idxmin = _label_of_extreme("idxmin", "The label of each group's first least value.")
    idxmax = _label_of_extreme("idxmax", "The label of each group's first greatest value.")

    def _by_column(
        self, by_label: dict[Hashable, Any] | None, named: dict[str, Any], split_every: Any
    ) -> Any:
        raise NotImplementedError


class SeriesGroupBy(SeriesGroupCorrelation, GroupBy):
    """The values of one series, divided by keys."""

    def _by_column(
        self, by_label: dict[Hashable, Any] | None, named: dict[str, Any], split_every: Any
    ) -> Any:
        if by_label:
            raise TypeError("a Series has no columns to name in a dict; pass keywords or a list")
        return self._several([(name, _statistic(how)[1]) for name, how in named.items()], split_every)

    @splits_out
    def unique(
        self, split_every: Any = None, split_out: Any = None, shuffle_method: str | None = None
    ) -> Any:
        """For each group, an array of its distinct values in the order in which they first occur."""
        return self.aggregate("unique", shuffle_method=shuffle_method)

    @splits_out
    def value_counts(
        self,
        dropna: bool = True,
        split_every: Any = None,
        split_out: Any = None,
        shuffle_method: str | None = None,
    ) -> Any:
        """How often each value occurs in each group, the most frequent first."""
        check_shuffle_method(shuffle_method)
        values, keys = self._values, self._keys
        refuse(observed=(keys.observed, True))
        frame = values._frame
        for expr in (keys.exprs if keys.dropna else []) + ([values._expr] if dropna else []):
            frame = frame.filter(Expr.call("notna", [expr]))
        names = (*keys.names, values.name)
        pairs = frame.select([str(name) for name in names], [*keys.exprs, values._expr])
        table = with_typed_keys(pairs.value_counts(False, "descending"), keys._replace(exprs=pairs.columns))
        counts = wrap(table, Layout("series", None, "count", names))
        return self._with_keys_placed(
            counts._map("sort_groups", _ByGroup(len(keys.names))) if keys.sort else counts
        )


def _keys_as_columns(result: Any) -> Any:
    frame = result.to_frame() if result.ndim == 1 else result
    # As in pandas, a statistic that has a key's label takes its place.
    names, levels = frame._layout.index_names, frame._frame.index
    kept = [at for at, name in enumerate(names) if name not in frame.columns]
    layout = frame._layout._replace(index_names=tuple(names[at] for at in kept))
    if not kept:
        return frame.reset_index(drop=True)
    return wrap(frame._frame.with_index([levels[at] for at in kept]), layout).reset_index()


class _ByGroup(NamedTuple):
    levels: int

    def __call__(self, counts: Any) -> Any:
        keys = counts.index.to_frame(index=False, allow_duplicates=True).iloc[:, : self.levels]
        keys.columns = range(self.levels)
        return counts.iloc[keys.sort_values(list(keys.columns), kind="stable").index]


class DataFrameGroupBy(FrameGroupCorrelation, GroupBy):
    """The rows of a frame, divided by keys."""

    def __getitem__(self, key: Any) -> Any:
        return self._over(
            self._whole[list(key) if isinstance(key, tuple) and key not in self._whole else key]
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._whole.columns:
            raise AttributeError(f"a group-by has no attribute {name!r}, and {self._whole._unknown(name)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in dir(self._whole) if name in self._whole.columns)]

    def _by_column(
        self, by_label: dict[Hashable, Any] | None, named: dict[str, Any], split_every: Any
    ) -> Any:
        labels: Any
        if by_label is None:
            entries = [
                (how.column, how.aggfunc) if isinstance(how, pd.NamedAgg) else how for how in named.values()
            ]
            labels = pd.Index(list(named))
        elif any(isinstance(hows, (list, tuple)) for hows in by_label.values()):
            lists = {
                label: hows if isinstance(hows, (list, tuple)) else [hows] for label, hows in by_label.items()
            }
            entries = [(label, how) for label, hows in lists.items() for how in hows]
            labels = pd.MultiIndex.from_tuples(
                [(label, name) for label, hows in lists.items() for name, _ in _statistics(hows)]
            )
        else:
            entries, labels = list(by_label.items()), pd.Index(list(by_label))
        requests = [(label, self._whole[label]._expr, _statistic(how)[1]) for label, how in entries]
        return self._group(requests, Layout("frame", labels), split_every)
