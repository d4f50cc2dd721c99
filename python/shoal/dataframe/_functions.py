"""pandas' version of each row-by-row function, for the dtypes that the engine has no kernel for."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import pandas as pd

_OPERATORS = (
    *(
        operator.add,
        operator.sub,
        operator.mul,
        operator.truediv,
        operator.floordiv,
        operator.mod,
        operator.pow,
    ),
    *(operator.neg, operator.pos, operator.abs, operator.invert, operator.xor),
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in _OPERATORS},
    "and": operator.and_,
    "or": operator.or_,
    "isna": pd.isna,
    "notna": pd.notna,
    "infer_objects": pd.Series.infer_objects,
    "astype": pd.Series.astype,
}

TAKE_LISTS = {"cast", "isin", "replace"}
"""Functions whose constant arguments are whole columns, which arrive as Series."""
