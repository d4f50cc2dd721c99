"""The `.dt` accessor."""

from __future__ import annotations

import zoneinfo
from typing import Any

import pandas as pd
from pandas.tseries.frequencies import to_offset

from shoal.dataframe._accessor import (
    Accessor,
    delegated_method,
    delegated_property,
    native_method,
    native_property,
)

_ISO_FIELDS = pd.Index(["year", "week", "day"])


class TimeMethods(Accessor):
    """pandas' properties and methods for timestamps, lengths of time and periods."""

    _name, _kinds = "dt", ("timestamp", "duration")

    year = native_property("year", "The year.")
    quarter = native_property("quarter", "The quarter, from 1 to 4.")
    month = native_property("month", "The month, from 1 to 12.")
    day = native_property("day", "The day of the month.")
    hour = native_property("hour", "The hour.")
    minute = native_property("minute", "The minute.")
    second = native_property("second", "The second.")
    microsecond = native_property("microsecond", "The microseconds past the second.")
    day_of_week = dayofweek = weekday = native_property("dayofweek", "The day of the week; Monday is 0.")
    day_of_year = dayofyear = native_property("dayofyear", "The day of the year, from 1.")
    days = native_property("days", "The whole days, rounded down.")
    seconds = native_property("seconds", "The seconds past the whole days.")
    total_seconds = native_method("total_seconds", "The length in seconds, as a float.")
    normalize = native_method("normalize", "The midnight that starts the day.")

    days_in_month = daysinmonth = delegated_property("days_in_month")
    date = delegated_property("date")
    end_time = delegated_property("end_time")
    is_leap_year = delegated_property("is_leap_year")
    is_month_end = delegated_property("is_month_end")
    is_month_start = delegated_property("is_month_start")
    is_quarter_end = delegated_property("is_quarter_end")
    is_quarter_start = delegated_property("is_quarter_start")
    is_year_end = delegated_property("is_year_end")
    is_year_start = delegated_property("is_year_start")
    microseconds = delegated_property("microseconds")
    nanosecond = delegated_property("nanosecond")
    nanoseconds = delegated_property("nanoseconds")
    qyear = delegated_property("qyear")
    start_time = delegated_property("start_time")
    time = delegated_property("time")
    timetz = delegated_property("timetz")
    week = delegated_property("week")
    weekofyear = delegated_property("weekofyear")
    as_unit = delegated_method("as_unit")
    asfreq = delegated_method("asfreq")
    day_name = delegated_method("day_name")
    month_name = delegated_method("month_name")
    strftime = delegated_method("strftime")
    to_pydatetime = delegated_method("to_pydatetime")
    to_timestamp = delegated_method("to_timestamp")

    @property
    def tz(self) -> Any:
        """The time zone, or None."""
        return self._series._meta.dt.tz

    @property
    def unit(self) -> str:
        """The resolution."""
        return self._series._meta.dt.unit

    @property
    def freq(self) -> Any:
        """The frequency of periods."""
        if not isinstance(dtype := self._series.dtype, pd.PeriodDtype):
            raise NotImplementedError("dt.freq would have to be inferred from all rows; compute them first")
        return dtype.freq

    @property
    def components(self) -> Any:
        """A frame of the days, hours, minutes and so on."""
        return self._expanded(self._series._guessed_meta.dt.components.columns, "components")

    def isocalendar(self) -> Any:
        """A frame of the ISO 8601 year, week and day."""
        fields = [self._native(f"iso_{field}")._expr for field in _ISO_FIELDS]
        return self._series._as_frame(fields, _ISO_FIELDS)

    def to_period(self, freq: Any) -> Any:
        """The period of this frequency that each time is in."""
        if freq is None:
            raise NotImplementedError("the frequency cannot be inferred from lazy rows; pass freq")
        return self._delegated("to_period", freq)

    def _on_wall_clock(self, name: str, argument: Any, ambiguous: Any, nonexistent: Any) -> Any:
        if pd.api.types.is_list_like(ambiguous) or ambiguous == "infer":
            raise NotImplementedError("ambiguous must be 'raise', 'NaT', True or False for lazy rows")
        return self._delegated(name, argument, ambiguous=ambiguous, nonexistent=nonexistent)

    def floor(self, freq: Any, ambiguous: Any = "raise", nonexistent: Any = "raise") -> Any:
        """The times rounded down to a multiple of `freq`."""
        if _both_raise(ambiguous, nonexistent) and self._series._expr.kind != "foreign":
            return self._native("floor", pd.Timedelta(to_offset(freq).nanos))
        return self._on_wall_clock("floor", freq, ambiguous, nonexistent)

    def ceil(self, freq: Any, ambiguous: Any = "raise", nonexistent: Any = "raise") -> Any:
        """The times rounded up to a multiple of `freq`."""
        return self._on_wall_clock("ceil", freq, ambiguous, nonexistent)

    def round(self, freq: Any, ambiguous: Any = "raise", nonexistent: Any = "raise") -> Any:
        """The times rounded to the nearest multiple of `freq`."""
        return self._on_wall_clock("round", freq, ambiguous, nonexistent)

    def tz_convert(self, tz: Any) -> Any:
        """The same instants in another time zone."""
        return (
            self._native("tz_convert", name) if (name := name_of(tz)) else self._delegated("tz_convert", tz)
        )

    def tz_localize(self, tz: Any, ambiguous: Any = "raise", nonexistent: Any = "raise") -> Any:
        """The same wall times in a time zone, or with None in none."""
        if _both_raise(ambiguous, nonexistent) and (name := name_of(tz)):
            return self._native("tz_localize", name)
        return self._on_wall_clock("tz_localize", tz, ambiguous, nonexistent)


def _both_raise(*policies: object) -> bool:
    return all(isinstance(policy, str) and policy == "raise" for policy in policies)


def name_of(zone: object) -> str | None:
    return zone.key if isinstance(zone, zoneinfo.ZoneInfo) else zone if isinstance(zone, str) else None
