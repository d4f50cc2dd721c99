"""Masked arrays, and blocks of other libraries."""

import numpy as np
import pytest
import scipy.sparse
from array_checks import assert_same
from routine_checks import ARRAYS, cases, check

import shoal.array as da

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@cases("""
    xp.ma.masked_array(grid, grid > 0), xp.ma.masked_array(masked, small > 0, dtype="f4")
    xp.ma.masked_array(grid), xp.ma.masked_array(grid, True)
    xp.ma.masked_greater(grid, line[:7]), xp.ma.masked_less_equal(masked, 2), xp.ma.masked_not_equal(ints, 3)
    xp.ma.masked_equal(words, "b"), xp.ma.masked_values(grid, 0.5, atol=0.5), xp.ma.masked_invalid(holes)
    xp.ma.masked_inside(grid, 1, -1), xp.ma.masked_outside(cube, 9, 30), xp.ma.masked_where(small > 0, masked)
    xp.ma.filled(masked), xp.ma.filled(masked, -1), xp.ma.filled(xp.ma.masked_equal(ints, 3)[::2])
    xp.ma.getdata(masked), xp.ma.getmaskarray(masked), xp.ma.getmaskarray(grid), xp.ma.fix_invalid(holes)
    xp.ma.count(masked), xp.ma.count(masked, 1, keepdims=True), xp.ma.count(grid, 0), xp.ma.nonzero(masked)
    xp.ma.average(masked, 0), xp.ma.average(masked, 1, line[:7] ** 2, returned=True), xp.ma.ones_like(masked)
    xp.ma.where(masked > 1, masked, grid), xp.ma.where(grid > 0, 1, masked), xp.where(grid > 0, 1, masked)
    masked / (small > 0), masked.std(0), masked.argmax(1), masked.cumsum(1), masked.T.max(), -masked[[3, 0]]
    xp.histogram(masked, 3), xp.apply_along_axis(np.negative, 0, masked) ==> np.histogram(masked, 3), -masked
    masked.dot(grid.T), masked[:, :1].dot(masked[:1])
""")
def test_masked_arrays_are_numpys(expression):
    check(expression)


def test_the_fill_value_can_be_set():
    x = da.from_array(ARRAYS["masked"], 3)
    before = x.copy()
    da.ma.set_fill_value(x, -7)
    assert (x.compute().fill_value, before.compute().fill_value) == (-7, 1e20)
    with pytest.raises(ValueError, match="one value"):
        da.ma.set_fill_value(x, x)


def test_a_mask_must_fit():
    x = da.ones((4, 3))
    with pytest.raises(np.ma.MaskError, match="does not match"):
        da.ma.masked_array(x, x[0] > 0)
    with pytest.raises(IndexError, match="does not match"):
        da.ma.masked_where(x[0] > 0, x)


def test_plain_blocks_may_follow_a_masked_one():
    x = da.arange(4, chunks=2).map_blocks(lambda block: block if block[0] else np.ma.masked_equal(block, 1))
    assert_same(x, np.ma.masked_equal(np.arange(4), 1))
    assert np.ma.isMaskedArray(x[2:].compute())


@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.csc_matrix, scipy.sparse.coo_array])
@pytest.mark.parametrize(
    "step", [lambda x: x[1:5, ::-2].T, lambda x: x[[4, 0, 4]] * 2, lambda x: abs(x + x), lambda x: x[2]]
)
def test_scipys_sparse_blocks_stay_sparse(kind, step):
    values = np.where(ARRAYS["grid"] > 0, 0, ARRAYS["grid"])
    for x in (da.from_array(values, 3).map_blocks(kind), da.from_array(kind(values), 3)):
        np.testing.assert_array_equal(step(x).compute().toarray(), step(values))


def test_blocks_are_not_multiplied_as_matrices():
    x = da.eye(4, chunks=2).map_blocks(scipy.sparse.csr_matrix)
    with pytest.raises(TypeError, match="matrix products"):
        x * x
