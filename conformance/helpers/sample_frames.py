"""Frames to try things on, and pandas' own checks."""

import contextlib
import string

import numpy as np
import pandas as pd
import pandas.testing as tm
from pandas.errors import IndexingError  # noqa: F401

# pandas 3 gives none of the warnings that these would silence.
check_observed_deprecation = check_groupby_axis_deprecation = contextlib.nullcontext
assert_categorical_equal = tm.assert_extension_array_equal


def assert_numpy_array_equal(left, right):
    missing = pd.isna(left)
    np.testing.assert_array_equal(missing, pd.isna(right))
    assert left[~missing].tolist() == right[~missing].tolist()


def makeDateIndex(k=30, freq="B"):
    return pd.date_range(start="2000-01-01", freq=freq, periods=k)


def makeTimedeltaIndex(k=30, freq="D"):
    return pd.timedelta_range(start="1D", freq=freq, periods=k)


def makeDataFrame():
    values = np.random.default_rng(0).normal(size=(30, 4))
    return pd.DataFrame(values, list(string.ascii_letters[:30]), ["A", "B", "C", "D"])


def makeTimeDataFrame():
    return makeDataFrame().set_axis(makeDateIndex())


def makeTimeSeries():
    return makeTimeDataFrame().A


def makeMissingDataFrame():
    return makeDataFrame().mask(lambda values: values > 1)


def makeMixedDataFrame():
    numbers = pd.Series(range(5), dtype=float)
    days = pd.date_range("2009-01-01", "2009-01-05")
    return pd.DataFrame({"A": numbers, "B": numbers % 2, "C": "foo" + numbers.index.astype(str), "D": days})
