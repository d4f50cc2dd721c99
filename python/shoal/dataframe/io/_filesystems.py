"""Parquet's `filesystem=`, as the URLs and `storage_options` that stand for it."""

from __future__ import annotations

import os
from typing import Any

from shoal._files import StorageOptions


def on_filesystem(path: Any, filesystem: Any, storage_options: StorageOptions) -> tuple[Any, StorageOptions]:
    """Dask's names "fsspec" and "arrow" choose a library, which a path's own scheme does here."""
    if filesystem in (None, "fsspec", "arrow", "pyarrow") or type(filesystem).__name__ == "LocalFileSystem":
        return path, storage_options
    if not hasattr(filesystem, "unstrip_protocol"):
        raise NotImplementedError(
            f"filesystem={filesystem!r} is not supported; pass a URL and storage_options"
        )
    if storage_options:
        raise ValueError("pass filesystem or storage_options, not both")
    if isinstance(path, (str, os.PathLike)):
        return filesystem.unstrip_protocol(os.fspath(path)), filesystem.storage_options
    return [filesystem.unstrip_protocol(os.fspath(each)) for each in path], filesystem.storage_options
