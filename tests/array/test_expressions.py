"""Random expressions against NumPy, over random chunks, dtypes and strides."""

import math
import operator

import numpy as np
import pytest
from array_checks import assert_same, lazy

import shoal
import shoal.array as da

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::numpy.exceptions.ComplexWarning")

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "f8", "f8", "c16", ">i4"]
BINARY = [
    *(
        operator.add,
        operator.sub,
        operator.mul,
        operator.truediv,
        operator.floordiv,
        operator.mod,
        operator.and_,
    ),
    *(
        operator.xor,
        operator.lt,
        operator.ge,
        operator.eq,
        operator.ne,
        np.maximum,
        np.minimum,
        np.logical_or,
    ),
]
UNARY = [
    operator.neg,
    abs,
    operator.invert,
    np.isnan,
    np.isfinite,
    np.floor,
    np.rint,
    np.square,
    np.logical_not,
    lambda x: x**2,
]
EXACT = ["min", "max", "any", "all", "argmin", "argmax", "nanmin", "nanmax", "nanargmax"]
ROUNDED = ["sum", "prod", "mean", "var", "std", "nansum", "nanprod", "nanmean", "nanvar", "nanstd"]


def values(rng, shape, dtype=None):
    dtype = np.dtype(dtype or rng.choice(DTYPES))
    wide = (rng.integers(-9, 10, [2 * length for length in shape]) / (4 if dtype.kind in "fc" else 1)).astype(
        dtype
    )
    wide = np.asarray(wide)
    if dtype.kind == "f" and rng.random() < 0.5:
        wide[rng.random(wide.shape) < 0.1] = rng.choice([np.nan, np.inf, -0.0])
    return wide[(*(slice(None, None, rng.choice([2, -2])) for _ in shape), ...)]


def shape_of(rng, least=0):
    return tuple(rng.choice([least, 1, 2, 3, 4, 5, 6, 7], rng.integers(0, 4), p=[0.02] + [0.14] * 7).tolist())


def index(rng, shape):
    def part(length):
        if length and rng.random() < 0.25:
            return int(rng.integers(-length, length))
        ends = [None if rng.random() < 0.6 else int(rng.integers(-8, 8)) for _ in range(2)]
        return slice(*ends, int(rng.choice([1, 1, 2, 3, -1, -2])))

    parts = list(map(part, shape))
    parts.insert(rng.integers(len(parts) + 1), rng.choice([None, ...]))
    return tuple(parts)


def other_shape(rng, size):
    lengths = []
    while size > 1:
        lengths.append(int(rng.choice([n for n in range(1, size + 1) if size % n == 0])))
        size //= lengths[-1]
    return [*lengths, size]


def step(rng, x):
    """A function that takes the module to make further operands with, and an array."""
    kind, axis = rng.integers(11), int(rng.integers(max(1, x.ndim)))
    other = values(
        rng, [length if rng.random() < 0.7 else 1 for length in x.shape][rng.integers(x.ndim + 1) :]
    )
    binary, unary, scalar = (
        rng.choice(BINARY),
        rng.choice(UNARY),
        [3, -2, 0, 2.5, True, 300, np.float32(2), np.int8(-3)][rng.integers(8)],
    )
    key, order, shape, dtype = (
        index(rng, x.shape),
        rng.permutation(x.ndim),
        other_shape(rng, x.size),
        rng.choice(DTYPES),
    )
    reduce = getattr(np, rng.choice(EXACT))
    return [
        lambda make, x: binary(x, make(other)),
        lambda make, x: binary(scalar, x) if axis else binary(x, scalar),
        lambda make, x: unary(x),
        lambda make, x: x[key],
        lambda make, x: x.transpose(order),
        lambda make, x: x.reshape(shape),
        lambda make, x: np.concatenate([x, x[::-1] * 2, x], axis),
        lambda make, x: np.stack([x, x], axis),
        lambda make, x: np.where(make(other), x, make(other)),
        lambda make, x: np.where((x >= 0) & (x < 100), x, 1).astype(dtype),
        lambda make, x: reduce(x, axis=axis if x.ndim else None, keepdims=bool(axis % 2)),
    ][kind]


@pytest.mark.parametrize("seed", range(400))
def test_a_random_expression(seed):
    rng = np.random.default_rng(seed)
    wanted = values(rng, shape_of(rng))
    got = lazy(wanted, rng)
    for _ in range(6):
        function = step(rng, wanted)
        try:
            wanted = np.asarray(function(np.asarray, wanted))
        except (TypeError, ValueError, IndexError, OverflowError):
            continue
        got = function(lambda other: lazy(other, rng), got)
        got = got.persist() if rng.random() < 0.1 else got
    with shoal.config.set(scheduler="serializing" if seed % 4 == 0 else "threads"):
        assert_same(got, wanted)


@pytest.mark.parametrize("name", EXACT + ROUNDED)
@pytest.mark.parametrize("seed", range(12))
def test_a_reduction(name, seed):
    rng = np.random.default_rng([seed, len(name)])
    x = values(rng, shape_of(rng, least=1) if seed % 4 else (70, 45, 90), "f8" if seed % 3 == 0 else None)
    axes = [None, *range(x.ndim), *([(0, -1)] if x.ndim > 1 and "arg" not in name else [])]
    for axis in axes:
        if name == "nanargmax" and np.isnan(x).all(axis).any():
            with pytest.raises(ValueError, match="All-NaN"):
                da.nanargmax(lazy(x, rng), axis).compute()
        elif "prod" not in name or x.size < 1000:
            assert_same(
                getattr(da, name)(lazy(x, rng), axis=axis), getattr(np, name)(x, axis=axis), rtol=1e-4
            )


def test_large_views_across_blocks():
    rng = np.random.default_rng(0)
    x = rng.random((700, 900))
    blocks = da.from_array(x, (100, 900)).map_blocks(np.sqrt, dtype=float)
    assert_same(blocks.rechunk((700, 50)).map_blocks(np.flipud, dtype=float), np.sqrt(x)[::-1])
    assert_same(
        (blocks[::-3, 5::2].T + 1).reshape(-1, 2, limit=8000), (np.sqrt(x)[::-3, 5::2].T + 1).reshape(-1, 2)
    )


def test_a_long_loop_stays_linear():
    x = da.from_array(wanted := np.arange(6.0), 2)
    for _ in range(3000):
        x, wanted = x * 0.5 + x.mean(), wanted * 0.5 + wanted.mean()
        x, wanted = x / x.max(), wanted / wanted.max()
    assert_same(x, wanted)


def test_sums_do_not_drift_and_variances_do_not_cancel():
    assert da.full(10**7, 0.1).sum().compute() == pytest.approx(10**6, rel=1e-13)
    assert (da.from_array(np.arange(1000.0)) + 1e12).var().compute() == pytest.approx(
        np.arange(1000).var(), rel=1e-6
    )


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="there is no wider float to measure against")
@pytest.mark.parametrize(("name", "most"), [("exp", 1), ("log", 1), ("sin", 2), ("cos", 2), ("tan", 4)])
def test_the_error_in_ulps(name, most):
    rng = np.random.default_rng(0)
    x = np.concatenate([
        rng.uniform(-2, 2, 200_000), rng.uniform(-745, 709, 200_000),
        10.0 ** rng.uniform(-320, 300, 200_000),
        np.arange(100_000) * (math.pi / 2),
        [0.0, -0.0, np.inf, -np.inf, np.nan, 709.78, 709.79, -746, 5e-324],
    ])  # fmt: skip
    exact, got = getattr(np, name)(x.astype(np.longdouble)), getattr(np, name)(da.from_array(x)).compute()
    rounded = exact.astype(float)
    is_finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~is_finite], rounded[~is_finite])
    assert (np.signbit(got) == np.signbit(rounded))[is_finite].all()
    assert (abs(got - exact)[is_finite] / np.spacing(abs(rounded[is_finite]))).max() <= most
