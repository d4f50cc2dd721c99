"""Statistics of a moving window."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from shoal.dataframe._halo import Halo, as_reach, check_time_index
from shoal.dataframe._layout import Pandas
from shoal.dataframe._overlap import map_overlap
from shoal.dataframe._selectable import Selectable


@dataclass(frozen=True)
class _Statistic:
    options: dict[str, Any]
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __call__(self, rows: Pandas) -> Pandas:
        return getattr(rows.rolling(**self.options), self.name)(*self.args, **self.kwargs)


def _has_function(how: Any) -> bool:
    if isinstance(how, (Mapping, list, tuple)):
        return any(map(_has_function, how.values() if isinstance(how, Mapping) else how))
    return callable(how)


def _method(name: str, doc: str) -> Callable[..., Any]:
    def method(self: Rolling, /, *args: Any, **kwargs: Any) -> Any:
        statistic = _Statistic(self._options, name, args, kwargs)
        if not _has_function([args, kwargs]):
            return self._halo.map(self._source, f"rolling-{name}", statistic)
        meta, halo = statistic(self._source._meta), self._halo
        return map_overlap(
            statistic, self._source, halo.before, halo.after, meta=meta, token=f"rolling-{name}"
        )

    method.__name__, method.__doc__ = name, doc
    return method


@dataclass(frozen=True, eq=False)
class Rolling(Selectable):
    """A window at each row. Its methods take the arguments of pandas' own."""

    _source: Any
    _options: dict[str, Any]
    _halo: Halo

    @classmethod
    def of(cls, source: Any, window: Any, **options: Any) -> Rolling:
        reach = as_reach("window", window)
        if isinstance(reach, pd.Timedelta):
            check_time_index(source, "a window of time")
        options["window"] = window
        # pandas checks the options.
        source._guessed_meta.rolling(**options)
        return cls(source.copy(), options, Halo(reach, reach if options["center"] else 0))

    def __getitem__(self, key: Any) -> Rolling:
        return replace(self, _source=self._selected(key))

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
    apply = _method("apply", "The number that a function makes of each window.")
    aggregate = agg = _method(
        "aggregate", "Several statistics: a name, a function, a list or a dict by column."
    )
