"""Generalised ufuncs."""

import numpy as np
import pytest
from array_checks import assert_same, lazy

import shoal
import shoal.array as da


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("ufunc", "shapes", "options"),
    [
        (np.vecdot, [(4, 5), (3, 1, 5)], {}),
        (np.vecdot, [(5,), (5,)], {}),
        (np.vecdot, [(0, 5), (5,)], {}),
        (np.vecdot, [(4, 5), (4, 5)], {"axis": 0}),
        (np.vecdot, [(4, 5), (4, 5)], {"axis": 0, "keepdims": True}),
        (np.vecdot, [(4, 5), (5, 4)], {"axes": [0, 1]}),
        (np.matvec, [(4, 5, 3), (5, 3)], {"axes": [(0, 1), (0,), (0,)]}),
    ],
)
def test_numpy_gufuncs_dispatch(rng, ufunc, shapes, options):
    operands = [rng.random(shape) for shape in shapes]
    assert_same(ufunc(*(lazy(x, rng) for x in operands), **options), ufunc(*operands, **options))


@pytest.mark.parametrize("dtypes", [None, (float, int)])
def test_several_results_come_of_one_call(rng, dtypes, shared_memory_scheduler):
    values, calls = rng.random((6, 5)), []

    def summary(block):
        calls.append(block.shape)
        return block.mean(-1), block.argsort(-1)

    results = da.apply_gufunc(summary, "(i)->(),(i)", da.from_array(values, (2, 3)), output_dtypes=dtypes)
    assert not calls
    shoal.compute(results)
    assert calls == [(2, 5)] * 3
    for got, wanted in zip(results, summary(values), strict=True):
        assert_same(got, wanted)


def test_vectorize_sizes_and_keywords(rng, any_scheduler):
    values = rng.random((4, 3, 5))

    @da.as_gufunc("(i)->(j),()", output_sizes={"j": 2}, output_dtypes=[float, float], vectorize=True)
    def ends(line, scale):
        assert line.ndim == 1
        return scale * line[[0, -1]], line.sum()

    first, second = ends(lazy(values, rng), scale=shoal.delayed(2))
    assert_same(first, 2 * values[..., [0, -1]])
    assert_same(second, values.sum(-1))
    assert_same(ends(lazy(values[0, 0], rng), scale=1)[1], values[0, 0].sum())
    assert_same(da.gufunc(lambda: np.ones(3), signature="->(i)", output_sizes={"i": 3})(), np.ones(3))


def test_whole_core_axes_shorten_the_others():
    with shoal.config.set({"array.chunk-size": 8000}):
        result = da.apply_gufunc(
            np.sort, "(i)->(i)", da.full((100, 100), 1.0, chunks=(100, 5)), output_dtypes=float
        )
    assert np.prod(result.chunksize) <= 1000


@pytest.mark.parametrize(
    ("signature", "shapes", "options"),
    [
        ("(i)->(", [(4,)], {}),
        ("(i),(i)->()", [(4,)], {}),
        ("(i),(i)->()", [(4,), (5,)], {}),
        ("(i),(i)->()", [(2, 4), (3, 4)], {}),
        ("(i,j)->()", [(4,)], {}),
        ("(3)->()", [(4,)], {}),
        ("(i)->(j)", [(4,)], {}),
        ("(i)->(i)", [(4,)], {"keepdims": True}),
        ("(i)->()", [(4,)], {"allow_rechunk": False}),
        ("(i)->()", [(4,)], {"output_dtypes": [int, int]}),
    ],
)
def test_mismatches_fail_when_built(signature, shapes, options):
    with pytest.raises(ValueError):
        da.apply_gufunc(print, signature, *(da.full(shape, 1, chunks=2) for shape in shapes), **options)


def test_the_name_is_the_class_and_a_module():
    from shoal.array.gufunc import gufunc

    assert da.gufunc is gufunc
