"""Statistics of a moving window."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from shoal.dataframe._halo import Halo, as_reach, check_time_index
from shoal.dataframe._layout import Pandas
from shoal.dataframe._native_windows import rolling
from shoal.dataframe._overlap import map_overlap
from shoal.dataframe._rolling_operands import check_on, with_operands
from shoal.dataframe._selectable import Selectable


@dataclass(frozen=True)
class WindowStatistic:
    options: dict[str, Any]
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    selection: Any = None

    def __call__(self, rows: Pandas) -> Pandas:
        window = rows.rolling(**self.options)
        window = window if self.selection is None else window[self.selection]
        return getattr(window, self.name)(*self.args, **self.kwargs)

    @property
    def has_function(self) -> bool:
        return _has_function([self.args, self.kwargs])

    @property
    def other(self) -> Any:
        return self.kwargs.get("other")

    def with_other(self, other: Any) -> WindowStatistic:
        return replace(self, kwargs=self.kwargs | {"other": other})


def _has_function(how: Any) -> bool:
    if isinstance(how, (Mapping, list, tuple)):
        return any(map(_has_function, how.values() if isinstance(how, Mapping) else how))
    return callable(how)


def _method(name: str, doc: str) -> Callable[..., Any]:
    def method(self: Rolling, /, *args: Any, **kwargs: Any) -> Any:
        return self._apply(WindowStatistic(self._options, name, args, kwargs, self._selection))

    method.__name__, method.__doc__ = name, doc
    return method


def _pairwise(name: str, doc: str) -> Callable[..., Any]:
    def method(
        self: Rolling,
        other: Any = None,
        pairwise: bool | None = None,
        ddof: int = 1,
        numeric_only: bool = False,
    ) -> Any:
        return _method(name, doc)(self, other=other, pairwise=pairwise, ddof=ddof, numeric_only=numeric_only)

    method.__name__, method.__doc__ = name, doc
    return method


@dataclass(frozen=True, eq=False)
class Rolling(Selectable):
    """A window at each row. Its methods take the arguments of pandas' own."""

    _source: Any
    _options: dict[str, Any]
    _halo: Halo
    _selection: Any = None
    """Left to pandas where the window needs its column `on` too."""

    @classmethod
    def of(cls, source: Any, window: Any, **options: Any) -> Rolling:
        reach = as_reach("window", window)
        if options["on"] is not None:
            check_on(source, options["on"], reach)
        elif isinstance(reach, pd.Timedelta):
            check_time_index(source, "a window of time")
        options["window"] = window
        # pandas checks the options.
        source._guessed_meta.rolling(**options)
        return cls(source.copy(), options, Halo(reach, reach if options["center"] else 0))

    def __getitem__(self, key: Any) -> Rolling:
        selected, on = self._selected(key), self._options["on"]
        if on is None:
            return replace(self, _source=selected)
        labels = [key] if selected.ndim == 1 else list(selected.columns)
        needed = self._source[list(dict.fromkeys([*labels, on]))]
        return replace(self, _source=needed, _selection=key if selected.ndim == 1 else labels)

    def _apply(self, statistic: WindowStatistic) -> Any:
        source, halo, name = self._source, self._halo, f"rolling-{statistic.name}"
        if self._options["on"] is not None or "other" in statistic.kwargs:
            return with_operands(source, halo, statistic)
        native = rolling(source, self._options, halo.before, statistic.name, statistic.args, statistic.kwargs)
        if native is not None:
            return native
        if not statistic.has_function:
            return halo.map(source, name, statistic)
        return map_overlap(
            statistic, source, halo.before, halo.after, meta=statistic(source._meta), token=name
        )

    def __getattr__(self, name: str) -> Any:
        is_option = not name.startswith("_") and name in self._options
        return self._options[name] if is_option else super().__getattr__(name)

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self._options.items() if value is not None)
        return f"Shoal Rolling, {given}"

    count = _method("count", "Each window's number of values that are not missing.")
    sum = _method("sum", "Each window's sum.")
    mean = _method("mean", "Each window's mean.")
    median = _method("median", "Each window's median.")
    min = _method("min", "Each window's least value.")
    max = _method("max", "Each window's greatest value.")
    std = _method("std", "Each window's standard deviation.")
    var = _method("var", "Each window's variance.")
    skew = _method("skew", "Each window's skewness.")
    kurt = _method("kurt", "Each window's excess kurtosis.")
    quantile = _method("quantile", "Each window's quantile at `q`.")
    cov = _pairwise("cov", "Each window's covariance with `other`, or that of each pair of columns.")
    corr = _pairwise("corr", "Each window's correlation with `other`, or that of each pair of columns.")
    apply = _method("apply", "The number that a function makes of each window.")
    aggregate = agg = _method(
        "aggregate", "Several statistics: a name, a function, a list or a dict by column."
    )
