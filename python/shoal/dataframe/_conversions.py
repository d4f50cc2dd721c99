"""pandas' functions that convert a column. They hand anything that is not lazy to pandas."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from shoal._engine import Expr
from shoal.base import Lazy
from shoal.dataframe._convert import literal
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._elementwise import elementwise, mapped
from shoal.dataframe._functions import as_columns, parse_times
from shoal.dataframe._meta import make_meta

# pandas looks past these for the value to take the format from.
_SHOW_NO_FORMAT = ["", "NaT", "nat", "NAT", "nan", "NaN", "NAN", "now", "today"]


def isna(arg: Any) -> Any:
    """Whether each value is missing."""
    return elementwise("isna", arg) if isinstance(arg, Lazy) else pd.isna(arg)


def to_numeric(arg: Any, errors: str = "raise", downcast: str | None = None, meta: Any = None) -> Any:
    """Convert to integers if every value is one, and otherwise to floats, or to the dtype of `meta`."""
    if not isinstance(arg, Lazy):
        refuse(meta=(meta, None))
        return pd.to_numeric(arg, errors=errors, downcast=downcast)
    refuse(downcast=(downcast, None))
    _check_errors(errors)

    def convert(series: Any) -> Any:
        numbers = mapped(series, "to_numeric", literal(errors))
        return numbers if meta is None else numbers.astype(make_meta(meta).dtype)

    return _on_values("to_numeric", arg, convert)


def to_timedelta(arg: Any, unit: str | None = None, errors: str = "raise") -> Any:
    """Convert text, or numbers of `unit`, to lengths of time."""
    if not isinstance(arg, Lazy):
        return pd.to_timedelta(arg, unit=unit, errors=errors)
    _check_errors(errors)
    parse = functools.partial(parse_times, pd.to_timedelta, unit=unit, errors=errors)
    return _on_values("to_timedelta", arg, lambda series: mapped(series, "to_timedelta", function=parse))


def to_datetime(
    arg: Any,
    errors: str = "raise",
    dayfirst: bool = False,
    yearfirst: bool = False,
    utc: bool = False,
    format: str | None = None,
    exact: bool = True,
    unit: str | None = None,
    origin: Any = "unix",
    cache: bool = True,
    meta: Any = None,
) -> Any:
    """Convert to timestamps. Without `format`, the first value is read now, and gives the format for all."""
    options: dict[str, Any] = {"errors": errors, "dayfirst": dayfirst, "yearfirst": yearfirst, "utc": utc}
    options |= {"format": format, "unit": unit, "origin": origin, "cache": cache} | (
        {} if exact else {"exact": False}
    )
    if meta is not None:
        return to_datetime(arg, **options).astype(make_meta(meta).dtype)
    if not isinstance(arg, Lazy):
        return pd.to_datetime(arg, **options)
    _check_errors(errors)
    if isinstance(arg, Collection) and arg._layout.form == "frame":
        assemble = functools.partial(_assembled, arg._layout.columns.tolist(), options)
        return arg._as_series(Expr.call("to_datetime", arg._frame.columns, assemble), None)
    return _on_values("to_datetime", arg, lambda series: _timestamps(series, options))


def _check_errors(errors: str) -> None:
    if errors not in ("raise", "coerce"):
        raise ValueError(f"errors must be 'raise' or 'coerce', not {errors!r}")


def _on_values(name: str, arg: Any, convert: Callable[[Any], Any]) -> Any:
    """Convert a Series, or the labels of an Index."""
    form = arg._layout.form if isinstance(arg, Collection) else None
    if form == "series":
        return convert(arg)
    if form != "index":
        raise TypeError(f"{name} takes a Series or an Index, not a lazy {type(arg).__name__}")
    labels = convert(arg.to_series())._frame
    layout = arg._layout._replace(divisions=None, freq=None, known_index=None)
    return wrap(labels.with_index(labels.columns).select([], []), layout)


def _timestamps(series: Any, options: dict[str, Any]) -> Any:
    pattern, example = options["format"], None
    is_epoch = options["unit"] is not None or options["origin"] != "unix"
    if series._expr.is_date and not is_epoch:
        times = series.astype("M8[s]")
        return times.dt.tz_localize("UTC") if options["utc"] else times
    if not is_epoch and (pattern is None or (_may_have_zone(pattern) and not options["utc"])):
        example = _first_value(series)
    if pattern is None and isinstance(example, str):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            pattern = guess_datetime_format(example, dayfirst=options["dayfirst"])
    if pattern is None and example is not None:
        # Otherwise each batch would take a format from its own first value.
        pattern = "mixed"

    if pattern and not (is_epoch or _may_have_zone(pattern) or "exact" in options):
        if not options["utc"]:
            return mapped(series, "to_datetime", literal(pattern), literal(options["errors"]))
        if series._expr.kind == "text":
            return _timestamps(series, options | {"format": pattern, "utc": False}).dt.tz_localize("UTC")
    options = options | {"format": pattern}
    first = pd.NaT if example is None else pd.to_datetime(example, **options | {"errors": "coerce"})
    return mapped(series, "to_datetime", function=functools.partial(_parsed, options, first))


def _may_have_zone(pattern: str) -> bool:
    return pattern in ("mixed", "ISO8601") or "%z" in pattern.lower()


def _first_value(series: Any) -> Any:
    """The value that pandas would take the format from, if the column may hold text."""
    if series._expr.kind in ("integer", "float", "bool"):
        series._settle()
    if series._expr.kind not in ("text", "category", "foreign"):
        return None
    first = series[series.notna() & ~series.isin(_SHOW_NO_FORMAT)].head(1)
    return first.iloc[0] if len(first) else None


def _parsed(options: dict[str, Any], first: Any, column: pd.Series) -> pd.Series:
    """A batch's timestamps, which must be in the zone of the column's first."""
    times = parse_times(pd.to_datetime, column, **options)
    if first is pd.NaT or times.dt.tz == first.tz:
        return times
    if times.isna().all():
        return times.dt.tz_localize(None).dt.tz_localize(first.tz)
    raise ValueError(f"mixed time zones, {first.tz} and {times.dt.tz}; pass utc=True to convert them")


def _assembled(labels: list[Any], options: dict[str, Any], *columns: Any) -> pd.Series:
    parts = pd.concat(as_columns(*columns), axis=1, keys=labels)
    times = pd.to_datetime(parts, **options)
    return times.dt.as_unit("us") if times.dt.unit == "s" else times
