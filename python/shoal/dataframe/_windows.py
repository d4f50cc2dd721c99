"""Methods whose answer for a row depends on the rows before or after it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import pandas as pd
from pandas.api.extensions import no_default

from shoal.dataframe._core import refuse
from shoal.dataframe._cumulative import cumulative
from shoal.dataframe._halo import Halo, kept, stacked
from shoal.dataframe._layout import Pandas
from shoal.dataframe._native_windows import lagged, running
from shoal.dataframe._overlap import map_overlap
from shoal.dataframe._resample import Resampler
from shoal.dataframe._rolling import Rolling


def _is_across(source: Any, axis: Any) -> bool:
    """Whether `axis` runs along each row, so that no partition needs another."""
    if axis in (0, "index", None):
        return False
    if source.ndim == 1 or axis not in (1, "columns"):
        raise ValueError(f"a {type(source).__name__} has no axis {axis!r}")
    return True


def _across(source: Any, name: str, **options: Any) -> Any:
    return source._map(name, methodcaller(name, axis=1, **options), keeps_divisions=True)


def _check_periods(periods: Any) -> None:
    if not pd.api.types.is_integer(periods):
        raise TypeError(f"periods must be an integer, not {periods!r}")


def _lagged(source: Any, name: str, periods: int, axis: Any, **options: Any) -> Any:
    _check_periods(periods)
    if _is_across(source, axis):
        return _across(source, name, periods=periods, **options)
    if not options and (native := lagged(source, name, int(periods))) is not None:
        return native
    halo = Halo(max(int(periods), 0), max(-int(periods), 0))
    return halo.map(source, name, methodcaller(name, periods, **options))


def _with_index_shifted(source: Any, periods: int, freq: Any) -> Any:
    _check_periods(periods)
    if isinstance(freq, str) and freq == "infer":
        raise NotImplementedError("the frequency cannot be inferred from lazy rows; pass freq")
    shifted = source._map("shift", methodcaller("shift", periods, freq=freq))
    if not source.known_divisions:
        return shifted
    divisions, offset = pd.Index(source.divisions), pd.tseries.frequencies.to_offset
    if not isinstance(divisions, pd.PeriodIndex):
        # A step of the calendar can bring labels together, or change their order.
        is_zoned = getattr(divisions, "tz", None) is not None
        if not isinstance(offset(freq), pd.offsets.Tick if is_zoned else (pd.offsets.Tick, pd.offsets.Day)):
            return shifted
    return shifted._divided(shifted._frame, pd.Series(0, divisions).shift(periods, freq=freq).index)


def _last_filled(name: str, rows: Pandas) -> Pandas:
    """The one row that filling ends on."""
    end = slice(-1, None) if name == "ffill" else slice(1)
    return (getattr(rows, name)() if rows.iloc[end].isna().any(axis=None) else rows).iloc[end]


def _filled_from(name: str, part: Pandas, seed: Pandas) -> Pandas:
    if name == "ffill":
        filled = stacked([seed, part]).ffill().iloc[len(seed) :]
    else:
        filled = stacked([part, seed]).bfill().iloc[: len(part)]
    return filled.set_axis(part.index)


def _filled(source: Any, name: str, axis: Any, limit: Any) -> Any:
    if limit is not None and not (pd.api.types.is_integer(limit) and limit > 0):
        raise ValueError(f"limit must be None or a positive integer, not {limit!r}")
    if _is_across(source, axis):
        return _across(source, name, limit=limit)
    if limit is not None:
        halo = Halo(before=int(limit)) if name == "ffill" else Halo(after=int(limit))
        return halo.map(source, name, methodcaller(name, limit=limit))
    if name == "ffill" and (native := running(source, name)) is not None:
        return native
    seeds = kept(source, f"{name}-seed", partial(_last_filled, name), backwards=name == "bfill")
    return source._map(name, partial(_filled_from, name), seeds, keeps_divisions=True)


def _cumulative(name: str, doc: str) -> Callable[..., Any]:
    def method(
        self: Any,
        axis: Any = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        dtype: Any = None,
        out: Any = None,
    ) -> Any:
        # NumPy's functions of the same names pass these two.
        refuse(dtype=(dtype, None), out=(out is not None, False))
        if numeric_only and self.ndim == 2:
            self._settle()
            self = self._numeric()
        elif numeric_only and not pd.api.types.is_numeric_dtype(self.dtype):
            raise TypeError(f"numeric_only=True needs numbers, but this Series holds {self.dtype}")
        if _is_across(self, axis):
            return _across(self, name, skipna=skipna)
        native = running(self, name) if skipna else None
        return cumulative(self, name, skipna) if native is None else native

    method.__name__, method.__doc__ = name, doc
    return method


class Windows:
    """A window may span any number of partitions, empty ones included."""

    def shift(self, periods: int = 1, freq: Any = None, axis: Any = 0, fill_value: Any = no_default) -> Any:
        """The values moved down by `periods` rows, or with `freq` the index moved by as many steps."""
        if freq is None:
            options = {} if fill_value is no_default else {"fill_value": fill_value}
            return _lagged(self, "shift", periods, axis, **options)
        if fill_value is not no_default:
            raise ValueError("freq moves the index and leaves no gaps, so it takes no fill_value")
        if _is_across(self, axis):
            return _across(self, "shift", periods=periods, freq=freq)
        return _with_index_shifted(self, periods, freq)

    def diff(self, periods: int = 1, axis: Any = 0) -> Any:
        """Each value less the one `periods` rows before it."""
        return _lagged(self, "diff", periods, axis)

    def ffill(self, axis: Any = 0, limit: int | None = None) -> Any:
        """Fill each gap, or its first `limit` values, with the value before it."""
        return _filled(self, "ffill", axis, limit)

    def bfill(self, axis: Any = 0, limit: int | None = None) -> Any:
        """Fill each gap, or its last `limit` values, with the value after it."""
        return _filled(self, "bfill", axis, limit)

    cumsum = _cumulative("cumsum", "The running sum.")
    cumprod = _cumulative("cumprod", "The running product.")
    cummin = _cumulative("cummin", "The least value so far.")
    cummax = _cumulative("cummax", "The greatest value so far.")

    def map_overlap(
        self, func: Callable[..., Any], before: Any, after: Any, *args: Any, **kwargs: Any
    ) -> Any:
        """Call `func` with each partition and the rows around it. See `dd.map_overlap`."""
        return map_overlap(func, self, before, after, *args, **kwargs)

    def rolling(
        self,
        window: Any,
        min_periods: int | None = None,
        center: bool = False,
        win_type: str | None = None,
        on: Any = None,
        closed: str | None = None,
        step: int | None = None,
        method: str = "single",
    ) -> Rolling:
        """A moving window of so many rows, or of a length of time along a sorted index or the column `on`."""
        refuse(step=(step, None), method=(method, "single"))
        return Rolling.of(
            self, window, min_periods=min_periods, center=center, win_type=win_type, on=on, closed=closed
        )

    def resample(
        self,
        rule: Any,
        closed: str | None = None,
        label: str | None = None,
        *,
        on: Any = None,
        level: Any = None,
        origin: Any = "start_day",
        offset: Any = None,
    ) -> Resampler:
        """Put the rows in bins of time, by the index or by the column `on`."""
        refuse(level=(level, None), origin=(origin, "start_day"), offset=(offset, None))
        return Resampler.of(self, rule, closed, label, on)
