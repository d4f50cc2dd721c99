"""What the methods that move rows between partitions share: keys and options."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame
from shoal._executor import get_executor
from shoal.base import Lazy
from shoal.dataframe._core import Collection

_Method = TypeVar("_Method", bound=Callable[..., Any])
_SHUFFLE_METHODS = (None, True, False, "tasks", "disk", "p2p")


def check_shuffle_method(shuffle_method: object) -> None:
    """Each of Dask's names stands for the engine's one exchange."""
    if shuffle_method not in _SHUFFLE_METHODS:
        raise ValueError(f"shuffle_method must be one of {_SHUFFLE_METHODS}, not {shuffle_method!r}")


def check_hints(**hints: Any) -> None:
    """These tune Dask's exchange. The engine's plans itself from the true sizes."""
    for name, value in hints.items():
        if value is not None and not (pd.api.types.is_number(value) and value > 0):
            raise ValueError(f"{name} must be a positive number, not {value!r}")


def splits_out(method: _Method) -> _Method:
    """Makes a method give its rows in `split_out` partitions, if that is a number."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    def split(*args: Any, **kwargs: Any) -> Any:
        result, count = method(*args, **kwargs), signature.bind(*args, **kwargs).arguments.get("split_out")
        return result if count is None or count is True else result.repartition(npartitions=count or 1)

    return cast(_Method, split)


def partition_count(npartitions: Any, source: Collection) -> int:
    """How many partitions were asked for, which by default is as many as there are."""
    if npartitions is None:
        return source.npartitions
    if not isinstance(npartitions, (int, np.integer)) or npartitions < 1:
        raise ValueError(f"npartitions must be a positive integer, not {npartitions!r}")
    return int(npartitions)


def listed(labels: Any) -> list[Any]:
    """One label or several, as a list. A tuple is one label."""
    return list(labels) if isinstance(labels, (list, set, pd.Index, np.ndarray)) else [labels]


def key_named(source: Any, label: Hashable) -> Expr:
    """The column with this label, or else the level of the index with this name."""
    if isinstance(label, (Lazy, pd.Series)):
        raise NotImplementedError(f"a key must be a label, not a {type(label).__name__}; assign it first")
    layout = source._layout
    labels = layout.columns if source.ndim == 2 else [layout.name]
    if label not in labels and label is not None and label in layout.index_names:
        return source._frame.index[layout.index_names.index(label)]
    positions = (source if source.ndim == 2 else source.to_frame())._positions([label])
    if len(positions) > 1:
        raise ValueError(f"a key must be one column, but {len(positions)} have the label {label!r}")
    return source._frame.column(positions[0])


def with_columns(frame: Frame, columns: Sequence[Expr]) -> Frame:
    """The frame with these columns, which have no labels."""
    return frame.select([f"<{position}>" for position in range(len(columns))], columns)


def settle_keys(frame: Frame, keys: Sequence[Expr]) -> None:
    """Make sure of the keys' dtypes, if they are guesses."""
    with_columns(frame.with_index([]), keys).settle(get_executor())


def shuffled(frame: Frame, keys: Sequence[Expr]) -> Frame:
    """As many partitions, with equal keys together."""
    return frame if frame.npartitions == 1 else frame.shuffle(list(keys), frame.npartitions)
