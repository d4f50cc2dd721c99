"""Writing CSV files."""

from __future__ import annotations

import codecs
import csv
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pandas.io.common import infer_compression

from shoal._engine import Expr, Frame, Write
from shoal._files import locate
from shoal._writing import begin_parts
from shoal.dataframe._statistics import Statistic
from shoal.dataframe.io._commit import HostEncoder, run_write

# pandas' options that the engine's writer covers. With any other, pandas writes each partition.
_NATIVE_OPTIONS = {"sep", "na_rep", "index_label", "lineterminator", "encoding", "quoting"}
_NATIVE_KINDS = {"bool", "integer", "float", "text"}
_STREAMED = (None, "gzip", "bz2", "xz", "zstd")


@dataclass
class _ByPandas:
    options: dict[str, Any]
    repeats_header: bool

    def __call__(self, number: int, rows: Any, path: str) -> None:
        rows.to_csv(path, **self.options | ({} if self.repeats_header or not number else {"header": False}))


@dataclass
class _Native:
    separator: int
    newline: str
    missing: str
    header: str
    repeats_header: bool
    compression: str | None


def to_csv(
    df: Any,
    filename: Any,
    single_file: bool = False,
    *,
    mode: str = "w",
    name_function: Callable[[int], str] | None = None,
    compression: Any = "infer",
    compute: bool = True,
    compute_kwargs: Mapping[str, Any] | None = None,
    header_first_partition_only: bool | None = None,
    index: bool = True,
    header: bool | Sequence[str] = True,
    columns: Sequence[Any] | None = None,
    storage_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """Write one CSV file for each partition, or one for all, and return their paths.

    The files appear together or not at all. Other keywords are those of pandas' `to_csv`.

    Parameters
    ----------
    filename
        A pattern whose `*` stands for each partition's number, a folder, or with `single_file` the file.
    mode
        "w", or for a single file "a" to add to it, or "x" to raise if it exists when this is called.
    name_function
        Gives the text for `*` from a partition's number.
    compute
        If false, returns a list of one `Delayed`, which writes all the files.
    """
    target, mode = locate(filename, storage_options), mode.removesuffix("t")
    if mode not in (("w", "a", "x") if single_file else ("w",)):
        raise NotImplementedError(f"mode must be 'w', or 'a' or 'x' with single_file=True, not {mode!r}")
    if mode == "x" and target.file() is not None:
        raise FileExistsError(f"{target.path} exists already, which mode='x' does not allow")
    if single_file and (name_function is not None or header_first_partition_only is False):
        raise ValueError("a single file has one name and one header")
    frame = df.to_frame() if df.ndim == 1 else df
    frame = frame if columns is None else frame[list(columns)]
    # This also has pandas check the options.
    header_text = frame._meta.to_csv(None, index=index, header=header, **options)
    compression = infer_compression(target.path, compression) if isinstance(compression, str) else compression
    encoding = codecs.lookup(options.get("encoding") or "utf-8").name
    repeats_header = not (single_file or header_first_partition_only)

    engine = frame._frame if index else frame._frame.with_index([])
    engine = engine.select(engine.names, [*map(engine.uniform, engine.columns)])
    if options.get("date_format") is None and options.get("quoting") != csv.QUOTE_NONNUMERIC:
        engine = _with_times_as_text(engine)
    separator = options.get("sep", ",")
    is_native = (
        _NATIVE_OPTIONS.issuperset(options)
        and encoding == "utf-8"
        and not options.get("quoting")
        and compression in _STREAMED
        and separator in ",;\t| "
        and all(_is_native(expr) for expr in engine.index + engine.columns)
    )
    encoder: object
    if is_native:
        newline, missing = options.get("lineterminator") or os.linesep, options.get("na_rep", "")
        encoder = _Native(ord(separator), newline, missing, header_text, repeats_header, compression)
    else:
        layout = frame._layout if index else frame._layout._replace(index_names=())
        if compression == "zip":
            compression = {
                "method": "zip",
                "archive_name": os.path.basename(target.path).removesuffix(".zip").replace("*", ""),
            }
        options |= {"index": index, "header": header, "compression": compression}
        encoder = HostEncoder(_ByPandas(options, repeats_header), layout)

    if not single_file:
        write, names = begin_parts(target, engine.npartitions, ".part", "replace", name_function)
        written = run_write(write, engine, names, encoder, compute, compute_kwargs)
        return written if compute else [written]
    pieces = None
    if compression not in _STREAMED or "".encode(encoding):
        # An archive, or text that starts with a byte order mark, cannot be joined from pieces.
        if mode == "a":
            raise NotImplementedError(
                f"cannot add to a file with compression={compression!r} and encoding={encoding!r}"
            )
        engine, pieces = engine.regroup([range(engine.npartitions)]), ["0"]
    write = Write(target, None, "append" if mode == "a" else "replace")
    written = run_write(write, engine, pieces, encoder, compute, compute_kwargs)
    return written if compute else [written]


def _is_native(expr: Expr) -> bool:
    if expr.kind != "category":
        return expr.kind in _NATIVE_KINDS
    ((_, _, categories, _),) = expr.meta().take_columns()
    return not isinstance(categories, tuple) or categories[0] in ("arrow", "range")


def _with_times_as_text(frame: Frame) -> Frame:
    """pandas prints a whole column to the precision of its finest time, so that must be found first."""

    def as_text(expr: Expr) -> Expr:
        if expr.kind != "timestamp":
            return expr
        (places,) = frame.reduce([("precision", Expr.call("time_precision", [expr]), Statistic("max"))])
        return Expr.call("format_time", [expr, places])

    return frame.with_index([*map(as_text, frame.index)]).select(frame.names, [*map(as_text, frame.columns)])
