"""Files as lazy blocks of bytes."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from shoal._files import File, find, open_file
from shoal.delayed import Delayed
from shoal.utils import parse_bytes

__all__ = ["read_bytes"]

_SEARCH_BYTES = 1 << 16


@contextlib.contextmanager
def _opened(file: File, compression: str | None) -> Iterator[BinaryIO]:
    with open_file(file) as stored:
        if compression is None:
            yield stored
        else:
            from pandas.io.common import get_handle

            with get_handle(stored, "rb", compression=compression, is_text=False) as handles:
                yield handles.handle


def _cut(stream: BinaryIO, position: int, delimiter: bytes | None) -> int:
    """Where the first delimiter that starts at or after `position` ends, or else the end of the file."""
    if not (position and delimiter):
        return position
    stream.seek(position)
    window = b""
    while more := stream.read(_SEARCH_BYTES):
        window = window[max(0, len(window) - len(delimiter) + 1) :] + more
        if (found := window.find(delimiter)) >= 0:
            return stream.tell() - len(window) + found + len(delimiter)
    return stream.tell()


def _read(
    file: File, compression: str | None, delimiter: bytes | None, start: int, stop: int | None
) -> bytes:
    with _opened(file, compression) as stream:
        start = _cut(stream, start, delimiter)
        length = -1 if stop is None else max(0, _cut(stream, stop, delimiter) - start)
        stream.seek(start)
        return stream.read(length)


def read_bytes(
    urlpath: Any,
    delimiter: bytes | None = None,
    not_zero: bool = False,
    blocksize: int | str | None = "128 MiB",
    sample: int | str | bool = "10 kiB",
    compression: str | None = None,
    include_path: bool = False,
    **storage_options: Any,
) -> tuple[Any, ...]:
    """The start of the first file, a list of `Delayed` blocks for each file, and perhaps the files' paths.

    Parameters
    ----------
    delimiter
        Each block, and the sample, ends just after one.
    not_zero
        Leave out each file's first byte, and with a delimiter all up to the end of the next.
    blocksize
        None makes one block of each file, as a compressed file must be.
    sample
        How much of the first file to return. False reads none.
    """
    if not isinstance(delimiter, bytes | None):
        raise TypeError(f"delimiter must be bytes, not {delimiter!r}")
    size = None if blocksize is None else parse_bytes(blocksize)
    if size is not None and (size < 1 or (size != blocksize and not isinstance(blocksize, str))):
        raise ValueError(f"blocksize must be a positive number of bytes, not {blocksize!r}")
    files, readers, blocks = find(urlpath, storage_options), [], []
    for file in files:
        method = compression
        if compression == "infer":
            from pandas.io.common import infer_compression

            method = infer_compression(file.path, compression)
        if method and size:
            raise ValueError(f"{file.path} is compressed, so it cannot be cut; pass blocksize=None")
        readers.append(read := partial(_read, file, method, delimiter))
        starts = [start or int(not_zero) for start in (range(0, file.size, size) if size else [0])]
        spans = itertools.pairwise([*starts, None])
        blocks.append([Delayed(read, "read_bytes", span, internal=True) for span in spans])
    start = sample and readers[0](0, parse_bytes("10 kiB" if sample is True else sample))
    return (start, blocks, [file.path for file in files]) if include_path else (start, blocks)
