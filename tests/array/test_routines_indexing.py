"""Indices with arrays in them, and assignment."""

import numpy as np
import pytest
from array_checks import assert_same, lazy
from routine_checks import ARRAYS, SETTINGS, cases, check, check_refused

import shoal
import shoal.array as da


def random_index(rng, shape):
    parts, axis, count = [], 0, int(rng.choice([0, 1, 3, 45]))
    while axis < len(shape) and rng.random() < 0.9:
        length, kind = shape[axis], rng.integers(10)
        mask = rng.random(shape[axis : axis + rng.integers(1, 3)]) < 0.6
        part = [
            slice(None),
            slice(int(rng.integers(-5, 5)), None, int(rng.choice([1, 2, -1, -3]))),
            int(rng.integers(-length, length)),
            rng.integers(-length, length, count),
            rng.integers(-length, length, count).tolist(),
            rng.integers(0, length, (2, 1)).astype("u1"),
            np.array(length - 1),
            mask,
            None,
            [..., True][rng.integers(2)],
        ][kind]
        parts.append(part)
        axis += mask.ndim if part is mask else kind < 8
    return tuple(parts)


def random_case(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 8, rng.integers(1, 4)).tolist())
    x = rng.permutation(np.prod(shape)).reshape(shape).astype(rng.choice(["i8", "f4", "c16"]))
    x = np.ma.masked_array(x, rng.random(shape) < 0.3) if seed % 7 == 0 else x
    while True:
        index = random_index(rng, shape)
        try:
            x[index]
        except IndexError:
            continue
        own = [
            lazy(part, rng) if isinstance(part, np.ndarray) and rng.random() < 0.5 else part for part in index
        ]
        return rng, x, index, tuple(own)


@pytest.mark.parametrize("seed", range(200))
def test_a_random_index(seed):
    rng, x, index, own = random_case(seed)
    wanted = np.ma.masked_array(x.data[index], x.mask[index]) if np.ma.isMA(x) else x[index]
    with shoal.config.set(SETTINGS[seed % 2]):
        assert_same(lazy(x, rng)[own], wanted)


@pytest.mark.parametrize("seed", range(200))
def test_a_random_assignment(seed):
    rng, x, index, own = random_case(seed)
    shape = [length if rng.random() < 0.8 else 1 for length in np.shape(x[index])]
    value, wanted = rng.integers(-99, 0, shape[rng.choice([0, 0, 1, 9]) :]), x.copy()
    wanted[index] = value
    with shoal.config.set(SETTINGS[seed % 2]):
        got = lazy(x, rng)
        before, chunks = got.copy(), got.chunks
        got[own] = lazy(value, rng) if seed % 3 else value
        assert_same(got, wanted)
        assert_same(before, x)
        assert got.chunks == chunks


@cases("""
    line[many], words[many % 21], dates[np.arange(70) * 5 % 23], line[rising]
    grid[np.ix_([4, 1, 1], [0, 6, 2])]
    grid[grid > 0], cube[:, cube[0] > 20], line[line.argmax()], line[line > 9], line[line > 0][[0, -1]]
    one[one > 0]
    xp.take(cube, [[0, 3]], 1), xp.take(grid, many, None), xp.take(line, many * 3, mode="wrap")
    xp.take(line, 40, mode="clip")
    xp.compress([0, 1, 1], grid, 1), xp.compress(ints > 3, grid), xp.extract(small, grid)
    xp.compress([1] + [0] * 9, grid, 0)
    xp.nonzero(small), xp.argwhere(cube > 30), xp.flatnonzero(words), xp.where(holes), xp.argwhere(one)
    xp.nonzero(nothing)
    cube.vindex[:, [0, 4], [1, 2]] ==> cube[:, [0, 4], [1, 2]].T
    cube.vindex[1:, 2, [[0], [5]]] ==> np.moveaxis(cube[1:, 2, [[0], [5]]], 0, -1)
    xp.shuffle(grid, [[6, 0], [3], [1, 2]], 1) ==> grid[:, [6, 0, 3, 1, 2]]
    xp.repeat(grid, 3, 1), xp.repeat(grid, 2), xp.repeat(line, ints), xp.repeat(grid, [1, 0, 2, 0, 0, 4], 0)
    xp.repeat(line, 0)
    xp.tile(grid, 2), xp.tile(line, (2, 1, 3)), xp.tile(small[:2, :3], (35, 1)), xp.tile(grid, (0, 2))
    xp.tile(one, 40)
    xp.delete(grid, 2, 1), xp.delete(grid, [0, -1, 0], 0), xp.delete(line, slice(3, 9))
    xp.delete(line, slice(None, None, -3))
    xp.delete(cube, many), xp.delete(line, ints > 4), xp.delete(line, [])
    xp.insert(grid, 2, 9, 1), xp.insert(grid, 1, line[:6], 1), xp.insert(grid, [1], small[:, :2], 1)
    xp.insert(ints, -1, [7, 8])
    xp.insert(line, [5, 0, 5, 23], [1, 2, 3, 4]), xp.insert(line, many, many)
    xp.insert(grid, slice(0, 6, 2), 0, 0)
""")
def test_selection(expression):
    check(expression)


@cases("""
    line[[23]]
    line[[0.5]]
    line[np.ones(5, bool)]
    grid[line > 0]
    grid[[0, 1], [0, 1, 2]]
    grid[[0], [0], [0]]
    grid.__setitem__(0, [1, 2])
    grid.__setitem__([0, 5, 1], line)
    small.__setitem__(0, 300)
    xp.repeat(line, -1)
    xp.repeat(line, [1, 2])
    xp.delete(line, 23)
    xp.insert(line, 24, 0)
""")
def test_bad_input(expression):
    check_refused(expression)


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_lazy_index_out_of_bounds_fails_when_computed(settings):
    with shoal.config.set(settings), pytest.raises(IndexError, match="index 30"):
        da.arange(30, chunks=7)[da.arange(31)].compute()


def test_building_computes_nothing_and_later_changes_do_not_show():
    calls = []
    x = da.arange(6, chunks=2).map_blocks(lambda block: calls.append(1) or block, dtype=int)
    mask, positions = x > 2, np.array([5, 0, 3])
    results = x[mask], x[positions], x[x // 2], da.unique(x), da.nonzero(x)[0]
    x[mask], mask[:], positions[:] = 0, False, 0
    assert not calls
    assert [own.compute().tolist() for own in results[:2]] == [[3, 4, 5], [5, 0, 3]]
    assert results[0].chunks == ((0, 1, 2),)


def test_many_assignments():
    x, wanted = da.zeros((300, 4), chunks=50), np.zeros((300, 4))
    for at in range(300):
        x[at, 1:3] = wanted[at, 1:3] = at
    assert_same(x, wanted)


def test_assigning_the_masked_constant():
    x = da.arange(5, chunks=2)
    x[[1, 4, 2]] = np.ma.masked
    assert_same(x, np.ma.masked_array(np.arange(5), [0, 1, 1, 0, 1]))


def test_blocks():
    grid = ARRAYS["grid"]
    x = da.from_array(grid, ((2, 0, 4), (3, 3, 1)))
    assert (x.blocks.shape, x.blocks.size, len(x.blocks.ravel())) == ((3, 3), 9, 9)
    assert_same(x.blocks[2, 1], grid[2:, 3:6])
    assert_same(x.blocks[1], grid[:0])
    assert_same(x.blocks[::-1, [2, 0]], grid[[2, 3, 4, 5, 0, 1]][:, [6, 0, 1, 2]])
    assert x.blocks[..., :2].chunks == ((2, 0, 4), (3, 3))
    with pytest.raises(IndexError):
        x.blocks[3]
