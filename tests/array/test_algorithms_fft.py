"""Fourier transforms."""

import numpy as np
import pytest
import scipy.fft
from array_checks import assert_same, lazy

import shoal
import shoal.array as da

ONE_AXIS = [{}, {"n": 9, "axis": 0}, {"n": 3, "axis": 1, "norm": "ortho"}]
SEVERAL = [
    {},
    {"axes": (2, 0)},
    {"s": (3, 8), "axes": (0, 1), "norm": "forward"},
    {"s": (-1, 4), "axes": (1, 2)},
]
NAMES = [name for name in da.fft.__all__ if name.endswith(("fft", "fft2", "fftn"))]


@pytest.mark.parametrize("name", NAMES)
def test_transforms(name):
    rng = np.random.default_rng(0)
    for options, dtype in zip(ONE_AXIS if name.endswith("t") else SEVERAL, "dfld", strict=False):
        values, function = rng.normal(0, 9, (4, 5, 6)).astype(dtype), getattr(np.fft, name)
        assert_same(function(lazy(values, rng), **options), function(values, **options), rtol=1e-4)
        other = getattr(scipy.fft, name)
        assert_same(da.fft.fft_wrap(other)(lazy(values, rng), **options), other(values, **options), rtol=1e-4)


def test_no_task_holds_the_whole_array():
    with shoal.config.set({"array.chunk-size": 1600}):
        assert np.prod(da.fft.fft2(da.full((40, 40), 1j, chunks=10)).chunksize) <= 100


@pytest.mark.parametrize("n", [1, 6, 7])
def test_frequencies_and_shifts(n):
    rng = np.random.default_rng(n)
    assert_same(da.fft.fftfreq(n, 0.3, chunks=4), np.fft.fftfreq(n, 0.3))
    assert_same(da.fft.rfftfreq(n, 0.3, chunks=2), np.fft.rfftfreq(n, 0.3))
    values = rng.random((n, 5))
    for shift in (np.fft.fftshift, np.fft.ifftshift):
        for axes in (None, 0, (-1,)):
            assert_same(shift(lazy(values, rng), axes), shift(values, axes))


@pytest.mark.parametrize(
    ("build", "error"),
    [
        (lambda x: da.fft.fft(x, 0), ValueError),
        (lambda x: da.fft.fft(x, axis=2), IndexError),
        (lambda x: da.fft.fft(x, norm="both"), ValueError),
        (lambda x: da.fft.fftn(x, (2,), (0, 1)), ValueError),
        (lambda x: da.fft.rfft(x * 1j), TypeError),
        (lambda x: da.fft.fft_wrap(np.sum), ValueError),
    ],
)
def test_bad_arguments_fail_when_built(build, error):
    with pytest.raises(error):
        build(da.full((4, 4), 1.0, chunks=2))
