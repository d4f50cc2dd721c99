"""JSON files, read and written by pandas."""

from __future__ import annotations

import io
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from pandas.io.common import get_handle, infer_compression

from shoal._files import File, find, locate
from shoal.dataframe._core import Collection, State, refuse
from shoal.dataframe._meta import make_meta
from shoal.dataframe.io._commit import write_parts
from shoal.dataframe.io._line_blocks import Block, PathColumn, blocks_of, can_cut, read_blocks

_SAMPLE = 2**20
_WITHOUT_ROW_LABELS = ("records", "values")


class _Reader(NamedTuple):
    parse: Callable[..., pd.DataFrame]
    compression: Any
    encoding: str
    errors: str
    options: dict[str, Any]

    def __call__(self, block: Block, as_written: tuple[Hashable, ...]) -> pd.DataFrame:
        data, options = block.read(self.compression), self.options
        if options["lines"] and not data.strip():
            return pd.DataFrame()
        if as_written:
            own = options.get("dtype")
            kept = dict.fromkeys(as_written, object)
            options = options | {"dtype": kept | (own if isinstance(own, dict) else {})}
        try:
            rows = self.parse(io.StringIO(data.decode(self.encoding, self.errors)), **options)
        except ValueError as error:
            raise ValueError(f"cannot read {block.path} as JSON: {error}") from error
        for label in rows.columns.intersection(as_written):
            rows[label] = rows[label].infer_objects()
        return rows


def _lines(orient: str, lines: bool | None) -> bool:
    if lines and orient != "records":
        raise ValueError(f"JSON lines need orient='records', not {orient!r}")
    return orient == "records" if lines is None else lines


def _blocks(file: File, blocksize: int | str | None, reader: _Reader) -> list[Block]:
    if blocksize is not None and not (
        reader.options["lines"] and can_cut(file.path, reader.compression, reader.encoding)
    ):
        raise ValueError(
            f"{file.path} cannot be cut into blocks, as only uncompressed JSON lines in an encoding "
            "like UTF-8 can; pass blocksize=None"
        )
    return blocks_of(file, blocksize)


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
    sample
        A hint on how much to read for the columns, which here come from all records.
    meta
        The columns. Any record may bring a new one, so without this it takes a pass over the files to
        find them, when they are first needed.
    engine
        The name of one of pandas' parsers, or a function like its `read_json`.
    """
    refuse(
        typ=(kwargs.get("typ", "frame"), "frame"),
        nrows=(kwargs.get("nrows"), None),
        chunksize=(kwargs.get("chunksize"), None),
    )
    parse = partial(pd.read_json, engine=engine) if isinstance(engine, str) else engine
    options = {"orient": orient, "lines": _lines(orient, lines), **kwargs}
    reader = _Reader(parse, compression, encoding, errors, options)
    files = find(url_path, storage_options, "[!._]*")
    blocks = [block for file in files for block in _blocks(file, blocksize, reader)]
    declared = None if meta is None else make_meta(meta)

    path_column = PathColumn.of(include_path_column, files, path_converter)

    def state() -> State:
        frame = read_blocks("read_json", reader, blocks, declared, path_column)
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
    refuse(mode=(kwargs.get("mode", "w"), "w"))
    target = locate(url_path, storage_options)
    if compression == "infer":
        compression = infer_compression(target.path, compression) if "*" in target.path else None
    file_options = {"encoding": encoding, "errors": errors, "compression": compression}
    write = partial(_write, file_options, {"orient": orient, "lines": _lines(orient, lines), **kwargs})
    return write_parts(
        df,
        target,
        ".part",
        write,
        name_function=name_function,
        compute=compute,
        compute_kwargs=compute_kwargs,
    )
