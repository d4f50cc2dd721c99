"""Finds and opens files, whatever their format."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

from shoal._engine import File, find_files

__all__ = ["File", "find", "open_file"]


def local_path(path: Any, storage_options: Mapping[str, Any] | None = None) -> str:
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise TypeError(f"expected a path, not a {type(path).__name__}")
    text = os.path.expanduser(os.fsdecode(path).removeprefix("file://"))
    if "://" in text or storage_options:
        raise NotImplementedError(f"{text} is not a local path, and only those are supported")
    return text


def local_patterns(urlpath: Any, storage_options: Mapping[str, Any] | None = None) -> list[str]:
    is_one = (
        isinstance(urlpath, (str, bytes)) or hasattr(urlpath, "read") or not isinstance(urlpath, Iterable)
    )
    return [local_path(path, storage_options) for path in ([urlpath] if is_one else urlpath)]


def find(urlpath: Any, storage_options: Mapping[str, Any] | None = None) -> list[File]:
    """The files that a path, a glob pattern or a list of them names."""
    return find_files(local_patterns(urlpath, storage_options))


def open_file(file: File) -> BinaryIO:
    """The file's stored bytes, buffered and seekable."""
    return open(file.path, "rb")
