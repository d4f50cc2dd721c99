"""What the arguments of a group-by and of its `agg` stand for."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Expr
from shoal.dataframe._aggregation import Aggregation
from shoal.dataframe._elementwise import as_lazy
from shoal.dataframe._group_tables import (
    Collect,
)
from shoal.dataframe._statistics import Statistic
from shoal.dataframe._unlabelled import as_operand

How = Statistic | Aggregation | Collect
Entry = tuple[Hashable, Expr, How]
NAMED = (
    *("sum", "prod", "mean", "median", "min", "max", "count", "size"),
    *("var", "std", "sem", "first", "last", "any", "all", "nunique"),
)
_BY_FUNCTION: dict[object, str] = {sum: "sum", min: "min", max: "max", len: "size", np.size: "size"}
_BY_FUNCTION |= {getattr(np, name): name for name in ("sum", "prod", "mean", "min", "max", "var", "std")}


def statistic_of(how: Any) -> tuple[str, How]:
    """The label and the statistic of one entry of `agg`."""
    if isinstance(how, Aggregation):
        return how.name, how
    name = how if isinstance(how, str) else _BY_FUNCTION.get(how) if isinstance(how, Hashable) else None
    if name not in NAMED:
        if collect := Collect.of(how):
            return collect.name, collect
        raise ValueError(
            f"cannot aggregate with {how!r}; pass a function, an Aggregation or one of {', '.join(NAMED)}"
        )
    # NumPy's own variance has no correction, and pandas calls it as it is.
    return getattr(how, "__name__", name), Statistic(name, 0 if how in (np.var, np.std) else None)


def statistics_of(hows: Sequence[Any]) -> list[tuple[str, How]]:
    """Those of a list, in which pandas numbers the lambdas."""
    numbers = count()
    return [
        (f"<lambda_{next(numbers)}>" if name == "<lambda>" and len(hows) > 1 else name, how)
        for name, how in map(statistic_of, hows)
    ]


def numbers_in(values: Any) -> Any:
    """What `numeric_only=True` keeps."""
    if values.ndim == 2:
        values._settle()
        return values._numeric()
    if not pd.api.types.is_numeric_dtype(values.dtype):
        raise TypeError(f"numeric_only=True needs numbers, but this Series holds {values.dtype}")
    return values


def as_key(source: Any, key: Any) -> Any:
    """A label as it is, and anything else as a lazy series."""
    if isinstance(key, pd.Grouper):
        raise NotImplementedError("cannot group by a Grouper; pass its key, or use resample or dt.floor")
    if callable(key) or isinstance(key, dict):
        return source.index.to_series().map(key)
    return as_lazy(as_operand(source, key))
