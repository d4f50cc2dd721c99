"""A frame of edge cases in every dtype, and a check of an expression over several partitionings."""

import datetime
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, partitioned
from shoal.dataframe import _conversions

NAN, INF = np.nan, np.inf
_LONG = "a-text, too long to be stored inline"
_WORDS = [
    "a-b",
    None,
    " Straße ",
    "",
    "İx-é-日本",
    "\u2003pad\x1c\n",
    "-12",
    "²٣",
    "ΟΔΟΣ",
    "a.b\nA",
    _LONG,
    "007",
]
_WALL = [
    *("2021-03-14 01:59:59.999999", None, "1969-12-31 23:59:58.5", "1900-03-01", "2020-02-29 12:00"),
    *("2021-01-03 23:00", "2018-12-31", "2021-11-07 02:00", "1970-01-01", "2020-12-31 23:59:59"),
    *("2100-07-04 06:30", "2021-03-14 03:00"),
]
_INSTANTS = [
    *("2021-03-14 06:59:59", None, "2021-03-14 07:00", "2021-11-07 05:30", "2021-11-07 06:30"),
    *("2021-11-07 07:00", "1969-12-31 23:59:58.5", "1950-06-01", "2021-01-01 02:00", "2020-03-01"),
    *("2050-07-01 03:30", "2021-03-15 03:59"),
]
_FLOATS = [0.5, NAN, 1.5, 2.5, -0.0, -2.675, INF, -INF, 1e20, 1e-7, 3.0, 1234.5678]
_WALLS = pd.Series(pd.to_datetime(_WALL, format="ISO8601"))

EAGER = pd.DataFrame(
    {
        "i": [3, 0, -7, 300, 15, 25, -15, 1, 2, 2**40, -1, 3],
        "u": np.array([0, 255, 1, 2, 3, 128, 5, 15, 25, 7, 9, 3], dtype="uint8"),
        "big": [2**53 + 1, 2**53, -(2**63), 2**63 - 1, *range(8)],
        "f": _FLOATS,
        "f32": np.array(_FLOATS, dtype="float32"),
        "g": [1.9, -1.9, 0.0, 2.0, 100.5, -0.5, 3.0, 7.25, 1.0, 15.0, 0.1, 42.0],
        "b": [True, False, False] * 4,
        "I": pd.array([3, None, -7, 300, 15, None, 0, 1, 2, 25, -1, 3], dtype="Int64"),
        "F": pd.array([0.5, None, 1.5, 2.5, -1, 0, None, 3, 9.75, 4, 1, 2], dtype="Float64"),
        "B": pd.array([True, None, False, True] * 3, dtype="boolean"),
        "s": _WORDS,
        "S": pd.array(_WORDS, dtype="string"),
        "o": pd.Series(_WORDS, dtype=object),
        "mixed": pd.Series(["a-b", 1, None, 2.5, "x", "7", True, NAN, "a", "", "b", "c"], dtype=object),
        "c": pd.Categorical(["lo", None, "hi", "a-b"] * 3, categories=["lo", "unused", "hi", "a-b"]),
        "t": _WALLS,
        "ns": _WALLS.dt.as_unit("ns") + pd.Timedelta(1, "ns"),
        "sec": _WALLS.dt.as_unit("s"),
        "z": pd.to_datetime(_INSTANTS, format="ISO8601", utc=True).tz_convert("America/New_York"),
        "d": _WALLS - pd.Timestamp("1970-01-01"),
    }
).set_axis(pd.Index([5, 3, 3, 8, 0, 1, 2, 9, 7, 6, 4, 11], name="key"))


def cuts(eager):
    """The frame whole, and cut so that a partition is empty and the second row is alone."""
    sizes = [0, 1, 1, len(eager) - 2]
    return [dd.from_pandas(eager, npartitions=1, sort=False), partitioned(eager, sizes)]


LAZY = cuts(EAGER)


def run(text, df):
    lib = pd if isinstance(df, (pd.DataFrame, pd.Series)) else _conversions
    names = {"df": df, "lib": lib, "np": np, "pd": pd, "re": re, "datetime": datetime, "nan": NAN}
    with warnings.catch_warnings(action="ignore"):
        result = eval(text, names)
        return result.compute() if hasattr(type(result), "compute") else result


def check(text, eager=EAGER, expected=None, rtol=0.0):
    """The expression gives pandas' answer to it, or to `expected`."""
    want = run(expected or text, eager)
    for lazy in LAZY if eager is EAGER else cuts(eager):
        got = run(text, lazy)
        if isinstance(want, pd.Index):
            pd.testing.assert_index_equal(got, want)
        else:
            assert_same(got, want, rtol)


def check_fails(text, eager=EAGER):
    """The expression raises the kind of error that it does in pandas."""
    kinds = (AttributeError, KeyError, NameError, SyntaxError, TypeError, ValueError)
    with pytest.raises(kinds) as raised:
        run(text, eager)
    for lazy in LAZY if eager is EAGER else cuts(eager):
        with pytest.raises(next(kind for kind in kinds if isinstance(raised.value, kind))):
            run(text, lazy)


def each(columns, *templates):
    """Each template with each of the columns in place of `$`."""
    return [template.replace("$", f"df.{column}") for column in columns.split() for template in templates]
