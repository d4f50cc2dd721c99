"""The `_metadata` and `_common_metadata` files, which hold the footers of a whole Parquet dataset."""

from __future__ import annotations

import importlib

from shoal._engine import staged_files
from shoal._files import open_file
from shoal._writing import write_part

SUMMARIES = ("_metadata", "_common_metadata")


def write_summaries(commit: bytes, names: list[str]) -> list[str]:
    """Summarise the files of a write, which have one schema, and return the names of the summaries."""
    parquet, whole = importlib.import_module("pyarrow.parquet"), None
    for name, file in zip(names, staged_files(commit, names), strict=True):
        with open_file(file) as opened:
            footer = parquet.read_metadata(opened)
        footer.set_file_path(name)
        if whole is None:
            whole = footer
        else:
            whole.append_row_groups(footer)
    if whole is None:
        return []
    schema = whole.schema.to_arrow_schema()
    return [
        *write_part(commit, SUMMARIES[0], whole.write_metadata_file),
        *write_part(commit, SUMMARIES[1], lambda path: parquet.write_metadata(schema, path)),
    ]
