"""Scans, statistics, sets, histograms and borders."""

import numpy as np
import pandas as pd
import pytest
from array_checks import assert_same, lazy
from routine_checks import ARRAYS, SETTINGS, cases, check, check_refused

import shoal
import shoal.array as da

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

METHODS = [
    "linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf", "hazen",
    "weibull", "closest_observation", "interpolated_inverted_cdf", "median_unbiased", "normal_unbiased",
]  # fmt: skip


@cases("""
    xp.cumsum(cube, 1), xp.cumsum(small), xp.cumprod(grid, 0), xp.cumsum(small, 1, "i1")
    xp.cumsum(grid > 0, -1)
    xp.nancumsum(holes, 1), xp.nancumprod(holes, 0), xp.cumsum(nothing, 0), xp.cumsum(one), masked.cumsum(1)
    xp.cumsum(dates - dates[0]), xp.cumsum(ints.astype(object)), xp.cumsum(waves, 0)
    xp.cumsum(cube, 2, method="blelloch") ==> cube.cumsum(2)
    xp.cumprod(line, method="blelloch") ==> line.cumprod()
    xp.cumreduction(np.maximum.accumulate, np.maximum, 0, cube, 1) ==> np.maximum.accumulate(cube, 1)
    xp.cumreduction(np.cumsum, np.add, 0, cube, method="blelloch", preop=np.sum) ==> cube.cumsum()
    xp.diff(cube), xp.diff(small, 3, 0), xp.diff(grid > 0), xp.diff(grid, prepend=0, append=small)
    xp.diff(dates), xp.diff(line, 30)
    xp.ediff1d(grid), xp.ediff1d(ints, [1, 2], 0)
    xp.gradient(grid), xp.gradient(cube, 2, axis=1, edge_order=2), xp.gradient(single, 0.5, np.arange(7) ** 2)
    xp.apply_along_axis(np.sort, 1, cube), xp.apply_along_axis(np.outer, 0, grid, [1, 2])
    xp.apply_along_axis(np.ptp, 0, line)
    xp.apply_over_axes(np.sum, cube, [0, -1])
""")
def test_along_an_axis(expression):
    check(expression)


@cases("""
    xp.count_nonzero(small), xp.count_nonzero(holes, 1), xp.ptp(cube, (0, 2))
    xp.average(grid, 0, returned=True)
    xp.average(cube, 1, ints[:5] + 1, True), xp.average(single, weights=abs(small))
    xp.average(cube, (2, 0), grid[:, :4], keepdims=True)
    xp.moment(grid, 3, 1) ==> ((grid.T - grid.mean(1)) ** 3).mean(0)
    xp.moment(cube, 2, ddof=1) ==> cube.var(ddof=1)
    xp.cov(grid), xp.cov(line), xp.cov(grid, small, False, ddof=2), xp.cov(waves), xp.corrcoef(grid)
    xp.corrcoef(line, ints)
    xp.cov(grid, fweights=ints[:7], aweights=abs(line[:7])), xp.cov(grid, fweights=ints[:7], bias=True)
    xp.topk(cube, 2, 1), xp.topk(line, -4) ==> np.sort(cube, 1)[:, :2:-1], np.sort(line)[:4]
    xp.topk(ints, 99), xp.topk(line, 0) ==> np.sort(ints)[::-1], line[:0]
    xp.argtopk(ints, 9, split_every=2) ==> np.argsort(-ints, stable=True)[:9]
    xp.argtopk(small, -3, 0) ==> np.argsort(small, 0, stable=True)[:3]
    xp.median(cube), xp.median(cube, (0, 2), keepdims=True), xp.median(single), xp.median(holes)
    xp.median(grid, 0), xp.median(one)
    xp.nanmedian(holes), xp.nanmedian(holes, 1), xp.nanmedian(holes * np.nan)
    xp.nanpercentile(holes, [10, 75])
    xp.percentile(line, 30), xp.quantile(cube, [[0, 1], [0.2, 0.5]], (1, 2), keepdims=True)
    xp.quantile(single, 0.3), xp.quantile(dates, 0.4)
    xp.quantile(grid, [0.2, 0.7], 1, method="inverted_cdf", weights=ints[:7])
""")
def test_statistics(expression):
    check(expression)


@pytest.mark.parametrize("method", METHODS)
def test_quantiles_of_a_line_longer_than_a_block(method):
    rng = np.random.default_rng(0)
    q = [0, 0.001, 0.00125, 0.25, 0.5, 0.777, 1]
    for x in rng.normal(size=2000), rng.integers(0, 3, 2000), np.arange(2001.0):
        with shoal.config.set({"array.chunk-size": 4000}):
            assert_same(
                da.quantile(da.from_array(x, 300), q, method=method), np.quantile(x, q, method=method)
            )


@cases("""
    xp.unique(cube), xp.unique(words), xp.unique(dates), xp.unique(nothing)
    xp.unique(small, return_counts=True)
    xp.unique(holes, True, True, True), xp.unique(grid, True, True, True), xp.union1d(ints, small)
    xp.isin(cube, many), xp.isin(holes, [1, np.nan], invert=True), xp.isin(words, ["b"])
    xp.isin(ints, nothing), xp.isin(one, cube)
    xp.searchsorted(rising, small), xp.searchsorted(rising, many, "right"), xp.searchsorted(rising, 7)
    xp.searchsorted(rising, holes)
    xp.searchsorted(line[:3], grid, sorter=[1, 0, 2]), xp.searchsorted(rising, nothing)
    xp.bincount(ints), xp.bincount(ints, line, 12), xp.bincount(ints * 9), xp.bincount(ints[:0], minlength=2)
    xp.histogram(grid), xp.histogram(cube, 7, (5, 40)), xp.histogram(grid, [-1, 0, 0.5, 2], weights=small)
    xp.histogram(nothing)
    xp.histogram(single, 5, density=True), xp.histogram(single, 7, (-1.1, 0.9)), xp.histogram(cube, rising)
    xp.histogram(ints * 0)
    xp.histogram(line, 4, (line.min(), 1)), xp.histogram(small, 4, weights=grid, density=True)
    xp.histogram2d(line, ints), xp.histogram2d(line, ints, [2, [0, 3, 9]], weights=line)
    xp.histogram2d(line, ints, [0, 1, 5])
    xp.histogramdd(grid[:, :3], (2, 3, 2), [(-1, 1), None, (0, 2)], density=True)
    xp.histogramdd([line, ints], 3)
""")
def test_sets_and_histograms(expression):
    check(expression)


def halve(line, widths, axis, options):
    line[: widths[0]] = line.sum() * options["by"] + axis


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *((mode, {}) for mode in ("constant", "edge", "linear_ramp", "maximum", "mean", "median", "wrap")),
        *((mode, {"reflect_type": kind}) for mode in ("reflect", "symmetric") for kind in ("even", "odd")),
        ("constant", {"constant_values": ((1, 2), (3.5, 4))}),
        ("linear_ramp", {"end_values": (5, -4)}),
        ("minimum", {"stat_length": (2, 30)}),
        (halve, {"by": 0.5}),
    ],
)
def test_pad(mode, options):
    rng = np.random.default_rng(0)
    for x, widths in (
        (ARRAYS["grid"], 2),
        (ARRAYS["cube"][0], ((0, 3), (20, 9))),
        (ARRAYS["single"][:1, :2], (3, 4)),
    ):
        assert_same(da.pad(lazy(x, rng), widths, mode, **options), np.pad(x, widths, mode, **options))


@cases("""
    xp.pad(grid, -1)
    xp.pad(grid, 1.5)
    xp.pad(grid, 1, "edge", constant_values=1)
    xp.pad(nothing, 1, "wrap")
    xp.quantile(grid, 2)
    xp.percentile(grid, 5, method="best")
    xp.average(grid, 0, line)
    xp.histogram(grid, weights=line)
    xp.histogram(grid, [2, 1])
    xp.histogram(grid, 0)
    xp.bincount(line)
    xp.searchsorted(line, 1, "middle")
    xp.gradient(grid, 1, 2, 3)
    xp.diff(grid, -1)
    xp.cov(cube)
""")
def test_bad_input(expression):
    check_refused(expression)


@pytest.mark.parametrize("n", [None, 0, 1, 3])
def test_push(n):
    rng = np.random.default_rng(0)
    x = np.where(rng.random((40, 3)) < 0.7, np.nan, rng.random((40, 3)))
    with shoal.config.set(SETTINGS[1]):
        assert_same(da.push(lazy(x, rng), n, 0), x if n == 0 else pd.DataFrame(x).ffill(limit=n).to_numpy())


def test_a_scan_rounds_as_numpy_does():
    x = np.random.default_rng(0).random(500)
    with shoal.config.set(SETTINGS[1]):
        np.testing.assert_array_equal(da.from_array(x, 9).cumsum().compute(), x.cumsum())
