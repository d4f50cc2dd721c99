"""Files whose fields have fixed widths, parsed by pandas."""

from __future__ import annotations

import inspect
import io
from collections.abc import Hashable, Mapping
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from shoal._files import File, find, open_file
from shoal.dataframe._core import State, refuse
from shoal.dataframe._frame import DataFrame
from shoal.dataframe.io._csv_by_pandas import check_options
from shoal.dataframe.io._line_blocks import Block, PathColumn, blocks_of, can_cut, read_blocks

_DEFAULT_BLOCKSIZE = "32MB"
# Types come from every row, so there is no sample to size.
_HINTS = ("sample", "sample_rows", "enforce")
_INFER_NROWS = inspect.signature(pd.read_fwf).parameters["infer_nrows"].default


class _Reader(NamedTuple):
    compression: Any
    assume_missing: bool
    options: dict[str, Any]

    def __call__(self, block: Block, as_written: tuple[Hashable, ...]) -> pd.DataFrame:
        try:
            rows = self._rows(block, as_written)
        except ValueError as error:
            error.add_note(f"while reading {block.path}")
            raise
        if not isinstance(rows.index, pd.RangeIndex):
            raise pd.errors.ParserError(
                f"{block.path}: there are more fields than names; pass index_col=False"
            )
        dtype = self.options.get("dtype")
        if self.assume_missing and (dtype is None or isinstance(dtype, Mapping)):
            integers = rows.select_dtypes("integer").columns.difference(list(dtype or ()))
            rows = rows.astype(dict.fromkeys(integers, "float64"))
        return rows

    def _rows(self, block: Block, as_written: tuple[Hashable, ...]) -> pd.DataFrame:
        if block.span is None:
            return self._parse(block.read(self.compression), as_written)
        # The top of the file goes before every block, so pandas finds the same header and widths in each.
        with open_file(block.file) as file:
            top = b"".join(islice(file, self._top_lines()))
        start, stop = block.span
        rest = Block(block.file, (max(start, len(top)), stop)).read(None)
        rows = self._parse(top + rest, as_written)
        return rows.iloc[len(self._parse(top, ())) :] if start else rows

    def _top_lines(self) -> int:
        skipped, header = self.options.get("skiprows", 0), self.options.get("header", 0)
        if pd.api.types.is_list_like(skipped):
            skipped = max(skipped, default=-1) + 1
        headers = header if pd.api.types.is_list_like(header) else [header]
        last_header = max(line if isinstance(line, int) else 0 for line in headers)
        return (skipped or 0) + last_header + max(self.options.get("infer_nrows", 0), _INFER_NROWS)

    def _parse(self, data: bytes, as_written: tuple[Hashable, ...]) -> pd.DataFrame:
        options = self.options
        if as_written:
            options = options | {"dtype": dict.fromkeys(as_written, "str") | (options.get("dtype") or {})}
        return pd.read_fwf(io.BytesIO(data), **options)

    def blocks(self, file: File, blocksize: int | str | None) -> list[Block]:
        options = self.options
        is_plain = can_cut(file.path, self.compression, options.get("encoding") or "utf-8")
        is_cut = is_plain and not options.get("skipfooter") and not callable(options.get("skiprows"))
        if blocksize == "default":
            return blocks_of(file, _DEFAULT_BLOCKSIZE if is_cut else None)
        if blocksize is not None and not is_cut:
            raise ValueError(
                f"{file.path} cannot be cut into blocks, which needs an uncompressed file in an encoding "
                "like UTF-8, no skipfooter and no function for skiprows; pass blocksize=None"
            )
        return blocks_of(file, blocksize)


def read_fwf(
    urlpath: Any,
    blocksize: int | str | None = "default",
    *,
    compression: Any = "infer",
    assume_missing: bool = False,
    storage_options: Any = None,
    include_path_column: bool | str = False,
    **options: Any,
) -> DataFrame:
    """Read files of fixed-width fields lazily. Other keywords are those of `pandas.read_fwf`.

    Each column's type comes from all of its rows, which takes a pass when the columns are first needed.
    `blocksize`, `assume_missing` and `include_path_column` are as in `read_csv`.
    """
    if options.get("index_col") is not None and options["index_col"] is not False:
        raise NotImplementedError("index_col is not supported; call set_index on the result")
    refuse(lineterminator=(options.pop("lineterminator", None), None))
    options = {name: value for name, value in options.items() if name not in _HINTS}
    check_options("read_fwf", options.keys() - {"colspecs", "widths", "infer_nrows"})
    reader, files = _Reader(compression, assume_missing, options), find(urlpath, storage_options)
    blocks = [block for file in files for block in reader.blocks(file, blocksize)]

    def state() -> State:
        rows = read_blocks("read_fwf", reader, blocks, None, PathColumn.of(include_path_column, files))
        return rows.reset_index(drop=True)._state

    return DataFrame(state)
