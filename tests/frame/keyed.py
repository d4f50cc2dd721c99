"""Frames with missing and skewed keys, and a check of an expression on them over several partitionings."""

import warnings

import numpy as np
import pandas as pd

import shoal.dataframe as dd
from checks import assert_same, partitioned

_RNG = np.random.default_rng(4)


def _frame(rows, keys, **columns):
    skewed = np.where(_RNG.random(rows) < 0.4, keys[0], _RNG.choice(keys, rows))
    key = pd.Series(skewed)
    gaps = _RNG.random(rows) < 0.15
    text = ("k" + key.astype(str)).mask(gaps)
    return pd.DataFrame(
        {
            "k": key,
            "f": (key / 1).mask(gaps),
            "s": text,
            "c": pd.Categorical(text, [f"k{number}" for number in range(9, -1, -1)]),
            "t": (pd.Timestamp("2024-01-01") + pd.to_timedelta(key, "D")).mask(gaps),
            **columns,
        }
    )


LEFT = _frame(
    30,
    [3, 0, 1, 2, 4, 5],
    n=_RNG.permutation(30),
    x=np.where(np.arange(30) % 7 == 3, np.nan, _RNG.integers(0, 9, 30) / 2),
    b=_RNG.random(30) < 0.5,
).set_axis(pd.Index(_RNG.integers(0, 20, 30), name="row"))
RIGHT = _frame(12, [3, 2, 4, 6, 7], m=np.arange(12), x=np.arange(12) / 4)

_CUTS = [
    (dd.from_pandas(LEFT, 1, sort=False), dd.from_pandas(RIGHT, 2), "threads"),
    (partitioned(LEFT, [0, 1, 14, 0, 15, 0]), partitioned(RIGHT, [5, 0, 7]), "serializing"),
    (dd.from_pandas(LEFT, 3, sort=False), dd.from_pandas(RIGHT, 1), "threads"),
]
LAZY_LEFT, LAZY_RIGHT, _ = _CUTS[1]


def _run(text, df, other, lib):
    with warnings.catch_warnings(action="ignore"):
        return eval(text, {"df": df, "other": other, "lib": lib, "pd": pd, "np": np, "RIGHT": RIGHT})


def in_any_order(result):
    """The rows in an order that depends on their values alone. Row numbers are dropped."""
    is_numbered = result.index.equals(pd.RangeIndex(len(result))) and result.index.name is None
    result = result.reset_index(drop=is_numbered, allow_duplicates=True)
    texts = [str(row) for row in result.itertuples(index=False, name=None)]
    return result.take(np.argsort(texts)).reset_index(drop=True)


def check(text, expected=None, view=lambda result: result, rtol=0.0):
    """The expression gives pandas' answer to it, or to `expected`."""
    want = view(_run(expected or text, LEFT, RIGHT, pd))
    for left, right, scheduler in _CUTS:
        assert_same(view(_run(text, left, right, dd).compute(scheduler=scheduler)), want, rtol)


def written(text):
    """The expression, not computed."""
    return _run(text, LAZY_LEFT, LAZY_RIGHT, dd)
