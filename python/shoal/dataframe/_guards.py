"""Checks of a whole frame that run when its rows are computed, not when the plan is written."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from shoal._engine import Expr, Frame


@dataclass(frozen=True)
class _Guard:
    error: type[Exception]
    argument: object

    def __call__(self, holds: pd.Series) -> pd.Series:
        if not holds.all():
            raise self.error(self.argument)
        return holds.astype(bool)


def guarded(frame: Frame, name: str, condition: Expr, error: type[Exception], argument: object) -> Frame:
    """The same rows, which raise `error(argument)` unless the scalar `condition` is true."""
    return frame.filter(Expr.call(name, [condition], _Guard(error, argument)))
