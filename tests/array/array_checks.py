"""Compares lazy arrays with NumPy's."""

import numpy as np

import shoal.array as da


def assert_same(lazy, wanted, rtol=None):
    """The values, and also the dtype, shape and type that the lazy array declares."""
    assert isinstance(lazy, da.Array)
    wanted, got = np.asanyarray(wanted), np.asanyarray(lazy.compute())
    assert (lazy.shape, lazy.dtype) == (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    assert tuple(map(sum, lazy.chunks)) == wanted.shape
    np.testing.assert_array_equal(np.ma.getmaskarray(got), np.ma.getmaskarray(wanted))
    got, wanted = np.ma.compressed(got), np.ma.compressed(wanted)
    if wanted.dtype.kind in "fc":
        tolerance = rtol or float(np.finfo(wanted.dtype).eps) ** 0.7
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(got, wanted)


def random_chunks(rng, shape):
    def lengths(length):
        return tuple(np.diff([0, *sorted(rng.integers(0, length + 1, rng.integers(0, 4))), length]).tolist())

    return tuple(map(lengths, shape))


def lazy(values, rng):
    """In random chunks, which the engine holds in memory, reads through Python, or gets from a function."""
    chunks, way = random_chunks(rng, values.shape), rng.integers(3)
    if way == 1:
        return da.from_array(values, chunks, getitem=lambda source, index: source[(*index, ...)])
    x = da.from_array(values, chunks)
    return x.map_blocks(lambda block: block, meta=values) if way == 2 else x
