"""Statistics by period of time: a group-by on each row's bin, and then the bins that have no rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from shoal.dataframe._aggregation import Aggregation
from shoal.dataframe._core import wrap
from shoal.dataframe._elementwise import elementwise
from shoal.dataframe._functions import as_columns
from shoal.dataframe._halo import check_time_index, stacked
from shoal.dataframe._layout import Layout, Pandas
from shoal.dataframe._selectable import Selectable

_DAY = pd.Timedelta(days=1)
_OHLC = {"open": "first", "high": "max", "low": "min", "close": "last"}


@dataclass(frozen=True)
class _Bins:
    rule: Any
    closed: Any
    label: Any

    def sizes(self, times: pd.Index) -> pd.Series:
        """How many of `times` are in each bin, from the first to the last."""
        return pd.Series(0, times).resample(self.rule, closed=self.closed, label=self.label).size()

    def divisions(self, known: tuple[Any, ...] | None) -> tuple[Any, Any] | None:
        """The labels of the bins at both ends, unless where bins start depends on the first row."""
        if not known or not isinstance(known[0], pd.Timestamp) or known[0].tz is not None:
            return None
        if isinstance(self.rule, pd.offsets.Tick):
            is_anchored = not _DAY % pd.Timedelta(self.rule)
        else:
            is_anchored = self.rule.n == 1
        if not is_anchored:
            return None
        first, last = (self.sizes(pd.Index([end])).idxmax() for end in (known[0], known[-1]))
        return first, last

    def labels(self, times: Any) -> Any:
        """The label of the bin that each of the lazy `times` is in."""
        meta = times._meta
        zone, tick = getattr(meta.dtype, "tz", None), pd.Timedelta(1, meta.dt.unit)
        # A day in a time zone is not always 24 hours long.
        fixed = pd.offsets.Tick if zone else (pd.offsets.Tick, pd.offsets.Day)
        if meta.dtype.kind == "M" and isinstance(self.rule, fixed) and not self.rule.nanos % tick.value:
            return self._fixed_labels(times, zone, tick)
        return elementwise("bin_label", times, times.min(), function=self._labels_by_pandas)

    def _fixed_labels(self, times: Any, zone: Any, tick: pd.Timedelta) -> Any:
        step = pd.Timedelta(self.rule.nanos).as_unit(tick.unit)
        starts = times.dt.tz_convert("UTC") if zone else times
        starts = starts - tick if self.closed == "right" else starts
        if zone or _DAY % step:
            # Bins count from the first row's midnight, which only here takes a pass to find.
            offset = elementwise("bin_offset", times.min(), step, function=_past_epoch_bin)
            starts = (starts - offset).dt.floor(step) + offset
        else:
            starts = starts.dt.floor(step)
        return starts + step if self.label == "right" else starts

    def _labels_by_pandas(self, *operands: Any) -> pd.Series:
        times, earliest = as_columns(*operands)
        if not len(present := np.flatnonzero(times.notna())):
            return times
        order = present[times.array[present].argsort(kind="stable")]
        # The earliest time of all decides where bins start.
        sizes = self.sizes(pd.Index(earliest.iloc[:1]).append(pd.Index(times.iloc[order])))
        bins = np.full(len(times), -1)
        bins[order] = np.repeat(np.arange(len(sizes)), sizes)[1:]
        return pd.Series(sizes.index.array.take(bins, allow_fill=True), times.index)


def _past_epoch_bin(*operands: Any) -> pd.Series:
    earliest, step = as_columns(*operands)
    midnight = earliest.dt.normalize()
    return (midnight - pd.Timestamp("1970-01-01", tz=midnight.dt.tz and "UTC").as_unit("s")) % step


@dataclass(frozen=True)
class _EveryBin:
    bins: _Bins
    name: Any
    statistic: Callable[[Any], Pandas]
    meta: Pandas

    def __call__(self, found: Pandas, ends: pd.Series) -> Pandas:
        labels = self.bins.sizes(pd.Index(ends.dropna(), name=self.name)).index
        positions = found.index.get_indexer(labels)
        if (positions < 0).any():
            blank = self.statistic(self.meta.groupby(pd.Categorical([], categories=[0]), observed=False))
            found = stacked([_like_blank(found, blank), blank])
        return found.take(positions).set_axis(labels)


def _like_blank(found: Pandas, blank: Pandas) -> Pandas:
    """Booleans with gaps are floats in pandas' bins, where `concat` would make objects of them."""
    if found.ndim == 1:
        return found.astype(blank.dtype) if found.dtype == bool else found
    found = found.copy(deep=False)
    for at in range(found.shape[1]):
        found.isetitem(at, _like_blank(found.iloc[:, at], blank.iloc[:, at]))
    return found


def _interleaved(fractions: pd.Index, *tables: Pandas) -> Pandas:
    rows = np.arange(len(tables[0]) * len(tables)).reshape(len(tables), -1).T.ravel()
    return pd.concat(tables).take(rows).set_axis(pd.MultiIndex.from_product([tables[0].index, fractions]))


def _with_arguments(function: Callable[..., Any], args: Any, kwargs: Any, values: pd.Series) -> Any:
    return function(values, *args, **kwargs)


def _objects_as_integers(meta: Pandas) -> Pandas:
    """Objects add up to 0 in an empty bin, but to NaN in an empty group."""
    if meta.ndim == 1:
        return meta.astype("int64") if meta.dtype == object else meta
    return meta.astype({label: "int64" for label, dtype in meta.dtypes.items() if dtype == "object"})


def _leaves(how: Any) -> list[Any]:
    """The statistics in an argument of `agg`."""
    if isinstance(how, pd.NamedAgg):
        return [how.aggfunc]
    if isinstance(how, (Mapping, list, tuple)):
        return [
            leaf for each in (how.values() if isinstance(how, Mapping) else how) for leaf in _leaves(each)
        ]
    return [how]


def _plain(name: str, doc: str) -> Callable[..., Any]:
    def method(self: Resampler, numeric_only: bool = False) -> Any:
        return self._reduce(name, numeric_only=numeric_only)

    method.__name__, method.__doc__ = name, doc
    return method


def _spread(name: str, doc: str) -> Callable[..., Any]:
    def method(self: Resampler, ddof: int = 1, numeric_only: bool = False) -> Any:
        return self._reduce(name, ddof=ddof, numeric_only=numeric_only)

    method.__name__, method.__doc__ = name, doc
    return method


@dataclass(frozen=True, eq=False, repr=False)
class Resampler(Selectable):
    """Rows in bins of time. A result is one partition, with every bin from the first to the last."""

    _source: Any
    _bins: _Bins

    @classmethod
    def of(cls, source: Any, rule: Any, closed: Any, label: Any, on: Any) -> Resampler:
        grouper: Any = pd.Grouper(freq=pd.tseries.frequencies.to_offset(rule), closed=closed, label=label)
        if rule is None or grouper.freq.n < 1:
            raise ValueError(f"rule must be a positive length of time, not {rule!r}")
        bins = _Bins(grouper.freq, grouper.closed, grouper.label)
        if on is None:
            check_time_index(source, "resample")
            return cls(source.copy(), bins)
        if source.ndim == 1:
            raise KeyError(f"a Series has no column {on!r}")
        if source[on]._meta.dtype.kind not in "mM":
            raise TypeError(f"resample needs timestamps or durations, but {on!r} holds {source[on].dtype}")
        values = source.drop(columns=[on])
        layout = Layout("frame", values.columns, index_names=(on,))
        return cls(wrap(values._frame.with_index([source[on]._expr]), layout), bins)

    def __getitem__(self, key: Any) -> Resampler:
        return replace(self, _source=self._selected(key))

    def __repr__(self) -> str:
        return f"Shoal Resampler, rule={self._bins.rule.freqstr!r}"

    def _reduce(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        from shoal.dataframe._series import of_scalars

        source, statistic = self._source, methodcaller(name, *args, **kwargs)
        hows = _leaves([name, args, kwargs])
        if any(isinstance(how, Aggregation) for how in hows):
            raise NotImplementedError("an Aggregation has no answer for an empty bin; name a statistic")
        if not source.known_divisions and any(how in ("first", "last") or callable(how) for how in hows):
            # A group-by goes by the order of rows, and pandas' bins by that of times.
            frame = source._frame
            source = source._with_rows(frame.sort([(frame.index[0], False)], False, frame.npartitions, None))
        times = source._as_series(source._frame.index[0], source._layout.index_names[0])
        found = statistic(source.groupby(self._bins.labels(times).rename(None)))
        meta = source._meta if kwargs.get("numeric_only") else _objects_as_integers(source._meta)
        ends = of_scalars([times.min()._expr, times.max()._expr], pd.RangeIndex(2))
        every = found._in_one_partition()._map(
            "every_bin", _EveryBin(self._bins, times.name, statistic, meta), ends
        )
        return every._divided(every._frame, self._bins.divisions(self._source._layout.divisions))

    def count(self) -> Any:
        """Each bin's number of values that are not missing."""
        return self._reduce("count")

    def size(self) -> Any:
        """Each bin's number of rows."""
        return self._reduce("size")

    def nunique(self) -> Any:
        """Each bin's number of distinct values."""
        return self._reduce("nunique")

    def sum(self, numeric_only: bool = False, min_count: int = 0) -> Any:
        """Each bin's sum."""
        return self._reduce("sum", numeric_only=numeric_only, min_count=min_count)

    def prod(self, numeric_only: bool = False, min_count: int = 0) -> Any:
        """Each bin's product."""
        return self._reduce("prod", numeric_only=numeric_only, min_count=min_count)

    mean = _plain("mean", "Each bin's mean.")
    median = _plain("median", "Each bin's exact median.")
    min = _plain("min", "Each bin's least value.")
    max = _plain("max", "Each bin's greatest value.")
    first = _plain("first", "Each bin's first value that is not missing.")
    last = _plain("last", "Each bin's last value that is not missing.")
    var = _spread("var", "Each bin's variance.")
    std = _spread("std", "Each bin's standard deviation.")
    sem = _spread("sem", "The standard error of each bin's mean.")

    def quantile(self, q: Any = 0.5, numeric_only: bool = False) -> Any:
        """Each bin's exact quantile at `q`, or one row for each fraction of a list."""
        if not pd.api.types.is_list_like(q):
            return self._reduce("quantile", q, numeric_only=numeric_only)
        if not len(fractions := pd.Index(list(q), dtype="float64")):
            raise ValueError("q must have at least one fraction")
        first, *others = (self.quantile(fraction, numeric_only) for fraction in fractions)
        return first._map("quantiles", partial(_interleaved, fractions), *others)

    def ohlc(self) -> Any:
        """Each bin's first, greatest, least and last value."""
        prices, source = self.aggregate(list(_OHLC.values())), self._source
        names = pd.Index(list(_OHLC))
        prices.columns = names if source.ndim == 1 else pd.MultiIndex.from_product([source.columns, names])
        return prices

    def aggregate(self, func: Any = None, *args: Any, **named: Any) -> Any:
        """Several statistics in one pass: a name, a function, a list, a dict by column, or keywords."""
        if callable(func) and (args or named):
            func, named = partial(_with_arguments, func, args, named), {}
        elif args:
            raise TypeError("only a function can be given further arguments")
        if isinstance(func, str) and func == "ohlc" and not named:
            return self.ohlc()
        return self._reduce("aggregate", func, **named)

    agg = aggregate
