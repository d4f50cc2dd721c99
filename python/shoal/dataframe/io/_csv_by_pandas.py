"""CSV files with options that the engine's tokenizer lacks. pandas reads each file whole."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from pandas.io.common import infer_compression

from shoal._files import File, open_file
from shoal.dataframe.io.memory import from_map

_NOT_LAZY = ("nrows", "chunksize", "iterator")


def _read(file: File, options: dict[str, Any], path_label: str | None, paths: list[str]) -> pd.DataFrame:
    path = file.path
    if options.get("compression", "infer") == "infer":
        options = options | {"compression": infer_compression(path, "infer")}
    try:
        with open_file(file) as opened:
            rows = pd.read_csv(opened, **options)
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise type(error)(f"{path}: {error}") from None
    except ValueError as error:
        error.add_note(f"while reading {path}")
        raise
    if not isinstance(rows.index, pd.RangeIndex):
        raise pd.errors.ParserError(
            f"{path}: its rows have more fields than its header; pass names= or index_col=False"
        )
    if path_label is not None:
        convert = (options.get("converters") or {}).get(path_label, str)
        categories = list(dict.fromkeys(map(convert, paths)))
        rows.insert(len(rows.columns), path_label, pd.Categorical([convert(path)] * len(rows), categories))
    return rows


def check_options(reader: str, options: Iterable[str]) -> None:
    known = inspect.signature(pd.read_csv).parameters
    for name in options:
        if name not in known:
            raise TypeError(f"{reader}() got an unexpected keyword argument {name!r}")
        if name in _NOT_LAZY:
            raise NotImplementedError(f"{name}= is not supported; use head() or the partitions")


def read_by_pandas(
    files: Sequence[File], options: dict[str, Any], path_label: str | None, blocksize: int | None
) -> Any:
    separator = options.get("sep") or options.get("delimiter") or ","
    is_exotic = options.get("skipfooter") or callable(options.get("on_bad_lines"))
    needs_python = is_exotic or (len(separator.encode()) > 1 and separator != r"\s+")
    options = options | ({"engine": "python"} if needs_python else {"low_memory": False})
    paths = list(dict.fromkeys(file.path for file in files))
    rows = from_map(_read, files, args=[options, path_label, paths], label="read_csv")
    if blocksize is not None:
        rows = rows._divided(rows._frame.split([max(1, -(-file.size // blocksize)) for file in files]), None)
    return rows.reset_index(drop=True)
