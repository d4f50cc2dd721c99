"""pandas' version of each row-by-row function, for the dtypes that the engine has no kernel for."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import pandas as pd

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(operator, name)
        for name in "add sub mul truediv floordiv mod pow neg pos abs invert xor eq ne lt le gt ge".split()
    },
    "and": operator.and_,
    "or": operator.or_,
    "isna": pd.isna,
    "notna": pd.notna,
    "astype": pd.Series.astype,
}
