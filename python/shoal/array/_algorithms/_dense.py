"""The steps of the factorisations that NumPy has no call for, on matrices in memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

# Up to this size, a general solver is quicker than halving the triangle again.
_SMALL_TRIANGLE = 64


def adjoint(matrix: Any) -> Any:
    return matrix.conj().T


def substituted(triangle: Any, b: Any, lower: bool, unit: bool = False) -> Any:
    """Solve a triangular system. The other triangle is not read, nor the diagonal if that is of ones."""
    size, half = len(triangle), len(triangle) // 2
    if size <= _SMALL_TRIANGLE:
        # As an upper triangle it needs no pivots, so that only a zero on the diagonal is singular.
        order = slice(None, None, -1 if lower else 1)
        upper = np.triu(triangle[order, order])
        if unit:
            np.fill_diagonal(upper, 1)
        return np.linalg.solve(upper, b[order])[order]
    first, second = (slice(half), slice(half, None))[:: 1 if lower else -1]
    x = np.empty(b.shape, b.dtype)
    x[first] = substituted(triangle[first, first], b[first], lower, unit)
    x[second] = substituted(
        triangle[second, second], b[second] - triangle[second, first] @ x[first], lower, unit
    )
    return x


def _eliminate(matrix: Any, start: int, stop: int, pivot: Callable[[int], None]) -> None:
    """Turn these columns into L and U, in place. `pivot` may change the matrix before each is divided."""
    if stop - start == 1:
        pivot(start)
        if matrix[start, start]:
            matrix[stop:, start] /= matrix[start, start]
    elif stop > start:
        middle = (start + stop) // 2
        left, right = slice(start, middle), slice(middle, stop)
        _eliminate(matrix, start, middle, pivot)
        matrix[left, right] = substituted(matrix[left, left], matrix[left, right], lower=True, unit=True)
        matrix[middle:, right] -= (matrix[left, right].T @ matrix[middle:, left].T).T
        _eliminate(matrix, middle, stop, pivot)


def pivoted_lu(panel: Any) -> tuple[Any, Any]:
    """L and U in one matrix, and the order of the rows that they are the factors of."""
    matrix, order = np.array(panel, order="F"), np.arange(len(panel))

    def swap_in_largest(at: int) -> None:
        column = matrix[at:, at]
        # LAPACK's measure of a complex number, so that the pivots are the same.
        sizes = abs(column.real) + abs(column.imag) if column.dtype.kind == "c" else abs(column)
        best = at + int(sizes.argmax())
        matrix[[at, best]], order[[at, best]] = matrix[[best, at]], order[[best, at]]

    _eliminate(matrix, 0, matrix.shape[1], swap_in_largest)
    return matrix, order


def householder_signs(top: Any) -> Any:
    """From the top square of a tall Q: the signs that turn its columns into those that LAPACK would give."""
    matrix, signs = np.array(top, order="F"), np.ones(len(top), top.dtype)

    def reflect(at: int) -> None:
        signs[at] = 1 if matrix[at, at].real < 0 else -1
        matrix[at, at] -= signs[at]

    _eliminate(matrix, 0, len(matrix), reflect)
    return signs
