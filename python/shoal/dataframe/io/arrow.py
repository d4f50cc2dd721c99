"""The Arrow C stream interface, which Polars, DuckDB, pyarrow and others speak."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from shoal.base import compute
from shoal.dataframe.io.memory import from_pandas


def from_arrow(data: Any, npartitions: int | None = None) -> Any:
    """A lazy frame that holds the rows of any object with `__arrow_c_stream__`. They are read now."""
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"a {type(data).__name__} does not have __arrow_c_stream__")
    return from_pandas(pa.RecordBatchReader.from_stream(data).read_all().to_pandas(), npartitions, sort=False)


def stream(df: Any) -> pa.RecordBatchReader:
    """The partitions as record batches, computed a few at a time as they are read."""
    frame = df.to_frame() if df.ndim == 1 else df
    keeps_index = frame._layout.index_names != (None,) or frame._frame.index[0].kind != "integer"
    parts, width = frame.to_delayed(), os.cpu_count() or 1

    def tables() -> Iterator[pa.Table]:
        for start in range(0, len(parts), width):
            for rows in compute(*parts[start : start + width]):
                if len(rows):
                    yield pa.Table.from_pandas(rows, preserve_index=keeps_index)

    # Only real rows show the types of objects.
    later = tables()
    first = next(later, None)
    schema = pa.Schema.from_pandas(frame._meta, preserve_index=keeps_index) if first is None else first.schema
    every = () if first is None else itertools.chain([first], later)
    return pa.RecordBatchReader.from_batches(
        schema, (batch for table in every for batch in table.cast(schema).to_batches())
    )
