"""Functions that see their neighbours."""

import numpy as np
import pytest
from array_checks import assert_same, lazy

import shoal.array as da

MODES = {"reflect": "symmetric", "periodic": "wrap", "nearest": "edge"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def padded(values, depths, kinds):
    for axis, (depth, kind) in enumerate(zip(depths, kinds, strict=True)):
        widths = [depth if at == axis else (0, 0) for at in range(values.ndim)]
        values = (
            np.pad(values, widths, MODES[kind])
            if kind in MODES
            else np.pad(values, widths, constant_values=kind)
        )
    return values


def weighted_window(block, depths):
    """Every value within the depth counts, with a weight of its own."""
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(block, depths), [sum(own) + 1 for own in depths]
    )
    return (windows * np.arange(1, windows[0, 0].size + 1).reshape(windows.shape[2:])).sum(axis=(2, 3))


@pytest.mark.parametrize("depths", [((1, 1), (2, 2)), ((0, 3), (2, 0)), ((0, 0), (1, 1)), ((9, 16), (7, 3))])
@pytest.mark.parametrize(
    "kinds",
    [("reflect", "periodic"), ("nearest", 7), ("none", "none"), ("periodic", "none"), (-1, "reflect")],
)
def test_map_overlap_is_the_function_on_the_padded_array(rng, depths, kinds):
    values = rng.integers(0, 100, (7, 6))
    whole = weighted_window(padded(values, depths, [0 if kind == "none" else kind for kind in kinds]), depths)
    wanted = whole[depths[0][0] :, depths[1][0] :][:7, :6]
    for dtype in (None, int, int):
        x = lazy(values, rng)
        assert_same(
            x.map_overlap(weighted_window, dict(enumerate(depths)), kinds, depths=depths, dtype=dtype), wanted
        )


def test_several_arrays_are_aligned_and_broadcast(rng):
    a, b = rng.random((6, 8)), rng.random(8)

    def shifted_sum(one, other):
        return np.roll(one, 1, -1) + np.roll(other, -1, -1)

    for first, second in [(a, b), (b, a), (a[:1], a)]:
        got = da.map_overlap(
            shifted_sum, lazy(first, rng), lazy(second, rng), depth={-1: 1}, boundary="periodic"
        )
        assert_same(got, shifted_sum(first, second))
    got = da.map_overlap(
        lambda x, y: x + y[1:-1], lazy(a, rng), lazy(b, rng), depth=[0, 1], boundary=["none", 0]
    )
    assert_same(got, a + b)


def test_trim_drop_axis_and_new_axis(rng):
    values = rng.random((6, 8))
    x, rolled = lazy(values, rng), np.roll(values, 1, 1)
    assert_same(x.map_overlap(lambda b: b[:, :-2], {1: 1}, "periodic", trim=False), rolled)
    assert_same(
        x.map_overlap(lambda b: np.roll(b, 1, 1).sum(0), {1: 1}, "periodic", drop_axis=0), rolled.sum(0)
    )
    assert_same(x.map_overlap(lambda b: np.roll(b, 1, 1)[None], 1, "periodic", new_axis=0), rolled[None])


def test_very_many_blocks_and_other_dtypes():
    values = np.arange(1200)
    assert_same(
        da.from_array(values, 2).map_overlap(lambda b: np.roll(b, 3), 3, "periodic"), np.roll(values, 3)
    )
    for other in (values[:9].astype("U3"), values[:9].astype("M8[s]"), np.ma.masked_less(values[:9], 3)):
        got = da.from_array(other, 4).map_overlap(lambda b: np.roll(b, 1), 1, "periodic", meta=other)
        assert_same(got, np.roll(other, 1))


def test_a_function_that_writes_to_its_block_harms_no_neighbour():
    def overwrite(block):
        result = np.roll(block, 1)
        block[:] = -1
        return result

    x = da.from_array(np.arange(9), 3).persist()
    assert_same(x.map_overlap(overwrite, 1, "periodic", dtype=int), np.roll(np.arange(9), 1))
    assert_same(x, np.arange(9))


@pytest.mark.parametrize("boundary", ["none", "reflect", 0, {0: "nearest"}])
@pytest.mark.parametrize("depth", [1, {0: (2, 0), 1: 4}])
def test_trimming_undoes_overlap(rng, boundary, depth):
    values = rng.random((7, 9))
    for trim in (da.overlap.trim_internal, da.overlap.trim_overlap) * 2:
        assert_same(trim(da.overlap.overlap(lazy(values, rng), depth, boundary), depth, boundary), values)


def test_overlap_and_boundaries():
    x = da.from_array(np.arange(6), 3)
    assert_same(da.overlap.overlap(x, 1, "none"), [0, 1, 2, 3, 2, 3, 4, 5])
    assert da.overlap.overlap(x, 1, "reflect").chunks == ((5, 5),)
    extended = da.overlap.boundaries(x, {0: 2}, {0: "reflect"})
    assert extended.chunks == ((2, 3, 3, 2),)
    assert_same(extended, np.pad(np.arange(6), 2, "symmetric"))


@pytest.mark.parametrize(
    "build",
    [
        lambda x: x.map_overlap(abs, -1),
        lambda x: x.map_overlap(abs, (1, 1, 1)),
        lambda x: x.map_overlap(abs, {2: 1}),
        lambda x: x.map_overlap(abs, 1, "mirror"),
        lambda x: x.map_overlap(abs, 1, np.nan),
        lambda x: da.map_overlap(np.add, x, x[:3], depth=1),
        lambda x: da.overlap.overlap(x, 3, "none", allow_rechunk=False),
        lambda x: da.overlap.trim_internal(x, 2, "reflect"),
        lambda x: da.sliding_window_view(x, 5, 0),
    ],
)
def test_bad_arguments_fail_when_built(build):
    with pytest.raises(ValueError):
        build(da.from_array(np.ones((4, 4), int), 2))


@pytest.mark.parametrize(
    ("window", "axis"), [(3, 0), (7, -1), ((2, 3), None), ((2, 3), (1, 1)), (1, 0), (0, 1), ((4, 2), (1, 0))]
)
def test_sliding_window_view(rng, window, axis):
    values, view = rng.random((6, 7)), np.lib.stride_tricks.sliding_window_view
    assert_same(view(lazy(values, rng), window, axis), view(values, window, axis))


def test_windows_keep_blocks_small():
    x = da.full(10**6, 1.0, chunks=-1)
    assert np.prod(da.lib.stride_tricks.sliding_window_view(x, 1000).chunksize) < 10**7
    assert da.sliding_window_view(x, 1000, automatic_rechunk=False).npartitions == 1
