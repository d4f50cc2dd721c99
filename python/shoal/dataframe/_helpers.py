"""What the engine asks pandas to do where it has no kernel. Columns come and go as tables."""

from __future__ import annotations

import codecs
import datetime
import inspect
import numbers
import pickle
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shoal._engine import Table
from shoal.dataframe import _convert
from shoal.dataframe._convert import only_column, table_of
from shoal.dataframe._functions import FUNCTIONS, TAKE_LISTS
from shoal.dataframe._layout import Layout, to_table


def apply(function: str | Callable[..., Any], are_scalars: bytes, *tables: Table) -> Table:
    columns = [only_column(table) for table in tables]
    if function in TAKE_LISTS:
        are_scalars = bytes(len(tables))
    operands = [
        _plain(column.iloc[0]) if is_scalar else column
        for column, is_scalar in zip(columns, are_scalars, strict=True)
    ]
    return table_of((FUNCTIONS[function] if isinstance(function, str) else function)(*operands))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, (np.bool_, np.integer, np.floating)) else value


def take(column: Table, rows: Table) -> Table:
    values, positions = only_column(column), only_column(rows).to_numpy(np.int64, na_value=-1)
    taken = pd.api.extensions.take(values._values, positions, allow_fill=True)
    return table_of(pd.Series(taken, dtype=taken.dtype, copy=False))


def concat(*columns: Table) -> Table:
    pieces = [only_column(column) for column in columns]
    if len({piece.dtype.kind == "b" for piece in pieces}) > 1:
        # pandas would turn the booleans into numbers here, but keeps them in a column of results.
        pieces = [piece.astype(object) for piece in pieces]
    return table_of(pd.concat(pieces, ignore_index=True))


def from_arrow(column: Table, like: Table) -> Table:
    array, dtype = pa.array(column.arrow_column()), only_column(like).dtype
    if hasattr(dtype, "__from_arrow__"):
        is_typed = pa.types.is_null(array.type) or pa.types.is_dictionary(array.type)
        return table_of(
            pd.Series(array.to_pylist(), dtype=dtype) if is_typed else pd.Series(dtype.__from_arrow__(array))
        )
    if (
        pa.types.is_null(array.type)
        or pa.types.is_large_string(array.type)
        or pa.types.is_dictionary(array.type)
    ):
        return table_of(_convert.objects(array.to_pylist()))
    return table_of(array.to_pandas().astype(dtype))


def notna(column: Table) -> Table:
    return table_of(only_column(column).notna())


def mask(column: Table) -> Table:
    values = only_column(column)
    if len(values) and values.dtype == object and values.isna().any():
        raise ValueError("a mask of objects cannot have missing values; fill them first")
    if len(values) and pd.api.types.infer_dtype(values) != "boolean":
        raise TypeError(f"a mask must hold booleans, not {values.dtype}")
    return table_of(values.astype("boolean"))


def objects(column: Table) -> Table:
    return table_of(_convert.objects(only_column(column).to_numpy(object, na_value=np.nan)))


def integer_objects(column: Table) -> Table:
    texts = only_column(column).tolist()
    return table_of(_convert.objects(int(text) if isinstance(text, str) else np.nan for text in texts))


def factorize(column: Table) -> Table:
    return table_of(pd.Series(only_column(column).factorize()[0]))


def key_table(column: Table) -> dict[Any, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(only_column(column).tolist()))}


def look_up(table: dict[Any, int], column: Table) -> Table:
    return Table([np.array([table.get(key, -1) for key in only_column(column).tolist()], dtype=np.int64)])


def spelling(column: Table) -> Table:
    """Text that is the same for equal objects, in every process, for the engine to hash."""
    values = only_column(column)
    return table_of(pd.Series([*map(_spelling, values)], dtype="str").mask(values.isna()))


def _spelling(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return ",".join(map(_spelling, value))
    if isinstance(value, (numbers.Number, np.bool_)):
        return str(hash(value))
    # Other hashes are salted in each process. These are plain data, or else all go to one partition.
    return str(value) if isinstance(value, bytes) or type(value) is datetime.date else ""


def ranks(column: Table) -> Table:
    """Integers in the order of the values, missing where they are."""
    codes = only_column(column).factorize(sort=True)[0]
    return table_of(pd.Series(pd.arrays.IntegerArray(codes, codes < 0)))


def floats(statistic: str, column: Table) -> Table:
    values = only_column(column)
    # Raises pandas' own error for values that have no such statistic, text that spells a number too.
    getattr(values.dropna().iloc[:2], statistic)()
    if values.dtype == object and pd.api.types.infer_dtype(values) in ("string", "mixed", "mixed-integer"):
        raise TypeError(f"cannot take the {statistic} of objects that are not all numbers")
    return table_of(pd.Series(values.to_numpy(np.float64, na_value=np.nan)))


def reduce(statistic: str, column: Table, ids: Table, groups: Table) -> Table:
    values, count = only_column(column), len(groups)
    if not len(values):
        answer = getattr(values, statistic)()
        is_like_values = statistic not in ("any", "all") and (not count or pd.isna(answer))
        return table_of(values.reindex(range(count)) if is_like_values else pd.Series([answer]).iloc[:count])
    keys = only_column(ids).to_numpy()
    if values.dtype != object or statistic in ("any", "all"):
        return table_of(getattr(values.groupby(keys), statistic)())
    present = values.notna().to_numpy()
    answers = getattr(values[present].groupby(keys[present]), statistic)()
    return table_of(answers.astype(object).reindex(range(count)))


def align(how: str, levels: int, *tables: Table) -> Table:
    """The tables side by side, by their labels."""
    frames = []
    for table in tables:
        parts = table.take_columns()
        layout = Layout("frame", pd.RangeIndex(len(parts) - levels), index_names=(None,) * levels)
        frames.append(layout.to_pandas(Table(parts)))
    index = frames[0].index
    if how == "outer" and len(frames) == 2:
        frames = list(frames[0].align(frames[1], axis=0))
    else:
        for frame in frames[1:] if how == "outer" else ():
            index = index.union(frame.index)
        frames = [frame if frame.index.equals(index) else frame.reindex(index) for frame in frames]
    return to_table(pd.concat([frame.set_axis(frames[0].index) for frame in frames], axis=1))


def pickled_by_value(array: Any) -> bytes | None:
    """None if a copy would not do: an object is equal only to itself, or cannot be pickled."""
    if array.dtype == object and any(
        inspect.getattr_static(kind, "__eq__") is vars(object)["__eq__"]
        and kind not in (type(None), type(pd.NA))
        for kind in set(map(type, array))
    ):
        return None
    try:
        return pickle.dumps(array, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError, RecursionError, TypeError):
        return None


def warn(message: str) -> None:
    warnings.warn(message, pd.errors.ParserWarning, stacklevel=2)


# A lone surrogate is invalid UTF-8, so the engine finds it and names its line and column.
codecs.register_error("shoal.mark", lambda error: ("\udc80", error.end))


def decoder(encoding: str, errors: str) -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder(encoding)("shoal.mark" if errors == "strict" else errors)


def decode(stream: codecs.IncrementalDecoder, data: bytes) -> bytes:
    return stream.decode(data, final=not data).encode("utf-8", "surrogatepass")
