"""Linear algebra."""

import numpy as np
import pytest
import scipy.linalg
from array_checks import assert_same, lazy

import shoal
import shoal.array as da


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[("d", "1MB"), ("d", 400), ("D", 800), ("f", 200)], ids=str)
def matrix(request, rng):
    """Makes random matrices. Small limits on chunks cut them into several panels."""
    dtype, limit = request.param

    def make(*shape):
        return (rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype == "D" else 0)).astype(dtype)

    with shoal.config.set({"array.chunk-size": limit}):
        yield make


def assert_all_same(got, wanted):
    for one, other in zip(got, wanted, strict=True):
        assert_same(one, other, rtol=1e-3 if one.dtype.char in "fF" else 1e-9)


@pytest.mark.parametrize("shape", [(70, 3), (30, 1), (14, 9), (10, 10), (4, 25), (1, 1), (0, 3), (3, 4, 2)])
def test_qr_has_numpys_signs(rng, matrix, shape):
    a = matrix(*shape)
    assert_all_same(np.linalg.qr(lazy(a, rng)), np.linalg.qr(a))
    assert_all_same([np.linalg.qr(lazy(a, rng), "r")], [np.linalg.qr(a, "r")])


@pytest.mark.parametrize("shape", [(60, 3), (12, 9)])
def test_q_is_orthogonal_whatever_the_rank(rng, matrix, shape):
    a = matrix(*shape)
    a[:, 1], a[:, 2] = 0, a[:, 0]
    q, r = shoal.compute(*da.linalg.tsqr(lazy(a, rng)))
    np.testing.assert_allclose(q.conj().T @ q, np.eye(shape[1]), atol=1e-5)
    np.testing.assert_allclose(q @ r, a, atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 3), (8, 8), (4, 21), (2, 5, 3)])
def test_svd(rng, matrix, shape):
    a = matrix(*shape)
    u, s, vh = np.linalg.svd(lazy(a, rng), full_matrices=False)
    wanted = np.linalg.svd(a, full_matrices=False)
    got = [abs(u), s, abs(vh), (u * s[..., None, :]) @ vh, np.linalg.svd(lazy(a, rng), compute_uv=False)]
    assert_all_same(got, [abs(wanted.U), wanted.S, abs(wanted.Vh), a, wanted.S])
    assert (vh.compute().sum(-1).real >= 0).all()


@pytest.mark.parametrize(
    "options", [{}, {"n_power_iter": 1}, {"iterator": "QR", "n_power_iter": 2, "compute": True}]
)
def test_svd_compressed_finds_a_low_rank(rng, options):
    a = rng.normal(size=(60, 4)) @ rng.normal(size=(4, 45))
    assert_all_same(
        da.linalg.svd_compressed(lazy(a, rng), 4, seed=1, **options),
        [
            factor[..., :4] if at < 2 else factor[:4]
            for at, factor in enumerate(shoal.compute(*da.linalg.svd(a)))
        ],
    )


def test_square_factorisations_and_solvers(rng, matrix):
    a, b = matrix(11, 11), matrix(11, 7)
    positive = a @ a.conj().T + 3 * np.eye(11, dtype=a.dtype)
    # No pivot of the first columns is among the first rows.
    a[:5, :5] = 0
    x, y, p = (lazy(own, rng) for own in (a, b, positive))
    permutation, *factors = scipy.linalg.lu(a)
    assert_all_same(da.linalg.lu(x), [permutation.astype(a.dtype), *factors])
    pairs = [
        (np.linalg.solve(x, y), np.linalg.solve(a, b)),
        (np.linalg.solve(x, y[:, 0]), np.linalg.solve(a, b[:, 0])),
        (np.linalg.inv(x), np.linalg.inv(a)),
        (np.linalg.cholesky(lazy(np.tril(positive), rng)), np.linalg.cholesky(positive)),
        (da.linalg.cholesky(lazy(np.triu(positive), rng)), scipy.linalg.cholesky(positive)),
        (da.linalg.solve(p, y, assume_a="pos"), np.linalg.solve(positive, b)),
        (da.linalg.solve_triangular(p, y), scipy.linalg.solve_triangular(positive, b)),
        (
            da.linalg.solve_triangular(p, y[:, 0], True),
            scipy.linalg.solve_triangular(positive, b[:, 0], lower=True),
        ),
    ]
    assert_all_same(*zip(*pairs, strict=True))


def test_wide_panels_stacks_and_integers(rng, any_scheduler):
    a, stack = rng.integers(-9, 9, (300, 300)), rng.normal(size=(4, 3, 3))
    assert_all_same([da.linalg.inv(da.from_array(a, 100))], [np.linalg.inv(a)])
    assert_all_same(da.linalg.qr(da.from_array(a, 100)), np.linalg.qr(a))
    assert_same(da.linalg.inv(lazy(stack, rng)), np.linalg.inv(stack))
    assert_same(da.linalg.solve(lazy(stack, rng), stack[0, 0]), np.linalg.solve(stack, stack[0, 0]))
    assert_same(da.linalg.inv(da.full((0, 0), 1.0)), np.empty((0, 0)))


@pytest.mark.parametrize(
    ("shape", "columns", "is_deficient"), [((30, 3), (), False), ((30, 4), (2,), True), ((3, 8), (2,), False)]
)
def test_lstsq(rng, matrix, shape, columns, is_deficient):
    a, b = matrix(*shape), matrix(shape[0], *columns)
    if is_deficient:
        a[:, 1] = a[:, 0]
    assert_all_same(np.linalg.lstsq(lazy(a, rng), lazy(b, rng)), np.linalg.lstsq(a, b))


@pytest.mark.parametrize("order", [None, "fro", "nuc", 0, 1, -1, 2, -2, 3, 0.5, np.inf, -np.inf])
def test_norm(rng, order):
    cases = [((5,), None), ((4, 5), None), ((4, 5), 0), ((3, 4, 5), (2, 0)), ((3, 4, 5), None), ((0,), None)]
    for (shape, axis), dtype, keepdims in zip(cases, "lDfdfd", [False, True] * 3, strict=True):
        a = rng.integers(1, 9, shape).astype(dtype)
        try:
            with np.errstate(all="ignore"):
                wanted = np.linalg.norm(a, order, axis, keepdims)
        except ValueError:
            with pytest.raises(ValueError):
                np.linalg.norm(lazy(a, rng), order, axis, keepdims)
        else:
            assert_same(np.linalg.norm(lazy(a, rng), order, axis, keepdims), wanted)


@pytest.mark.parametrize(
    "function", [da.linalg.inv, da.linalg.cholesky, lambda x: da.linalg.solve_triangular(x * 0, x)]
)
def test_singular_matrices(matrix, function):
    with pytest.raises(np.linalg.LinAlgError):
        function(da.from_array(matrix(9, 9) * 0 + 1, 4)).compute()


@pytest.mark.parametrize(
    ("build", "error"),
    [
        (da.linalg.inv, np.linalg.LinAlgError),
        (da.linalg.lu, np.linalg.LinAlgError),
        (lambda x: da.linalg.qr(x[0]), np.linalg.LinAlgError),
        (lambda x: da.linalg.lstsq(x, x[0]), np.linalg.LinAlgError),
        (lambda x: da.linalg.solve(x[:3], x), ValueError),
        (lambda x: da.linalg.svd(x.astype("f2")), TypeError),
        (lambda x: da.linalg.qr(x, "complete"), NotImplementedError),
        (np.linalg.svd, NotImplementedError),
    ],
)
def test_bad_operands_fail_when_built(build, error):
    with pytest.raises(error):
        build(da.full((5, 3), 1.0, chunks=2))
