"""New arrays, functions of each value, and axes that move."""

import numpy as np
import pytest
from array_checks import assert_same
from routine_checks import ARRAYS, cases, check, check_refused

import shoal.array as da
from shoal.array._routines import ufuncs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@cases("""
    xp.ones((3, 4)), xp.zeros(5, "i2"), xp.ones((), bool), xp.zeros(2, "U3"), xp.ones(2, "U3")
    xp.zeros(2, object)
    xp.ones_like(small), xp.zeros_like(grid, dtype=int, shape=(2, 3)), xp.full_like(small, 2.7)
    xp.zeros_like(words)
    xp.ones_like(masked), xp.empty_like(grid).shape, xp.empty((2, 3)).shape
    xp.arange(7), xp.arange(2, 30, 4), xp.arange(9, 1, -3), xp.arange(5, 1), xp.arange(1), xp.arange(stop=4)
    xp.arange(0.1, 2, 0.3), xp.arange(0, 5, 0.5, dtype=int), xp.arange(3, 200, 7, dtype="u1")
    xp.arange(4, dtype="f4")
    xp.arange(2**62, 2**62 + 5), xp.arange(9, 0, -2, dtype="u1"), xp.arange(np.int8(5))
    xp.arange(np.datetime64("2020-01-01"), np.datetime64("2020-01-09"), 2)
    xp.arange("2020-01", "2020-03", dtype="M8[D]"), xp.arange(np.timedelta64(5, "s"))
    xp.linspace(0, 1, 7), xp.linspace(1, -4, 6, endpoint=False, retstep=True), xp.linspace(2, 3, 1)
    xp.linspace(0, 1, 0)
    xp.linspace(-3, 8, 5, dtype=int), xp.linspace(line, 2, 4), xp.linspace(np.float32(0), 1, 3)
    xp.linspace(0, 1j, 3)
    xp.eye(4), xp.eye(3, M=5, k=1, dtype=int), xp.eye(4, k=-7), xp.tri(4, 5, -1), xp.tri(0)
    xp.diag(line), xp.diag(ints, 2), xp.diag(words, -3), xp.diag(grid, 2), xp.diag(grid, -9)
    xp.diagonal(cube, 1, 2, 0), xp.diagonal(cube, -1), xp.trace(small), xp.trace(cube, 1, 1, 2, float)
    xp.tril(cube), xp.triu(small, 2), xp.tril(line, -1), xp.tril_indices(4, 1, 5), xp.triu_indices(4, 1)
    xp.tril_indices_from(grid), xp.triu_indices_from(grid, -1), xp.indices((2, 3)), xp.indices((4,), float)
    xp.meshgrid(line, ints, small), xp.meshgrid(line, ints, sparse=True, indexing="ij"), xp.meshgrid(line)
    xp.fromfunction(lambda i, j, by: i * by + j, shape=(3, 4), dtype=int, by=10)
    xp.array([[1, 2]], ndmin=3), xp.array([line, line]), xp.array(ints, float)
""")
def test_creation(expression):
    check(expression)


@cases("""
    xp.real(waves), xp.imag(waves), xp.imag(small), waves.conj(), xp.angle(waves, True), xp.iscomplex(waves)
    xp.clip(grid, -0.5, line[:7]), xp.clip(small, -300, 2), xp.clip(holes, None, 2), small.clip(min=0.5)
    xp.round(grid), xp.around(grid, 2), xp.round(cube, -1), xp.sinc(grid), xp.i0(grid), xp.isposinf(1 / holes)
    xp.fix(grid) ==> np.trunc(grid)
    xp.isclose(grid, single, atol=1), xp.allclose(holes, holes), xp.allclose(holes, holes, equal_nan=True)
    xp.nan_to_num(holes), xp.nan_to_num(1 / holes, nan=-1, posinf=9)
    xp.digitize(grid, [-1, 0, 1], right=True)
    xp.isnull(holes), xp.notnull(dates) ==> holes != holes, dates == dates
    xp.isnull(holes.astype(object)) ==> holes != holes
    xp.choose(ints % 3, [line, 5, ints]), xp.choose(ints, [1, 2, 3], mode="clip")
    xp.select([grid > 1, grid > 0], [small, 7], -1), xp.select([ints > 3], [line])
    xp.piecewise(grid, [grid < 0, grid > 1], [np.abs, 3, lambda x: x * 2])
    xp.piecewise(line, line > 0, [1, -1])
    xp.unravel_index(cube, (5, 10), "F"), xp.ravel_multi_index((ints, ints), (9, 4), mode="wrap")
    xp.frompyfunc(lambda a, b: a + b, 2, 1)(ints, 2), xp.add.outer(line, ints), xp.sin(np.arange(3))
""")
def test_functions_of_each_value(expression):
    check(expression)


@pytest.mark.parametrize("name", sorted(set(ufuncs.__all__) - {"frompyfunc"}))
def test_a_ufunc_is_lazy_only_on_lazy_arrays(name):
    operands = [abs(ARRAYS["small"]).astype(int)] * getattr(np, name).nin
    got, wanted = getattr(da, name)(*map(da.from_array, operands)), getattr(np, name)(*operands)
    assert type(getattr(da, name)(*operands)) is type(wanted)
    for pair in zip(got, wanted, strict=True) if isinstance(wanted, tuple) else [(got, wanted)]:
        assert_same(*pair)


@cases("""
    xp.ravel(cube), xp.swapaxes(cube, 0, -1), xp.moveaxis(cube, (0, 1), (2, 0)), xp.rollaxis(cube, 2, 1)
    xp.atleast_1d(one), xp.atleast_2d(one, line), xp.atleast_3d(one, line, grid, cube)
    xp.vstack([line, ints]), xp.hstack([line, one]), xp.hstack([grid, small]), xp.dstack([grid, small])
    xp.block([[grid, small], [line[:14]]]), xp.block([1, line]), xp.block([[cube], [cube]]), xp.block(grid)
    xp.broadcast_arrays(grid, line[:7], one), xp.append(grid, line), xp.append(grid, small, 0)
    xp.flip(cube), xp.flip(cube, (0, 2)), xp.flipud(line), xp.fliplr(grid), xp.rot90(cube, 0)
    xp.rot90(cube), xp.rot90(cube, 2, (2, 1)), xp.rot90(cube, -1, (0, 2))
    xp.roll(cube, 7), xp.roll(cube, (1, -8), (0, 2)), xp.roll(grid, 2, (0, 1)), xp.roll(nothing, 1, 0)
    xp.shape(cube), xp.ndim(cube), xp.size(cube, 1), xp.result_type(small, 1.5).name
    cube.view("i4"), grid[:, :6].view("c16"), single.view("u4")
    xp.coarsen(xp.sum, cube, {0: 2, 2: 3}) ==> cube.reshape(2, 2, 5, 2, 3).sum((1, 4))
    xp.coarsen(np.std, line, {0: 5}, True, ddof=1) ==> line[:20].reshape(4, 5).std(1, ddof=1)
""")
def test_axes(expression):
    check(expression)


@cases("""
    xp.ones(-1)
    xp.arange(0, 5, 0)
    xp.linspace(0, 1, -1)
    xp.diag(cube)
    xp.diagonal(line)
    xp.block([grid, [grid]])
    xp.block((grid, grid))
    xp.hstack([grid, cube])
    xp.swapaxes(grid, 0, 2)
    xp.broadcast_arrays(grid, line)
    xp.meshgrid(line, indexing="yx")
    xp.select([grid], [grid])
    xp.digitize(grid, [1, 0, 2])
    small.view("i4")
""")
def test_bad_input(expression):
    check_refused(expression)


def test_chunks_are_as_asked():
    assert da.arange(10, chunks=4).chunks == da.linspace(0, 1, 10, chunks=4).chunks == ((4, 4, 2),)
    assert da.eye(5, 3).chunks == da.zeros_like(da.ones((5, 5), chunks=3)).chunks == ((3, 2), (3, 2))


def test_huge_arrays_take_no_memory():
    assert da.arange(10**12)[-1].compute() == 10**12 - 1
    assert da.eye(10**6)[999, 998:1001].compute().tolist() == [0, 1, 0]


def test_reshape_blockwise_goes_there_and_back():
    x = da.from_array(ARRAYS["cube"], (2, 2, 4))
    merged = da.reshape_blockwise(x, (4, 30))
    assert merged.chunks == ((2, 2), (8, 4, 8, 4, 4, 2))
    assert_same(da.reshape_blockwise(merged, x.shape, x.chunks), ARRAYS["cube"])
