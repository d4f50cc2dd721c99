"""Runs one expression on NumPy's arrays and on lazy ones."""

import numpy as np
import pytest
from array_checks import assert_same, lazy

import shoal
import shoal.array as da

_rng = np.random.default_rng(0)
ARRAYS = {
    "line": _rng.normal(size=23),
    "ints": _rng.integers(0, 9, 23),
    "many": _rng.integers(-23, 23, 70),
    "rising": np.sort(_rng.integers(0, 20, 40)),
    "grid": _rng.normal(size=(6, 7)),
    "small": _rng.integers(-5, 6, (6, 7)).astype("i1"),
    "single": _rng.normal(size=(6, 7)).astype("f4"),
    "waves": _rng.normal(size=(6, 7)) + 1j * _rng.normal(size=(6, 7)),
    "holes": np.where(_rng.random((6, 7)) < 0.3, np.nan, _rng.integers(0, 5, (6, 7))),
    "cube": _rng.integers(0, 50, (4, 5, 6)),
    "words": np.array(["b", "", "ab", "c", "b", "zz", "a"] * 3),
    "dates": _rng.integers(0, 30, 23).astype("M8[D]"),
    "nothing": np.empty((0, 3)),
    "one": np.array(2.5),
    "masked": np.ma.masked_array(_rng.integers(0, 9, (6, 7)) / 2, _rng.random((6, 7)) < 0.3),
}
# With the second, these small arrays take the ways of those that are larger than a block.
SETTINGS = [{}, {"array.chunk-size": 64, "scheduler": "serializing"}]


def cases(text):
    return pytest.mark.parametrize("expression", [line.strip() for line in text.strip().splitlines()])


def evaluate(expression, module, make):
    code = compile(expression, "<case>", "eval")
    arrays = {name: make(ARRAYS[name].copy()) for name in code.co_names if name in ARRAYS}
    return eval(code, {"xp": module, "np": np} | arrays)


def assert_all_same(got, wanted):
    if isinstance(wanted, (tuple, list)):
        for own in zip(got, wanted, strict=True):
            assert_all_same(*own)
    elif isinstance(got, da.Array):
        assert_same(got, wanted)
    else:
        np.testing.assert_array_equal(got, wanted, strict=True)


def check(expression):
    """`xp` is the module. After `==>` may stand what NumPy evaluates in its place."""
    own, _, other = expression.partition(" ==> ")
    wanted = evaluate(other or own, np, lambda x: x)
    for seed, settings in enumerate(SETTINGS):
        rng = np.random.default_rng([seed, len(expression)])
        with shoal.config.set(settings):
            got = evaluate(own, da, lambda x, rng=rng: lazy(x, rng))
            assert isinstance(got, (da.Array, tuple, list))
            assert_all_same(got, wanted)


def check_refused(expression):
    """Building it raises what NumPy raises."""
    with pytest.raises((ValueError, TypeError, IndexError, ZeroDivisionError, OverflowError)) as wanted:
        evaluate(expression, np, lambda x: x)
    with pytest.raises(wanted.type):
        evaluate(expression, da, lambda x: da.from_array(x, 3))
