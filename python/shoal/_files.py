"""Finds and opens files, wherever they are and whatever their format."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

from shoal._engine import File, Location, find_files

__all__ = ["File", "Location", "StorageOptions", "find", "locate", "locate_all", "open_file"]

StorageOptions = Mapping[str, Any] | None


def locate(path: Any, storage_options: StorageOptions = None) -> Location:
    """A path or a URL, with all that any process needs to reach it."""
    if isinstance(path, Location):
        return path
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise TypeError(f"expected a path, not a {type(path).__name__}")
    text = os.path.expanduser(os.fsdecode(path).removeprefix("file://"))
    if "://" in text:
        from shoal._stores import locate_url

        return locate_url(text, storage_options or {})
    if storage_options:
        raise NotImplementedError(f"storage_options has no use with the local path {text}")
    return Location(text)


def locate_all(urlpath: Any, storage_options: StorageOptions = None) -> list[Location]:
    is_one = (
        isinstance(urlpath, (str, bytes)) or hasattr(urlpath, "read") or not isinstance(urlpath, Iterable)
    )
    return [locate(path, storage_options) for path in ([urlpath] if is_one else urlpath)]


def find(urlpath: Any, storage_options: StorageOptions = None, in_folder: str | None = None) -> list[File]:
    """The files that a path, a URL, a glob pattern or a list of them names.

    A folder stands for its files that match `in_folder`, or with "**" for all below it that are not hidden.
    """
    return find_files(locate_all(urlpath, storage_options), in_folder)


class _RemoteFile(io.RawIOBase):
    def __init__(self, file: File) -> None:
        self._opened, self._size, self._position = file.open(), file.size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("cannot seek to before the start of a file")
        self._position = position
        return position

    def _take(self, most: int) -> bytes:
        data = self._opened.read_at(self._position, most)
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def open_file(file: File) -> BinaryIO:
    """The file's stored bytes, buffered and seekable."""
    return io.BufferedReader(_RemoteFile(file), 2**16) if file.is_remote else open(file.path, "rb")
