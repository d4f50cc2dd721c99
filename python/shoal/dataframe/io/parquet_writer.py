"""Writing Parquet files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from shoal._engine import ParquetFiles, Write
from shoal.dataframe._core import refuse
from shoal.dataframe.io._commit import HostEncoder, checked_names, run_write
from shoal.dataframe.io._paths import local_path

_SUFFIXES = (".parquet", ".parq", ".pq")
# Rows to look at for the type of a column of objects.
_SAMPLE_ROWS = 1000


@dataclass
class _Native:
    names: list[str]
    codec: str | None
    metadata: list[tuple[str, str]]


@dataclass
class _ByPyarrow:
    """For objects, for the user's own types, and for categories, whose order only pyarrow's writer keeps."""

    write_index: bool
    given: dict[str, pa.DataType]
    sampled: dict[str, pa.DataType]
    metadata: dict[bytes, bytes]
    options: dict[str, Any]

    def __call__(self, _: int, rows: Any, path: str) -> None:
        import pyarrow.parquet

        table = pa.Table.from_pandas(rows, preserve_index=self.write_index)
        fields = [field.with_type(self._type_of(field)) for field in table.schema]
        table = table.cast(pa.schema(fields, table.schema.metadata | self.metadata))
        pyarrow.parquet.write_table(table, path, **self.options)

    def _type_of(self, field: pa.Field) -> pa.DataType:
        own = self.sampled.get(field.name, field.type) if pa.types.is_null(field.type) else field.type
        return self.given.get(field.name, own)


def to_parquet(
    df: Any,
    path: Any,
    *,
    compression: Any = "snappy",
    write_index: bool = True,
    append: bool = False,
    overwrite: bool = False,
    partition_on: Any = None,
    name_function: Callable[[int], str] | None = None,
    schema: Any = "infer",
    custom_metadata: Mapping[Any, Any] | None = None,
    write_metadata_file: bool | None = None,
    ignore_divisions: bool = False,
    compute: bool = True,
    compute_kwargs: Mapping[str, Any] | None = None,
    engine: str | None = None,
    **options: Any,
) -> Any:
    """Write one Parquet file for each partition into a folder, and return their paths.

    The files appear together or not at all, so the frame may be reading the folder that it replaces. Other
    keywords are those of `pyarrow.parquet.write_table`.

    Parameters
    ----------
    append
        Add to the dataset, whose columns must be the same. Its index is not looked at, so there is nothing
        for `ignore_divisions` to turn off.
    overwrite
        Replace the whole dataset. Without it, a write that would leave old files among the new is refused.
    partition_on
        Columns whose values name `key=value` folders, and are not stored in the files.
    name_function
        Gives a file's name from its partition's number. By default it is `part.0.parquet` and so on.
    schema
        Arrow types for some or all columns, as a dict or a `pyarrow.Schema`.
    """
    refuse(
        engine=(None if engine in ("auto", "pyarrow") else engine, None),
        write_metadata_file=(bool(write_metadata_file), False),
    )
    if df.ndim != 2:
        raise TypeError("only a DataFrame can be written as Parquet; call to_frame() first")
    if append and overwrite:
        raise ValueError("pass append or overwrite, not both")
    path = local_path(path)
    keys = (
        []
        if partition_on is None
        else list(partition_on)
        if isinstance(partition_on, (list, tuple))
        else [partition_on]
    )
    folders = df[keys]._frame.columns
    data = df[[label for label in df.columns if label not in keys]] if keys else df
    if keys and not len(data.columns):
        raise ValueError("partition_on names every column, which leaves nothing to store")
    stored = pa.Schema.from_pandas(data._meta, preserve_index=write_index)
    metadata = {os.fsencode(key): os.fsencode(value) for key, value in (custom_metadata or {}).items()}
    if b"pandas" in metadata:
        raise ValueError("custom_metadata cannot have the key 'pandas', which describes the index")
    given = (
        {}
        if schema in ("infer", None)
        else dict(zip(schema.names, schema.types, strict=True))
        if isinstance(schema, pa.Schema)
        else dict(schema)
    )
    if unknown := set(given) - {*stored.names, *keys}:
        raise ValueError(f"schema names columns that are not there: {sorted(unknown)}")

    frame = data._frame if write_index else data._frame.with_index([])
    kinds = {expr.kind for expr in frame.index + frame.columns}
    encoder: object
    if given or options or isinstance(compression, Mapping) or kinds & {"category", "foreign"}:
        layout = data._layout if write_index else data._layout._replace(index_names=())
        options["compression"] = compression
        encoder = HostEncoder(_ByPyarrow(write_index, given, _sampled_types(data), metadata, options), layout)
    else:
        texts = [(key.decode(), value.decode()) for key, value in (stored.metadata | metadata).items()]
        encoder = _Native(stored.names, compression, texts)
        frame = frame.with_index([]).select(stored.names, frame.columns + frame.index)
    frame = frame.select(frame.names + [str(key) for key in keys], frame.columns + folders)

    first = _check_append(path, stored, keys) if append else 0
    name_of = name_function or "part.{}.parquet".format
    names = checked_names([name_of(first + position) for position in range(df.npartitions)])
    suffixes = {*_SUFFIXES, *filter(None, (os.path.splitext(name)[1] for name in names))}
    write = Write(
        path, ("", list(suffixes), False), "append" if append else "overwrite" if overwrite else "replace"
    )
    return run_write(write, frame, names, encoder, compute, compute_kwargs, [str(key) for key in keys])


def _sampled_types(data: Any) -> dict[str, pa.DataType]:
    """Types for the partitions in which a column of objects has no value, so that all files agree."""
    types = {}
    for label, dtype in data._meta.dtypes.items():
        # Sampling would call the user's functions a second time.
        if pd.api.types.is_object_dtype(dtype) and not data._frame.has_effects():
            types[str(label)] = pa.array(data[label].dropna().head(_SAMPLE_ROWS), from_pandas=True).type
    return types


def _family(kind: pa.DataType) -> str:
    """Types of one family can be read as one column."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return "number"
    return re.split(r"[^a-z]", str(kind).removeprefix("large_"))[0]


def _check_append(path: str, added: pa.Schema, keys: Sequence[Any]) -> int:
    """The number for the first new part, once the dataset is known to have these columns and folders."""
    try:
        files = ParquetFiles([path])
    except FileNotFoundError:
        return 0
    present = pa.ipc.open_stream(files.schema).schema
    if differing := set(present.names) ^ set(added.names):
        raise ValueError(f"cannot append to {path}: the columns {sorted(differing)} are not on both sides")
    for field in added:
        old, new = present.field(field.name).type, field.type
        if _family(old) != _family(new) and pa.null() not in (old, new):
            raise ValueError(
                f"cannot append to {path}: the column {field.name!r} holds {old} there, and {new} here"
            )
    folders = os.path.relpath(os.path.dirname(files.paths[0]), path).split(os.sep)
    if len(keys) != sum("=" in folder for folder in folders):
        raise ValueError(f"cannot append to {path}: it is not partitioned on {list(keys)}")
    numbers = (re.fullmatch(r"part\.([0-9]+)\.parquet", os.path.basename(file)) for file in files.paths)
    return max(
        [
            len({os.path.basename(file) for file in files.paths}),
            *(int(found[1]) + 1 for found in numbers if found),
        ]
    )
