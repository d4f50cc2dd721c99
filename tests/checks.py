"""Checkers shared by the tests. Expected answers always come from pandas or plain Python."""

import os
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import shoal

HANG_GUARD_SECONDS = 60


def run_python(program, **variables):
    """Run `program` in a fresh interpreter and return what it printed."""
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=HANG_GUARD_SECONDS,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def assert_same(got, want, rtol=0.0):
    """Compare values, types, labels and order. `rtol` is for sums, whose rounding depends on partitions."""
    tolerance = {"check_exact": False, "rtol": rtol, "atol": rtol} if rtol else {"check_exact": True}
    if isinstance(want, pd.DataFrame):
        assert_frame_equal(got, want, **tolerance)
    elif isinstance(want, pd.Series):
        assert_series_equal(got, want, **tolerance)
    elif want is pd.NA or want is pd.NaT:
        assert got is want
    elif isinstance(want, (bool, int, float, np.bool_, np.number)):
        # pandas itself returns Python numbers from some methods and NumPy's from others.
        assert np.asarray(got).dtype.kind == np.asarray(want).dtype.kind, f"{got!r} is not like {want!r}"
        is_float = isinstance(want, (float, np.floating))
        assert got == (pytest.approx(want, rel=rtol, abs=rtol, nan_ok=True) if is_float else want)
    else:
        assert type(got) is type(want)
        assert got == want


def evaluate(query, df):
    """Queries are text, so that one runs on both libraries and names its own test."""
    return eval(query, {"df": df, "np": np, "pd": pd})


def pandas_answer(query, eager):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return evaluate(query, eager)


def check_query(query, lazy, eager, rtol=0.0, **compute_options):
    got = evaluate(query, lazy)
    # `head` and `len` compute by themselves.
    if not isinstance(got, (pd.DataFrame, pd.Series, int)):
        got = got.compute(**compute_options)
    assert_same(got, pandas_answer(query, eager), rtol)


def pandas_csv(*paths, **options):
    """The files as one frame, with types judged from all of a file's rows."""
    return pd.concat([pd.read_csv(path, low_memory=False, **options) for path in paths], ignore_index=True)


def check_csv(path, blocksizes=(None, 23, 150), **options):
    import shoal.dataframe as dd

    want = pd.read_csv(path, low_memory=False, **options)
    for blocksize in blocksizes:
        assert_same(dd.read_csv(path, blocksize=blocksize, **options).compute(), want)


def partitioned(eager, sizes):
    """`eager` as a lazy frame with partitions of exactly these sizes, empty ones included."""
    import shoal.dataframe as dd

    assert sum(sizes) == len(eager)
    ends = np.cumsum(sizes)
    parts = [shoal.delayed(eager.iloc[end - size : end]) for size, end in zip(sizes, ends, strict=True)]
    return dd.from_delayed(parts, meta=eager.iloc[:0])
