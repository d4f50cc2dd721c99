"""Files of lines that pandas parses block by block, with the columns and types that the whole would have."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from pandas.io.common import get_handle, infer_compression

from shoal._files import File, open_file
from shoal.base import compute
from shoal.dataframe._meta import is_blank, make_meta
from shoal.dataframe._results import Results, Tasks
from shoal.delayed import Delayed
from shoal.utils import parse_bytes


class Block(NamedTuple):
    file: File
    span: tuple[int, int] | None
    """It has the lines that start in these bytes, or else the whole file."""

    @property
    def path(self) -> str:
        return self.file.path

    def read(self, compression: Any) -> bytes:
        with open_file(self.file) as file:
            if self.span is None:
                method = infer_compression(self.path, compression) if compression == "infer" else compression
                with get_handle(file, "rb", compression=method, is_text=False) as opened:
                    return opened.handle.read()
            start, stop = self.span
            if start:
                file.seek(start - 1)
                file.readline()
            data = file.read(max(0, stop - file.tell()))
            return data + file.readline() if data and not data.endswith(b"\n") else data


class Reader(Protocol):
    def __call__(self, block: Block, as_written: tuple[Hashable, ...]) -> pd.DataFrame:
        """`as_written` are the columns to leave as text, though in this block they may look like numbers."""


def can_cut(path: str, compression: Any, encoding: str) -> bool:
    return infer_compression(path, compression) is None and "\n".encode(encoding) == b"\n"


def blocks_of(file: File, blocksize: int | str | None) -> list[Block]:
    if blocksize is None:
        return [Block(file, None)]
    if (size := parse_bytes(blocksize)) < 1:
        raise ValueError(f"blocksize must be positive, not {blocksize!r}")
    return [Block(file, (start, start + size)) for start in range(0, file.size or 1, size)]


class PathColumn(NamedTuple):
    labels: list[Any]
    """One, or none if there is no such column."""
    shown: dict[str, Any]
    dtype: pd.CategoricalDtype

    @classmethod
    def of(
        cls, include: bool | str, files: list[File], converter: Callable[[str], Any] | None = None
    ) -> PathColumn:
        labels = ["path" if include is True else include] if include else []
        if converter and not labels:
            raise ValueError("path_converter has no use without include_path_column")
        shown = {file.path: converter(file.path) if converter else file.path for file in files}
        return cls(labels, shown, pd.CategoricalDtype(list(dict.fromkeys(shown.values()))))

    def values(self, *paths: str) -> dict[str, pd.Categorical]:
        shown = [self.shown[path] for path in paths]
        return {label: pd.Categorical(shown, dtype=self.dtype) for label in self.labels}


def _example(reader: Reader, block: Block) -> dict[Hashable, pd.Series | None]:
    """One value of each column, unless it has none."""
    return {
        label: None if column.empty or is_blank(column) else column[:1].copy()
        for label, column in reader(block, ()).items()
    }


def _survey(name: str, reader: Reader, blocks: list[Block]) -> tuple[tuple[Hashable, ...], pd.DataFrame]:
    """The columns that are text in some blocks but not in all, and the columns of all blocks together."""
    examples = compute(
        *(Delayed(partial(_example, reader, block), name, (), internal=True) for block in blocks)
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
    return tuple(as_written), meta


def _partition(
    reader: Reader,
    block: Block,
    as_written: tuple[Hashable, ...],
    columns: pd.Index,
    constants: dict[str, pd.Categorical],
) -> pd.DataFrame:
    rows = reader(block, as_written)
    for label, value in constants.items():
        if label in rows:
            raise ValueError(f"{block.path} has a column {label!r}; pass another name as include_path_column")
        rows[label] = value.repeat(len(rows))
    # A record may leave a key out, and so may a whole block.
    return rows.reindex(columns=rows.columns.union(columns, sort=False))


def read_blocks(
    name: str, reader: Reader, blocks: list[Block], meta: pd.DataFrame | None, paths: PathColumn
) -> Any:
    """One partition for each block. Without `meta`, this takes a pass over them."""
    as_written, empty = _survey(name, reader, blocks) if meta is None else ((), meta)
    empty = empty.assign(**paths.values())
    calls = [
        partial(_partition, reader, block, as_written, empty.columns, paths.values(block.path))
        for block in blocks
    ]
    return Results(Tasks(name, [Delayed(call, name, (), internal=True) for call in calls])).like(empty)
