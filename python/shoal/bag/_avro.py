"""Avro files, through fastavro."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from shoal._files import File, find, open_file
from shoal._writing import staged_path
from shoal.bag._bag import Bag
from shoal.bag._partitions import positive
from shoal.bag._writers import FileWriting
from shoal.utils import parse_bytes


def fastavro() -> Any:
    try:
        import fastavro.write
    except ImportError:
        raise ImportError("Avro needs the package fastavro; install shoal[avro]") from None
    return fastavro


class Records(FileWriting):
    def __init__(self, schema: Any, options: dict[str, Any], commit: bytes, name: str) -> None:
        super().__init__(commit, name)
        self.file = open(staged_path(commit, name), "wb")  # noqa: SIM115
        self.writer = fastavro().write.Writer(self.file, schema, **options)

    def push(self, items: list[Any]) -> None:
        for item in items:
            self.writer.write(item)

    def finish(self) -> list[str]:
        self.writer.flush()
        return super().finish()


def _next_block(stream: Any, marker: bytes, offset: int) -> int:
    """Where the first block after `offset` starts. Each block, and the header, ends with the marker."""
    stream.seek(offset)
    tail = b""
    while chunk := stream.read(1 << 16):
        if (at := (tail + chunk).find(marker)) >= 0:
            return offset - len(tail) + at + len(marker)
        offset, tail = offset + len(chunk), (tail + chunk)[1 - len(marker) :]
    return offset


def _records(size: int, span: tuple[File, int]) -> Iterator[Any]:
    file, start = span
    with open_file(file) as stream:
        try:
            blocks = fastavro().block_reader(stream)
            header_end = stream.tell()
            stream.seek(header_end - 16)
            marker = stream.read(16)
            stop = min(file.size, _next_block(stream, marker, start + size))
            stream.seek(_next_block(stream, marker, start))
            while stream.tell() < stop:
                yield from next(blocks)
        except (ValueError, EOFError, StopIteration) as error:
            raise ValueError(f"{file.path} cannot be read as Avro: {error!r}") from error


def read_avro(
    urlpath: Any,
    blocksize: int | str | None = 100_000_000,
    storage_options: Mapping[str, Any] | None = None,
    compression: str | None = None,
) -> Bag:
    """The records of Avro files, in a partition for each `blocksize` bytes, or with None for each file."""
    fastavro()
    if compression is not None:
        raise NotImplementedError(
            "Avro compresses its own blocks; a file that is compressed as a whole is not supported"
        )
    files = find(urlpath, storage_options)
    size = (
        max(1, *(file.size for file in files))
        if blocksize is None
        else positive("blocksize", parse_bytes(blocksize))
    )
    spans = Bag._of_items(
        "read_avro", [[(file, start)] for file in files for start in range(0, file.size or 1, size)]
    )
    spans._size = sum(file.size for file in files)
    return spans._then("map", "read_avro", partial(_records, size)).flatten()
