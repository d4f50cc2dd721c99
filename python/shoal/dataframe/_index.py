"""Lazy indexes. Most of their methods are those of the Series of their labels."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterator
from operator import methodcaller
from typing import Any

import pandas as pd

from shoal.dataframe._analysis import Analysis
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._delegated_labels import SeriesLabels
from shoal.dataframe._delegated_rows import add_method
from shoal.dataframe._elementwise import is_series
from shoal.dataframe._layout import Layout
from shoal.dataframe._operators import Operators
from shoal.dataframe._partitions import Partitioned
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._true_divisions import TrueDivisions
from shoal.dataframe._ufuncs import apply_ufunc
from shoal.dataframe._user_functions import UserFunctions

_GIVE_WHAT_A_SERIES_GIVES = (
    *("min", "max", "count", "nunique", "nunique_approx", "any", "all", "value_counts", "describe"),
    *("sum", "prod", "product", "mean", "median", "median_approximate", "quantile", "std", "var", "sem"),
    *("skew", "kurt", "kurtosis", "mode", "idxmin", "idxmax", "groupby", "dot", "apply", "case_when"),
    *("isna", "isnull", "notna", "notnull", "isin", "between", "eq", "ne", "lt", "le", "gt", "ge"),
    *("add", "sub", "mul", "div", "divide", "truediv", "floordiv", "mod", "pow"),
    *("radd", "rsub", "rmul", "rdiv", "rtruediv", "rfloordiv", "rmod", "rpow", "to_string"),
    *("add_prefix", "add_suffix", "rename_axis", "align", "combine", "combine_first"),
    *("nlargest", "nsmallest", "corr", "cov", "autocorr", "rolling", "resample", "map_overlap"),
    *("to_csv", "to_json", "to_orc", "to_hdf", "to_sql"),
)
_GIVE_AN_INDEX = (
    *("unique", "astype", "fillna", "dropna", "where", "mask", "replace", "clip", "round", "abs"),
    *("explode", "squeeze", "drop_duplicates", "diff", "ffill", "bfill"),
    *("cumsum", "cumprod", "cummin", "cummax"),
)
_PROPERTIES = ("is_monotonic_increasing", "is_monotonic_decreasing", "nbytes", "axes")
_TIME_FIELDS = (
    *("year", "quarter", "month", "day", "hour", "minute", "second", "microsecond", "nanosecond"),
    *("dayofweek", "day_of_week", "weekday", "dayofyear", "day_of_year", "days_in_month", "daysinmonth"),
    *("date", "time", "days", "seconds", "microseconds", "nanoseconds"),
)


def _as_index(series: Any) -> Index:
    frame = series._frame.with_index([series._expr]).select([], [])
    index = wrap(frame, Layout("index", None, series.name, (series.name,)))
    index._derived_from = series
    return index


def _like_operands(result: Any, operands: tuple[Any, ...]) -> Any:
    """An Index, unless an operand has row labels of its own, or the result is a mask."""
    has_labels = any(
        isinstance(each, Collection | pd.Series | pd.DataFrame) and not isinstance(each, Index)
        for each in operands
    )
    return result if has_labels or result._expr.kind == "bool" else _as_index(result)


class Index(Operators, Analysis, TrueDivisions, Partitioned, Collection, form="index"):
    """A lazy pandas Index."""

    ndim = 1
    # An index made from another, such as `index.hour`, lines up with the rows by their old labels.
    _derived_from: Any = None
    map_partitions, reduction = UserFunctions.map_partitions, UserFunctions.reduction
    from_dict = SeriesLabels.from_dict

    @property
    def name(self) -> Hashable:
        """The index's name."""
        return self._layout.index_names[0] if self._layout.levels == 1 else None

    @name.setter
    def name(self, name: Hashable) -> None:
        self._become(self.rename(name))

    @property
    def categories(self) -> pd.Index:
        """The categories. If they are unknown, they are computed now."""
        return self._by_row().cat.categories

    @property
    def names(self) -> list[Hashable]:
        """The name of each level."""
        return list(self._layout.index_names)

    @property
    def dtype(self) -> Any:
        """The dtype."""
        return self._meta.dtype

    dtypes = dtype

    @property
    def size(self) -> Scalar:
        """The number of labels."""
        return Scalar(self._frame.size())

    @property
    def shape(self) -> tuple[Scalar]:
        """The lazy number of labels, in a tuple."""
        return (self.size,)

    def __iter__(self) -> Iterator[Any]:
        return (label for partition in self._each_partition() for label in partition)

    def _operate(self, function: str, *operands: object) -> Any:
        return _like_operands(super()._operate(function, *operands), operands)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        result = apply_ufunc(ufunc, method, operands, options)
        if isinstance(result, tuple):
            return tuple(_like_operands(each, operands) for each in result)
        return _like_operands(result, operands)

    def _by_row(self) -> Any:
        return self.to_series() if self._derived_from is None else self._derived_from

    def to_series(self, name: Hashable = None) -> Any:
        """A series whose values are its labels."""
        if self._layout.levels > 1:
            raise NotImplementedError("an index of several levels cannot be used as a column")
        return self._as_series(self._frame.index[0], self.name if name is None else name)

    def to_frame(self, index: bool = True, name: Any = pd.api.extensions.no_default) -> Any:
        """A frame with one column for each level."""
        frame = self._as_frame(self._frame.index, self._guessed_meta.to_frame(name=name).columns)
        return frame if index else frame.reset_index(drop=True)

    def rename(self, name: Any) -> Index:
        """The same labels under another name, or one for each level."""
        renamed = Layout.of(self._guessed_meta.rename(name))
        return wrap(self._frame, self._layout._replace(name=renamed.name, index_names=renamed.index_names))

    def map(self, arg: Any, *args: Any, is_monotonic: bool = False, **options: Any) -> Index:
        """`Series.map` of the labels. With `is_monotonic`, the divisions are mapped too and stay known."""
        mapped, known = _as_index(self._by_row().map(arg, *args, **options)), self._layout.divisions
        if is_monotonic and known:
            mapped.__dict__["_known"] = mapped._divided(
                mapped._frame, pd.Index(known).map(arg).tolist()
            )._state
        return mapped

    def shift(self, periods: int = 1, freq: Any = None) -> Index:
        """Each time moved by `periods` steps of `freq`."""
        meta = self._meta
        # pandas checks the dtype and the frequency.
        meta.shift(periods, freq=freq or self._layout.freq)
        return self._as_frame([], pd.Index([])).shift(periods, freq or self._layout.freq or meta.freq).index

    def shuffle(self, on: Any = None, **options: Any) -> Index:
        """Bring equal labels into one partition, or those with equal values in the series `on`."""
        if on is None:
            return _as_index(self.to_series().shuffle(**{"on_index": True} | options))
        return _as_index(self._by_row().shuffle(on, **options))

    def to_timestamp(self, freq: Any = None, how: str = "start") -> Index:
        """The periods as timestamps."""
        return self._map("to_timestamp", methodcaller("to_timestamp", freq=freq, how=how))

    def memory_usage(self, deep: bool = False) -> Any:
        """The bytes that the partitions take as pandas objects."""
        return self.memory_usage_per_partition(deep=deep).sum()

    def memory_usage_per_partition(self, index: bool = True, deep: bool = False) -> Any:
        """The bytes that each partition takes as a pandas object."""
        refuse(index=(index, True))
        return self._as_frame([], pd.Index([])).memory_usage_per_partition(deep=deep)


class _OfLabels:
    """One of a Series' accessors, whose members give an Index in place of a Series."""

    def __init__(self, accessor: Any) -> None:
        self._accessor = accessor

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(self._accessor, name)
        if inspect.ismethod(member):
            return lambda *args, **kwargs: _as_index_if_series(member(*args, **kwargs))
        return _as_index_if_series(member)

    def __getitem__(self, key: Any) -> Any:
        return _as_index_if_series(self._accessor[key])

    def __dir__(self) -> list[str]:
        return dir(self._accessor)

    # Without this, `__getitem__` would make iteration endless.
    __iter__ = None


def _as_index_if_series(result: Any) -> Any:
    return _as_index(result) if is_series(result) and isinstance(result, Collection) else result


def _accessor(name: str) -> property:
    return property(
        lambda index: _OfLabels(getattr(index._by_row(), name)), doc=f"`Series.{name}` of the labels."
    )


def _through_series(name: str, finish: Callable[[Any], Any] | None) -> Callable[..., Any]:
    def method(self: Index, /, *args: Any, **kwargs: Any) -> Any:
        result = getattr(self._by_row(), name)(*args, **kwargs)
        return finish(result) if finish else result

    return method


def _attribute(name: str) -> property:
    return property(lambda index: getattr(index._by_row(), name), doc=f"`Series.{name}` of the labels.")


def _time_field(name: str) -> property:
    return property(lambda index: _as_index(getattr(index._by_row().dt, name)), doc=f"Each time's {name}.")


for _name in _GIVE_WHAT_A_SERIES_GIVES:
    add_method(Index, _name, f"`Series.{_name}` of the labels.", _through_series(_name, None))
for _name in _GIVE_AN_INDEX:
    add_method(
        Index, _name, f"`Series.{_name}` of the labels, as an Index.", _through_series(_name, _as_index)
    )
for _name in _PROPERTIES:
    setattr(Index, _name, _attribute(_name))
for _name in ("str", "dt", "cat"):
    setattr(Index, _name, _accessor(_name))
for _name in _TIME_FIELDS:
    setattr(Index, _name, _time_field(_name))
