"""JSON files, read and written by pandas."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.io.common import get_handle, infer_compression

from shoal.base import compute
from shoal.dataframe._core import Collection, State, refuse
from shoal.dataframe._meta import is_blank, make_meta
from shoal.dataframe._results import Results, Tasks
from shoal.dataframe.io._commit import write_parts
from shoal.dataframe.io._folders import files_at
from shoal.dataframe.io._paths import local_path
from shoal.delayed import Delayed
from shoal.utils import parse_bytes

_SAMPLE = 2**20
_WITHOUT_ROW_LABELS = ("records", "values")


class _Block(NamedTuple):
    path: str
    span: tuple[int, int] | None
    """It has the lines that start in these bytes, or else the whole file."""

    def read(self, compression: Any) -> bytes:
        if self.span is None:
            with get_handle(self.path, "rb", compression=compression, is_text=False) as opened:
                return opened.handle.read()
        start, stop = self.span
        with open(self.path, "rb") as file:
            if start:
                file.seek(start - 1)
                file.readline()
            data = file.read(max(0, stop - file.tell()))
            return data + file.readline() if data and not data.endswith(b"\n") else data


class _Reader(NamedTuple):
    parse: Callable[..., pd.DataFrame]
    compression: Any
    encoding: str
    errors: str
    options: dict[str, Any]
    as_written: tuple[Hashable, ...] = ()
    """Columns with text that looks like numbers in some blocks but not in all."""

    def __call__(self, block: _Block) -> pd.DataFrame:
        data, options = block.read(self.compression), self.options
        if options["lines"] and not data.strip():
            return pd.DataFrame()
        if self.as_written:
            own = options.get("dtype")
            kept = dict.fromkeys(self.as_written, object)
            options = options | {"dtype": kept | (own if isinstance(own, dict) else {})}
        try:
            rows = self.parse(io.StringIO(data.decode(self.encoding, self.errors)), **options)
        except ValueError as error:
            raise ValueError(f"cannot read {block.path} as JSON: {error}") from error
        for label in rows.columns.intersection(self.as_written):
            rows[label] = rows[label].infer_objects()
        return rows

    def example(self, block: _Block) -> dict[Hashable, pd.Series | None]:
        """One value of each column, unless it has none."""
        return {
            label: None if is_blank(column) else column[:1].copy() for label, column in self(block).items()
        }

    def partition(
        self, block: _Block, columns: pd.Index, constants: dict[str, pd.Categorical]
    ) -> pd.DataFrame:
        rows = self(block)
        for label, value in constants.items():
            if label in rows:
                raise ValueError(
                    f"{block.path} has a column {label!r}; pass another name as include_path_column"
                )
            rows[label] = value.repeat(len(rows))
        # A record may leave a key out, and so may a whole block.
        return rows.reindex(columns=rows.columns.union(columns, sort=False))


def _survey(reader: _Reader, blocks: list[_Block]) -> tuple[_Reader, pd.DataFrame]:
    """The columns of all blocks together, and a reader that types each block as it would the whole."""
    examples = compute(
        *(Delayed(partial(reader.example, block), "read_json", (), internal=True) for block in blocks)
    )
    examples = (
        tuple(example for example in examples if any(value is not None for value in example.values()))
        or examples
    )
    columns, as_written = {}, []
    for label in dict.fromkeys(label for example in examples for label in example):
        values = [value for example in examples if (value := example.get(label)) is not None]
        texts = [value for value in values if value.dtype == "str"]
        if 0 < len(texts) < len(values):
            as_written.append(label)
        joined = pd.concat(texts or values or [pd.Series([np.nan])], ignore_index=True)
        columns[label] = joined.reindex(range(len(examples))).iloc[:0]
    filled = next((value for example in examples for value in example.values() if value is not None), None)
    meta = make_meta(pd.DataFrame(columns), None if filled is None else filled.index)
    return reader._replace(as_written=tuple(as_written)), meta


def _lines(orient: str, lines: bool | None) -> bool:
    if lines and orient != "records":
        raise ValueError(f"JSON lines need orient='records', not {orient!r}")
    return orient == "records" if lines is None else lines


def _blocks(path: str, blocksize: int | str | None, reader: _Reader) -> list[_Block]:
    if blocksize is None:
        return [_Block(path, None)]
    if (size := parse_bytes(blocksize)) < 1:
        raise ValueError(f"blocksize must be positive, not {blocksize!r}")
    is_plain = infer_compression(path, reader.compression) is None and "\n".encode(reader.encoding) == b"\n"
    if not (reader.options["lines"] and is_plain):
        raise ValueError(
            f"{path} cannot be cut into blocks, as only uncompressed JSON lines in an encoding "
            "like UTF-8 can; pass blocksize=None"
        )
    return [_Block(path, (start, start + size)) for start in range(0, os.path.getsize(path) or 1, size)]


def read_json(
    url_path: Any,
    orient: str = "records",
    lines: bool | None = None,
    storage_options: Any = None,
    blocksize: int | str | None = None,
    sample: int = _SAMPLE,
    encoding: str = "utf-8",
    errors: str = "strict",
    compression: Any = "infer",
    meta: Any = None,
    engine: Any = pd.read_json,
    include_path_column: bool | str = False,
    path_converter: Callable[[str], Any] | None = None,
    **kwargs: Any,
) -> Any:
    """A lazy frame from JSON files: by default JSON lines, and one partition for each file.

    Other keywords are those of pandas' `read_json`.

    Parameters
    ----------
    blocksize
        Cut JSON lines into partitions of about this many bytes.
    meta
        The columns. Any record may bring a new one, so without this it takes a pass over the files to
        find them, when they are first needed.
    engine
        The name of one of pandas' parsers, or a function like its `read_json`.
    """
    refuse(
        storage_options=(storage_options or None, None),
        sample=(sample, _SAMPLE),
        typ=(kwargs.get("typ", "frame"), "frame"),
        nrows=(kwargs.get("nrows"), None),
        chunksize=(kwargs.get("chunksize"), None),
    )
    parse = partial(pd.read_json, engine=engine) if isinstance(engine, str) else engine
    options = {"orient": orient, "lines": _lines(orient, lines), **kwargs}
    reader = _Reader(parse, compression, encoding, errors, options)
    paths = files_at(url_path, "[!._]*")
    blocks = [block for path in paths for block in _blocks(path, blocksize, reader)]
    declared = None if meta is None else make_meta(meta)

    labels = ["path" if include_path_column is True else include_path_column] if include_path_column else []
    if path_converter and not labels:
        raise ValueError("path_converter has no use without include_path_column")
    shown = {path: path_converter(path) if path_converter else path for path in paths}
    dtype = pd.CategoricalDtype(list(dict.fromkeys(shown.values())))

    def state() -> State:
        typed, empty = _survey(reader, blocks) if declared is None else (reader, declared)
        empty = empty.assign(**{label: pd.Categorical([], dtype=dtype) for label in labels})

        def task(block: _Block) -> Delayed:
            constants = {label: pd.Categorical([shown[block.path]], dtype=dtype) for label in labels}
            return Delayed(
                partial(typed.partition, block, empty.columns, constants), "read_json", (), internal=True
            )

        frame = Results(Tasks("read_json", list(map(task, blocks)))).like(empty)
        return (frame.reset_index(drop=True) if orient in _WITHOUT_ROW_LABELS else frame)._state

    return Collection._classes["frame"](state)


def _write(file_options: dict[str, Any], options: dict[str, Any], rows: Any, path: str) -> None:
    with get_handle(path, "w", **file_options) as opened:
        # pandas would write a blank line for no rows.
        if len(rows) or not options["lines"]:
            rows.to_json(opened.handle, **options)


def to_json(
    df: Any,
    url_path: Any,
    orient: str = "records",
    lines: bool | None = None,
    storage_options: Any = None,
    compute: bool = True,
    encoding: str = "utf-8",
    errors: str = "strict",
    compression: Any = "infer",
    compute_kwargs: Mapping[str, Any] | None = None,
    name_function: Callable[[int], str] | None = None,
    **kwargs: Any,
) -> Any:
    """Write one file for each partition, by default of JSON lines, and return their paths.

    `url_path` is a folder, or a pattern whose `*` stands for each partition's number. The files appear
    together or not at all. Other keywords are those of pandas' `to_json`.
    """
    refuse(storage_options=(storage_options or None, None), mode=(kwargs.get("mode", "w"), "w"))
    path = local_path(url_path)
    if compression == "infer":
        compression = infer_compression(path, compression) if "*" in path else None
    file_options = {"encoding": encoding, "errors": errors, "compression": compression}
    write = partial(_write, file_options, {"orient": orient, "lines": _lines(orient, lines), **kwargs})
    return write_parts(
        df, path, ".part", write, name_function=name_function, compute=compute, compute_kwargs=compute_kwargs
    )
