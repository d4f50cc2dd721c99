"""Reading CSV files."""

from __future__ import annotations

import codecs
import csv
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import CsvFiles, Expr
from shoal._files import find
from shoal.dataframe._convert import table_of
from shoal.dataframe._core import refuse, wrap
from shoal.dataframe._frame import DataFrame
from shoal.dataframe._layout import Layout
from shoal.dataframe.io._backends import check_backend
from shoal.dataframe.io._csv_by_pandas import check_options, read_by_pandas
from shoal.dataframe.io._csv_columns import ColumnOptions, unknown_column
from shoal.utils import parse_bytes

_DEFAULT_BLOCKSIZE = 64_000_000
# These choose a parser, or how much to sample for types. Here the types always come from every row.
_HINTS = ("engine", "low_memory", "memory_map", "sample", "sample_rows", "enforce")
_OURS = ("assume_missing", "include_path_column", "storage_options")
_SINGLE_BYTE_FAMILIES = ("ascii", "iso8859", "cp12", "cp43", "cp85", "koi8", "mac-", "utf-8")


def read_csv(
    urlpath: Any,
    blocksize: int | str | None = "default",
    *,
    sep: str | None = None,
    delimiter: str | None = None,
    header: int | str | None = "infer",
    names: Sequence[Hashable] | None = None,
    usecols: Any = None,
    index_col: Any = None,
    dtype: Any = None,
    assume_missing: bool = False,
    parse_dates: Any = None,
    date_format: Any = None,
    dayfirst: bool = False,
    na_values: Any = None,
    keep_default_na: bool = True,
    na_filter: bool = True,
    true_values: Iterable[str] | None = None,
    false_values: Iterable[str] | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    skiprows: int | Iterable[int] | None = None,
    on_bad_lines: str = "error",
    quotechar: str = '"',
    quoting: int = csv.QUOTE_MINIMAL,
    encoding: str | None = None,
    encoding_errors: str = "strict",
    compression: str | None = "infer",
    include_path_column: bool | str = False,
    dtype_backend: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    **others: Any,
) -> DataFrame:
    """Read CSV files lazily, as `pandas.read_csv` would read them if they were one.

    Only the top of the first file is read now. A computation converts just the columns and rows that it
    needs, and each column's type comes from all of its rows. The keywords that are not listed below are
    pandas'. With one that the signature does not name, or a pattern for `sep`, pandas reads each file whole.

    Parameters
    ----------
    urlpath
        A path, a URL, a glob pattern, or a list of those.
    blocksize
        The bytes in a partition, such as "64MB" (the default), or None for one partition for each file.
        A compressed file is always one partition.
    sep
        One ASCII character. By default a comma, or a semicolon, tab or bar if the file plainly uses that.
    assume_missing
        Read integer columns that `dtype` does not name as floats.
    include_path_column
        Add a column with each row's file. It is called "path" unless this is a name.
    """
    given = dict(locals())
    if index_col is not None and index_col is not False:
        raise NotImplementedError("index_col is not supported; call set_index on the result")
    check_backend(dtype_backend)
    others = {name: value for name, value in others.items() if name not in _HINTS}
    if others.get("lineterminator") == "\r\n":
        # pandas' parser takes only one character, and ends lines so by default.
        del others["lineterminator"]
    path_label = "path" if include_path_column is True else include_path_column or None
    if (
        others
        or callable(skiprows)
        or callable(on_bad_lines)
        or quoting == csv.QUOTE_NONNUMERIC
        or _is_pattern(sep or delimiter)
    ):
        refuse(assume_missing=(assume_missing, False))
        defaults = read_csv.__kwdefaults__ or {}
        options = {
            name: given[name] for name in defaults if given[name] is not defaults[name] and name not in _OURS
        }
        check_options("read_csv", others)
        size = None if blocksize == "default" else _size(blocksize)
        return read_by_pandas(find(urlpath, storage_options), options | others, path_label, size)
    if compression is not None and not isinstance(compression, str):
        raise NotImplementedError(f"compression must be a format's name or None, not {compression!r}")
    if sep is not None and delimiter is not None:
        raise ValueError("pass sep or delimiter, not both")
    if names is not None and len(set(names := list(names))) < len(names):
        raise ValueError(f"names cannot repeat, as in {names}")
    if quoting not in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONE):
        raise NotImplementedError(f"quoting={quoting!r} is not supported")
    marks = {
        "separator": _byte("sep", delimiter if sep is None else sep),
        "quote": None if quoting == csv.QUOTE_NONE else _byte("quotechar", quotechar),
        "decimal": _byte("decimal", decimal),
        "thousands": _byte("thousands", thousands),
    }
    if marks["quote"] is not None and marks["quote"] == marks["separator"]:
        raise ValueError("sep and quotechar must differ")
    files = CsvFiles(
        find(urlpath, storage_options),
        {
            **marks,
            **_header(header, names),
            **_skips(skiprows),
            "on_bad_lines": on_bad_lines,
            "allow_trailing_separators": index_col is False,
            "compression": compression,
            "encoding": _encoding(encoding, encoding_errors),
            "true_values": list(true_values or ()),
            "false_values": list(false_values or ()),
        },
    )
    chosen = _choose(files, names, usecols)
    by_column = ColumnOptions(
        dtype,
        assume_missing,
        parse_dates,
        date_format,
        dayfirst,
        na_values,
        keep_default_na,
        na_filter,
        dtype_backend,
    )
    columns = by_column.columns(files, chosen)
    frame, file_numbers = files.read(columns, usecols is not None, _size(blocksize))

    labels = list(chosen.values())
    exprs = [column.finish(frame, expr) for column, expr in zip(columns, frame.columns, strict=True)]
    if path_label is not None:
        if path_label in labels:
            raise ValueError(
                f"the files have a column {path_label!r}; pass another name as include_path_column"
            )
        labels, exprs = [*labels, path_label], [*exprs, _paths(files.paths, file_numbers)]
    layout = Layout("frame", pd.Index(labels))
    return wrap(frame.select(layout.column_names, exprs), layout)


def read_table(urlpath: Any, blocksize: int | str | None = "default", **options: Any) -> DataFrame:
    """`read_csv`, with tabs as the default separator."""
    if "delimiter" not in options:
        options.setdefault("sep", "\t")
    return read_csv(urlpath, blocksize, **options)


def _size(blocksize: int | str | None) -> int | None:
    if blocksize is None:
        return None
    if (size := parse_bytes(_DEFAULT_BLOCKSIZE if blocksize == "default" else blocksize)) < 1:
        raise ValueError(
            f"blocksize must be positive, or None for one partition for each file, not {blocksize!r}"
        )
    return size


def _is_pattern(separator: str | None) -> bool:
    return separator is not None and separator != r"\t" and len(separator.encode()) > 1


def _byte(name: str, character: str | None) -> int | None:
    if character is None:
        return None
    character = "\t" if character == r"\t" else character
    if len(character) != 1 or not character.isascii() or character in "\r\n":
        raise NotImplementedError(
            f"{name} must be one ASCII character that does not end a line, not {character!r}"
        )
    return ord(character)


def _header(header: Any, names: Sequence[Hashable] | None) -> Mapping[str, object]:
    is_row = isinstance(header, (int, np.integer)) and not isinstance(header, bool) and header >= 0
    if not (is_row or header is None or (isinstance(header, str) and header == "infer")):
        raise NotImplementedError(f"header must be 'infer', None or one row number, not {header!r}")
    return {
        "has_header": bool(is_row or (header == "infer" and names is None)),
        "header_row": header if is_row else None,
        "width": None if names is None else len(names),
    }


def _skips(skiprows: Any) -> Mapping[str, object]:
    if skiprows is None or isinstance(skiprows, (int, np.integer)):
        return {"skip_first": max(skiprows or 0, 0), "skip_listed": []}
    return {"skip_first": 0, "skip_listed": sorted({row for row in skiprows if row >= 0})}


def _encoding(encoding: str | None, errors: str) -> tuple[str, str, bool] | None:
    name = "utf-8" if encoding is None else codecs.lookup(encoding).name
    if name in ("utf-8", "utf-8-sig") and errors == "strict":
        return None
    codecs.lookup_error(errors)
    return name, errors, name.startswith(_SINGLE_BYTE_FAMILIES)


def _choose(files: CsvFiles, names: Sequence[Hashable] | None, usecols: Any) -> dict[int, Hashable]:
    """The label of each column to read, by its position in the file."""
    labels: Any = names if names is not None else files.header or range(files.width)
    if isinstance(usecols, str):
        raise ValueError("usecols must be a list of names or positions, or a function")
    if usecols is not None and not callable(usecols):
        usecols = list(usecols)
        if all(isinstance(column, (int, np.integer)) for column in usecols):
            positions = sorted(map(int, set(usecols)))
            if names is not None and len(names) == len(positions) < files.width:
                labels = dict(zip(positions, names, strict=True))
            if beyond := [at for at in positions if not 0 <= at < max(files.width, len(labels))]:
                raise ValueError(f"usecols has {beyond}, but {files.paths[0]} has {files.width} columns")
            return {at: labels[at] for at in positions}
        for label in usecols:
            if label not in labels:
                raise ValueError(f"usecols: {unknown_column(label, labels)} in {files.paths[0]}")
    if len(labels) < files.width and usecols is None:
        raise ValueError(
            f"{files.paths[0]}, line 1: names has {len(labels)} entries for {files.width} fields; "
            "name every column, or pick some with usecols"
        )
    is_wanted = usecols if callable(usecols) else lambda label: usecols is None or label in usecols
    return {at: label for at, label in enumerate(labels) if is_wanted(label)}


def _paths(paths: list[str], file_numbers: Expr) -> Expr:
    listed = Expr.call("from_codes", [file_numbers, Expr.literal(table_of(pd.Series(paths, dtype="str")))])
    if len(set(paths)) == len(paths):
        return listed
    return Expr.call("categorize", [listed, Expr.literal(table_of(pd.Series(list(dict.fromkeys(paths)))))])
