"""Writing Parquet files."""

from __future__ import annotations

import functools
import importlib
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from shoal._engine import ParquetFiles, Write, staged_files
from shoal._files import Location, find, locate, open_file
from shoal._writing import checked_names, write_part
from shoal.dataframe.io._backends import check_engine
from shoal.dataframe.io._commit import HostEncoder, run_write
from shoal.dataframe.io._filesystems import on_filesystem
from shoal.dataframe.io._parquet_summary import SUMMARIES, write_summaries

_SUFFIXES = (".parquet", ".parq", ".pq")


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
    metadata: dict[bytes, bytes]
    options: dict[str, Any]

    def __call__(self, _: int, rows: Any, path: str) -> None:
        table = pa.Table.from_pandas(rows, preserve_index=self.write_index)
        fields = [field.with_type(self.given.get(field.name, field.type)) for field in table.schema]
        _parquet().write_table(
            table.cast(pa.schema(fields, table.schema.metadata | self.metadata)), path, **self.options
        )


def _parquet() -> Any:
    return importlib.import_module("pyarrow.parquet")


def _give_one_schema(options: dict[str, Any], commit: bytes, names: list[str]) -> None:
    """A type that comes from values may differ between files, and other readers trust the first one's."""
    files = staged_files(commit, names)
    if len(files) < 2 or ParquetFiles(files).has_one_schema:
        return
    schemas = []
    for file in files:
        with open_file(file) as opened:
            schemas.append(_parquet().read_schema(opened))
    try:
        common = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise TypeError(
            f"the partitions cannot be given one schema: {error}; use astype or schema="
        ) from None
    for name, file, schema in zip(names, files, schemas, strict=True):
        if not schema.equals(common):
            with open_file(file) as opened:
                table = _parquet().ParquetFile(opened).read().cast(common)
            write_part(commit, name, functools.partial(_parquet().write_table, table, **options))


def _review(options: dict[str, Any], summarises: bool, commit: bytes, names: list[str]) -> None:
    _give_one_schema(options, commit, names)
    if summarises:
        # The commit moves the files of this very list.
        names += write_summaries(commit, names)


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
    storage_options: Mapping[str, Any] | None = None,
    filesystem: Any = None,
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
    write_metadata_file
        Also write `_metadata` and `_common_metadata`, for readers that want them. An append cannot.
    """
    check_engine(engine)
    for name in options:
        if name not in inspect.signature(_parquet().write_table).parameters:
            hint = {"index": "; use write_index", "partition_cols": "; use partition_on"}.get(name, "")
            raise TypeError(f"to_parquet() got an unexpected keyword argument {name!r}{hint}")
    if df.ndim != 2:
        raise TypeError("only a DataFrame can be written as Parquet; call to_frame() first")
    if append and overwrite:
        raise ValueError("pass append or overwrite, not both")
    target = locate(*on_filesystem(path, filesystem, storage_options))
    keys = (
        []
        if partition_on is None
        else list(partition_on)
        if isinstance(partition_on, (list, tuple))
        else [partition_on]
    )
    folders = [df._frame.uniform(column) for column in df[keys]._frame.columns]
    data = df[[label for label in df.columns if label not in keys]] if keys else df
    if keys and not len(data.columns) and not (write_index and any(df._layout.index_names)):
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
    codec = {"compression": compression}
    encoder: object
    if given or options or isinstance(compression, Mapping) or kinds & {"category", "foreign"}:
        layout = data._layout if write_index else data._layout._replace(index_names=())
        encoder = HostEncoder(_ByPyarrow(write_index, given, metadata, options | codec), layout)
    else:
        texts = [(key.decode(), value.decode()) for key, value in (stored.metadata | metadata).items()]
        encoder = _Native(stored.names, compression, texts)
        frame = frame.with_index([]).select(stored.names, frame.columns + frame.index)
    frame = frame.select(frame.names + [str(key) for key in keys], frame.columns + folders)

    first = _check_append(target, stored, keys) if append else 0
    if first and write_metadata_file:
        raise NotImplementedError("an append cannot write _metadata; it removes the one that is there")
    if not (name_function is None or callable(name_function)):
        raise ValueError(f"name_function must be a function of the partition's number, not {name_function!r}")
    name_of = name_function or "part.{}.parquet".format
    names = checked_names([name_of(first + position) for position in range(df.npartitions)])
    suffixes = {*_SUFFIXES, *filter(None, (os.path.splitext(name)[1] for name in names))}
    summaries = SUMMARIES if write_metadata_file else ()
    write = Write(
        target,
        ("", list(suffixes), False),
        "append" if append else "overwrite" if overwrite else "replace",
        None if keys else [*names, *summaries],
        summaries,
    )
    if overwrite:
        _check_only_parts(write, target.path, names)
    review = functools.partial(_review, options | codec, bool(write_metadata_file))
    return run_write(
        write, frame, names, encoder, compute, compute_kwargs, [str(key) for key in keys], review
    )


def _check_only_parts(write: Write, path: str, names: Sequence[str]) -> None:
    """Every writer numbers its parts, so a file such as `customers.parquet` is a dataset of its own."""
    for name in write.old_parts():
        if name.endswith(_SUFFIXES) and name not in names and not re.search("[0-9/]", name):
            write.close()
            raise ValueError(
                f"will not overwrite {path}: {name} in it is not part of the dataset; "
                "write to a folder of its own"
            )


def _can_join(old: pa.DataType, new: pa.DataType) -> bool:
    """Whether a reader that goes by the old files' type reads the new ones without loss."""
    old, new = (kind.value_type if pa.types.is_dictionary(kind) else kind for kind in (old, new))
    if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in (old, new)):
        return bool(np.can_cast(new.to_pandas_dtype(), old.to_pandas_dtype()))
    if pa.types.is_timestamp(old) and pa.types.is_timestamp(new):
        return (old.tz is None) == (new.tz is None)
    return pa.null() in (old, new) or str(old).replace("large_", "") == str(new).replace("large_", "")


def _check_append(target: Location, added: pa.Schema, keys: Sequence[Any]) -> int:
    """The number for the first new part, once the dataset is known to have these columns and folders."""
    path = target.path
    try:
        files = ParquetFiles(find(target, in_folder="**"))
    except FileNotFoundError:
        return 0
    present = pa.ipc.open_stream(files.schema).schema
    if differing := set(present.names) ^ set(added.names):
        raise ValueError(f"cannot append to {path}: the columns {sorted(differing)} are not on both sides")
    for field in added:
        old, new = present.field(field.name).type, field.type
        if not _can_join(old, new):
            raise ValueError(
                f"cannot append to {path}: the column {field.name!r} holds {old} there, "
                f"and {new} here; use astype"
            )
    folders = os.path.relpath(os.path.dirname(files.paths[0]), path).split(os.sep)
    if [*map(str, keys)] != [unquote(folder.partition("=")[0]) for folder in folders if "=" in folder]:
        raise ValueError(f"cannot append to {path}: it is not partitioned on {list(keys)}")
    numbers = (re.fullmatch(r"part\.([0-9]+)\.parquet", os.path.basename(file)) for file in files.paths)
    return max(
        [
            len({os.path.basename(file) for file in files.paths}),
            *(int(found[1]) + 1 for found in numbers if found),
        ]
    )
