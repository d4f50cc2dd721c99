"""Factorisations and solvers that work on panels: runs of whole columns, one or two of which a task holds.

Since a task sees all rows, it can choose pivots as LAPACK does, whatever the array's chunks are.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from shoal._engine import Task
from shoal.array._algorithms._blas import sharing_blas
from shoal.array._algorithms._dense import adjoint, pivoted_lu, substituted
from shoal.array._algorithms._regions import most_values
from shoal.array._chunks import regular, spans
from shoal.array._core import Array
from shoal.array._sources import from_tasks

# BLAS is slow on narrower panels.
_GOOD_WIDTH = 256


class Panels:
    """The tasks that give a matrix's panels. Their values are shared, so no step writes to its operands."""

    def __init__(self, x: Array) -> None:
        self.rows, self.meta = x.shape[0], x._meta
        self.widths = regular(x.shape[1], self.width_for(x))
        self.starts = [start for start, _ in spans(self.widths)]
        self.tasks: list[Any] = x.rechunk((-1, self.widths))._block_plans()

    @staticmethod
    def width_for(x: Array) -> int:
        return max(1, min(max(x.chunksize[1], _GOOD_WIDTH), most_values(x.dtype) // max(1, x.shape[0])))

    def step(self, function: Callable[..., Any], *operands: Any, at_once: int | None = None) -> Task:
        shared = partial(sharing_blas, at_once or len(self.tasks), function)
        return Task(shared, function.__name__.strip("_"), operands, traverse=False)

    def update(self, function: Callable[..., Any], *operands: Any, first: int = 0) -> None:
        """Pass the panels from `first` on through a function."""
        later = self.tasks[first:]
        self.tasks[first:] = [self.step(function, *operands, panel, at_once=len(later)) for panel in later]

    def array(self, name: str, tasks: Sequence[Any] | None = None, rows: int | None = None) -> Array:
        chunks = [(self.rows if rows is None else rows,), self.widths]
        return from_tasks(name, self.tasks if tasks is None else tasks, chunks, self.meta)


def _factor_cholesky(start: int, panel: Any) -> Any:
    stop, factor = start + panel.shape[1], np.zeros_like(panel)
    factor[start:stop] = np.linalg.cholesky(panel[start:stop])
    factor[stop:] = adjoint(substituted(factor[start:stop], adjoint(panel[stop:]), lower=True))
    return factor


def _update_cholesky(factor: Any, start: int, panel: Any) -> Any:
    result = np.zeros_like(panel)
    result[start:] = panel[start:] - factor[start:] @ adjoint(factor[start : start + panel.shape[1]])
    return result


def lower_cholesky(x: Array) -> Array:
    panels = Panels(x)
    tasks = panels.tasks
    for at, start in enumerate(panels.starts):
        tasks[at] = panels.step(_factor_cholesky, start, tasks[at])
        for later in range(at + 1, len(tasks)):
            tasks[later] = panels.step(_update_cholesky, tasks[at], panels.starts[later], tasks[later])
    return panels.array("cholesky")


def _substitute(start: int, lower: bool, unit: bool, triangle: Any, b: Any) -> Any:
    own = slice(start, start + triangle.shape[1])
    rest, x = slice(own.stop, None) if lower else slice(start), b.copy()
    x[own] = substituted(triangle[own], b[own], lower, unit)
    x[rest] -= triangle[rest] @ x[own]
    return x


def _solve_triangle(triangle: Panels, b: Panels, lower: bool, unit: bool) -> None:
    for start, panel in list(zip(triangle.starts, triangle.tasks, strict=True))[:: 1 if lower else -1]:
        b.update(_substitute, start, lower, unit, panel)


def triangular_solution(a: Array, b: Array, lower: bool, unit: bool) -> Array:
    x = Panels(b)
    _solve_triangle(Panels(a), x, lower, unit)
    return x.array("solve_triangular")


def _factor_lu(start: int, panel: Any) -> tuple[Any, Any]:
    factors, order = pivoted_lu(panel[start:])
    return np.concatenate([panel[:start], factors]), np.concatenate([np.arange(start), start + order])


def _update_lu(start: int, factored: tuple[Any, Any], panel: Any) -> Any:
    factors, order = factored
    return _substitute(start, True, True, factors, panel[order])


def _part(position: int, pair: tuple[Any, Any]) -> Any:
    return pair[position]


def _eliminated(a: Panels, b: Panels | None = None) -> list[Task]:
    """Leave U and L in `a`, and do the same to the rows of `b`. Returns the rows' order at each step."""
    orders = []
    for at, start in enumerate(a.starts):
        factored = a.step(_factor_lu, start, a.tasks[at])
        a.tasks[at] = a.step(_part, 0, factored)
        orders.append(a.step(_part, 1, factored))
        a.update(_update_lu, start, factored, first=at + 1)
        if b is not None:
            b.update(_update_lu, start, factored)
    return orders


def solution(a: Array, b: Array) -> Array:
    factors, x = Panels(a), Panels(b)
    if len(factors.tasks) == len(x.tasks) == 1:
        x.update(np.linalg.solve, *factors.tasks)
    else:
        _eliminated(factors, x)
        _solve_triangle(factors, x, lower=False, unit=False)
    return x.array("solve")


def _composed(first: Any, then: Any) -> Any:
    return first[then]


def _lower(start: int, factors: Any, later_order: Any) -> Any:
    ordered = factors if later_order is None else factors[later_order]
    return np.tril(ordered, -start - 1) + np.eye(len(factors), factors.shape[1], -start, factors.dtype)


def _upper(start: int, rows: int, factors: Any) -> Any:
    return np.triu(factors[:rows], -start)


def _permutation(start: int, stop: int, dtype: Any, order: Any) -> Any:
    return (np.arange(len(order))[:, None] == order[start:stop]).astype(dtype)


def lu_factors(x: Array) -> tuple[Array, Array, Array]:
    panels = Panels(x)
    order, lower = None, []
    steps = list(zip(_eliminated(panels), panels.starts, panels.tasks, strict=True))
    for own, start, factors in reversed(steps):
        lower.append(panels.step(_lower, start, factors, order))
        order = own if order is None else panels.step(_composed, own, order)
    upper = [panels.step(_upper, start, panels.rows, factors) for _, start, factors in steps]
    permutation = [panels.step(_permutation, *span, x.dtype, order) for span in spans(panels.widths)]
    return panels.array("lu", permutation), panels.array("lu", lower[::-1]), panels.array("lu", upper)


def _factor_qr(start: int, panel: Any) -> tuple[Any, tuple[Any, Any]]:
    """The panel of R, and V and T for which I - V T V* is the product of the reflections."""
    raw, scales = np.linalg.qr(panel[start:], "raw")
    vectors = np.tril(raw.T, -1) + np.eye(*raw.T.shape, dtype=raw.dtype)
    weights = substituted(
        scales[:, None] * (adjoint(vectors) @ vectors), np.diag(scales), lower=False, unit=True
    )
    return np.concatenate([panel[:start], np.triu(raw.T[: len(scales)])]), (vectors, weights)


def _reflect(start: int, undoes: bool, reflections: tuple[Any, Any], panel: Any) -> Any:
    (vectors, weights), result = reflections, panel.copy()
    result[start:] -= vectors @ (
        (weights if undoes else adjoint(weights)) @ (adjoint(vectors) @ panel[start:])
    )
    return result


def _padded(rows: int, panel: Any) -> Any:
    return np.pad(panel, ((0, rows - len(panel)), (0, 0)))


def _identity(rows: int, start: int, stop: int, dtype: Any) -> Any:
    return np.eye(rows, stop - start, -start, dtype)


def qr_factors(x: Array) -> tuple[Array, Array]:
    """For a matrix that is not wider than it is tall."""
    panels = Panels(x)
    upper, steps = [], []
    for at, start in enumerate(panels.starts):
        factored = panels.step(_factor_qr, start, panels.tasks[at])
        upper.append(panels.step(_padded, x.shape[1], panels.step(_part, 0, factored)))
        steps.append((at, start, panels.step(_part, 1, factored)))
        panels.update(_reflect, start, False, steps[-1][2], first=at + 1)
    panels.tasks = [panels.step(_identity, panels.rows, *span, x.dtype) for span in spans(panels.widths)]
    for at, start, reflections in reversed(steps):
        panels.update(_reflect, start, True, reflections, first=at)
    return panels.array("qr"), panels.array("qr", upper, x.shape[1])
