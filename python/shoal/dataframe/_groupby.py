"""Statistics by group."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from shoal._engine import Expr
from shoal.dataframe._by_dtype import by_dtype
from shoal.dataframe._convert import literal
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._elementwise import aligned, as_lazy
from shoal.dataframe._frame import DataFrame
from shoal.dataframe._layout import Layout
from shoal.dataframe._series import Series
from shoal.dataframe._statistics import Statistic, labelled_quantiles

_NAMED = (
    *("sum", "prod", "mean", "median", "min", "max", "count", "size"),
    *("var", "std", "sem", "first", "last", "any", "all", "nunique"),
)
_BY_FUNCTION: dict[object, str] = {sum: "sum", min: "min", max: "max", len: "size", np.size: "size"}
_BY_FUNCTION |= {getattr(np, name): name for name in ("sum", "prod", "mean", "min", "max", "var", "std")}


class Keys(NamedTuple):
    exprs: list[Expr]
    names: list[Hashable]
    sort: bool
    dropna: bool


def _statistic(how: Any) -> tuple[str, Statistic]:
    """The label and the statistic of one entry of `agg`."""
    name = how if isinstance(how, str) else _BY_FUNCTION.get(how)
    if name not in _NAMED:
        raise ValueError(f"cannot aggregate with {how!r}; choose one of {', '.join(_NAMED)}")
    # NumPy's own variance has no correction, and pandas calls it as it is.
    return getattr(how, "__name__", name), Statistic(name, 0 if how in (np.var, np.std) else None)


class GroupBy:
    """Rows divided by keys. `split_every` and `split_out` shape Dask's graph; no answer depends on them."""

    def __init__(self, whole: Any, values: Any, keys: Keys) -> None:
        self._whole, self._values, self._keys = whole, values, keys

    @classmethod
    def of(
        cls,
        source: Any,
        by: Any,
        group_keys: bool = True,
        sort: bool | None = True,
        observed: bool | None = True,
        dropna: bool | None = True,
    ) -> Self:
        keys = [as_lazy(key) for key in (by if isinstance(by, list) else [by])]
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
            if callable(key) or (isinstance(source, Series) and not isinstance(key, Collection)):
                raise NotImplementedError(f"cannot group by {key!r}; pass a label or a Series")
            column = next(series) if isinstance(key, Collection) else source[key]
            if not isinstance(column, Series):
                raise ValueError("a key to group by must be one column")
            exprs.append(column._expr)
            names.append(column.name)
            if column.name in labels and column._frame.token == source[column.name]._frame.token:
                used.append(column.name)
        if any(expr.kind == "category" for expr in exprs):
            refuse(observed=(observed is not False, True))
        values = source[[label for label in labels if label not in used]] if used else source
        return cls(source, values, Keys(exprs, names, sort is not False, dropna is not False))

    def _group(self, requests: Sequence[tuple[str, Expr, Statistic]], layout: Layout) -> Any:
        keys, frame = self._keys, self._values._frame
        named = [(str(name), expr) for name, expr in zip(keys.names, keys.exprs, strict=True)]
        order = "key" if keys.sort else "first-seen"
        grouped = self._values._checked(lambda: frame.group_by(named, requests, keys.dropna, order))
        if any(key.kind == "foreign" for key in keys.exprs):
            grouped = grouped.with_index([Expr.call("infer_objects", [level]) for level in grouped.index])
        layout = layout._replace(index_names=tuple(keys.names))
        return wrap(grouped.select(layout.column_names, grouped.columns), layout)

    def _requests(self, statistics: Sequence[Statistic]) -> list[tuple[str, Expr, Statistic]]:
        frame = self._values._frame
        columns = zip(frame.names, frame.columns, strict=True)
        return [(name, column, statistic) for name, column in columns for statistic in statistics]

    def _reduce(self, statistic: Statistic, numeric_only: bool = False) -> Any:
        values = self._values
        if numeric_only and isinstance(values, DataFrame):
            return by_dtype(values, DataFrame, lambda: self._over(values._numeric())._reduce(statistic))
        if numeric_only and not pd.api.types.is_numeric_dtype(values.dtype):
            raise TypeError(f"numeric_only=True needs numbers, but this Series holds {values.dtype}")
        return self._group(self._requests([statistic]), Layout(*values._layout[:3]))

    def _over(self, values: Any) -> Any:
        return (SeriesGroupBy if isinstance(values, Series) else DataFrameGroupBy)(
            self._whole, values, self._keys
        )

    def sum(
        self,
        numeric_only: bool = False,
        min_count: int | None = 0,
        split_every: Any = None,
        split_out: Any = None,
    ) -> Any:
        """Each group's sum."""
        return self._reduce(Statistic("sum", min_count=min_count or 0), numeric_only)

    def prod(
        self,
        numeric_only: bool = False,
        min_count: int | None = 0,
        split_every: Any = None,
        split_out: Any = None,
    ) -> Any:
        """Each group's product."""
        return self._reduce(Statistic("prod", min_count=min_count or 0), numeric_only)

    @staticmethod
    def _plain(name: str, doc: str) -> Callable[..., Any]:
        def method(
            self: GroupBy, numeric_only: bool = False, split_every: Any = None, split_out: Any = None
        ) -> Any:
            return self._reduce(Statistic(name), numeric_only)

        method.__name__, method.__doc__ = name, doc
        return method

    @staticmethod
    def _spread(name: str, doc: str) -> Callable[..., Any]:
        def method(
            self: GroupBy,
            ddof: float = 1,
            numeric_only: bool = False,
            split_every: Any = None,
            split_out: Any = None,
        ) -> Any:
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

    def quantile(self, q: float = 0.5, numeric_only: bool = False) -> Any:
        """Each group's exact quantile."""
        return self._reduce(Statistic("quantile", q), numeric_only)

    def nunique(self, dropna: bool = True, split_every: Any = None, split_out: Any = True) -> Any:
        """Each group's number of distinct values."""
        return self._reduce(Statistic("nunique", float(not dropna)))

    def size(self, split_every: Any = None, split_out: Any = None) -> Any:
        """Each group's number of rows."""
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
            result = self._over(values)._several(summary)
            floats = [Expr.call("truediv", [column, literal(1)]) for column in result._frame.columns]
            return result._with_columns(floats)

        return by_dtype(self._values, DataFrame, build)

    def _several(self, statistics: Sequence[tuple[str, Statistic]]) -> Any:
        names = [name for name, _ in statistics]
        if isinstance(self._values, Series):
            labels = pd.Index(names)
        else:
            labels = pd.MultiIndex.from_product([self._values.columns, names])
        return self._group(
            self._requests([statistic for _, statistic in statistics]), Layout("frame", labels)
        )

    def aggregate(self, arg: Any = None, split_every: Any = None, split_out: Any = None, **named: Any) -> Any:
        """Several statistics in one pass: a name, a list of names, a dict by column, or keywords."""
        if arg is not None and named:
            raise TypeError(f"pass aggregations as one argument or as keywords, not both: {', '.join(named)}")
        if isinstance(arg, (list, tuple)):
            return self._several([_statistic(how) for how in arg])
        if arg is None or isinstance(arg, dict):
            if not (arg or named):
                raise TypeError("there is nothing to aggregate")
            return self._by_column(arg, named)
        statistic = _statistic(arg)[1]
        return self.size() if arg == "size" else self._reduce(statistic)

    agg = aggregate

    def _by_column(self, by_label: dict[Hashable, Any] | None, named: dict[str, Any]) -> Any:
        raise NotImplementedError


class SeriesGroupBy(GroupBy):
    """The values of one series, divided by keys."""

    def _by_column(self, by_label: dict[Hashable, Any] | None, named: dict[str, Any]) -> Any:
        if by_label:
            raise TypeError("a Series has no columns to name in a dict; pass keywords or a list")
        return self._several([(name, _statistic(how)[1]) for name, how in named.items()])

    def value_counts(self, dropna: bool = True, split_every: Any = None, split_out: Any = None) -> Any:
        """How often each value occurs in each group, the most frequent first."""
        values, keys = self._values, self._keys
        frame = values._frame
        for expr in (keys.exprs if keys.dropna else []) + ([values._expr] if dropna else []):
            frame = frame.filter(Expr.call("notna", [expr]))
        names = (*keys.names, values.name)
        pairs = frame.select([str(name) for name in names], [*keys.exprs, values._expr])
        counts = wrap(pairs.value_counts(False, "descending"), Layout("series", None, "count", names))
        return counts._map("sort_groups", _ByGroup(len(keys.names))) if keys.sort else counts


class _ByGroup(NamedTuple):
    levels: int

    def __call__(self, counts: Any) -> Any:
        keys = counts.index.to_frame(index=False, allow_duplicates=True).iloc[:, : self.levels]
        keys.columns = range(self.levels)
        return counts.iloc[keys.sort_values(list(keys.columns), kind="stable").index]


class DataFrameGroupBy(GroupBy):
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

    def _by_column(self, by_label: dict[Hashable, Any] | None, named: dict[str, Any]) -> Any:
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
            labels = pd.MultiIndex.from_tuples([(label, _statistic(how)[0]) for label, how in entries])
        else:
            entries, labels = list(by_label.items()), pd.Index(list(by_label))
        requests = [(str(label), self._whole[label]._expr, _statistic(how)[1]) for label, how in entries]
        return self._group(requests, Layout("frame", labels))
