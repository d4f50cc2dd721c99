"""Where bags come from."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Mapping
from typing import Any

from shoal._engine import Part
from shoal._files import File, find
from shoal.bag._bag import Bag
from shoal.bag._origins import recorded
from shoal.bag._partitions import parts_of, positive
from shoal.delayed import Delayed
from shoal.utils import parse_bytes

_USUAL_PARTITIONS = 100
# What a compressed file is taken to hold, for sizing a shuffle.
_COMPRESSION_RATIO = 8
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")


def from_sequence(
    seq: Iterable[Any], partition_size: int | None = None, npartitions: int | None = None
) -> Bag:
    """A bag of these items, by default in about 100 partitions."""
    if partition_size is not None and npartitions is not None:
        raise ValueError("from_sequence takes partition_size or npartitions, not both")
    items = seq if isinstance(seq, range) else list(seq)
    if partition_size is not None:
        size = positive("partition_size", partition_size)
        return Bag._of_items(
            "from_sequence", [items[at : at + size] for at in range(0, len(items) or 1, size)]
        )
    count = min(
        len(items) or 1, _USUAL_PARTITIONS if npartitions is None else positive("npartitions", npartitions)
    )
    return Bag._of_items("from_sequence", _shares(items, count))


def _shares(items: Any, count: int) -> list[Any]:
    """The first are the longer ones."""
    size, longer = divmod(len(items), count)
    return [items[at * size + min(at, longer) : (at + 1) * size + min(at + 1, longer)] for at in range(count)]


def bag_range(n: int, npartitions: int) -> Bag:
    """The numbers from zero to just below `n`."""
    return Bag._of_items("range", _shares(range(n), positive("npartitions", npartitions)))


def from_delayed(values: Any) -> Bag:
    """A partition for each `Delayed` or future, whose result is an iterable."""
    values = list(values) if isinstance(values, Iterable) and not isinstance(values, Delayed) else [values]
    for value in values:
        if not (isinstance(value, Delayed) or hasattr(type(value), "__shoal_task__")):
            raise TypeError(f"expected a Delayed or a future, not a {type(value).__name__}")
    return _of_delayed(values) if values else from_sequence([])


@recorded
def _of_delayed(values: list[Any]) -> Bag:
    return Bag(parts_of(values), "from_delayed")


class NoFiles(FileNotFoundError, ValueError):
    """Python raises the first for a missing file, and Dask the second."""


@recorded
def _of_text(files: list[tuple[File, str | None]], *layout: Any) -> Bag:
    size = sum(
        file.size * (_COMPRESSION_RATIO if file.path.endswith(_COMPRESSED) else 1) for file, _ in files
    )
    return Bag(Part.of_text(files, *layout), "read_text", size)


def from_url(urls: str | Iterable[str]) -> Bag:
    """The lines of each address, as bytes."""
    return read_text(urls, compression=None, encoding="latin-1", linedelimiter="\n").map(
        str.encode, "latin-1"
    )


def read_text(
    urlpath: Any,
    blocksize: int | str | None = None,
    compression: str | None = "infer",
    encoding: str | None = "utf-8",
    errors: str = "strict",
    linedelimiter: str | None = None,
    collection: bool = True,
    storage_options: Mapping[str, Any] | None = None,
    files_per_partition: int | None = None,
    include_path: bool = False,
) -> Any:
    """The lines of the files that a path, a pattern or a list of them names, each with its line end.

    Parameters
    ----------
    blocksize
        The bytes of a partition. By default each file is one, as a compressed file always is.
    linedelimiter
        What ends a line. By default `\\n`, `\\r\\n` and `\\r` all do, and are read as `\\n`.
    collection
        False gives a `Delayed` for each partition, and no bag.
    include_path
        Each item is a pair of a line and its file's path.
    """
    if blocksize is not None and files_per_partition is not None:
        raise ValueError("read_text takes blocksize or files_per_partition, not both")
    if linedelimiter == "":
        raise ValueError("linedelimiter cannot be empty")
    codecs.lookup_error(errors)
    if errors in ("surrogateescape", "surrogatepass"):
        raise NotImplementedError(f"errors={errors!r} is not supported; use 'replace' or 'backslashreplace'")
    name, delimiter = codecs.lookup(encoding or "utf-8").name, linedelimiter or "\n"
    name = name.removesuffix("-sig")
    # In other encodings, a byte of one character may look like another character. None looks like a line end.
    is_searchable = name == "utf-8" or (
        delimiter in "\r\n" and "\n".encode(name) == b"\n" and not name.startswith("iso2022")
    )
    try:
        files = find(urlpath, storage_options)
    except FileNotFoundError as error:
        raise NoFiles(*error.__reduce__()[1]) from None
    bag = _of_text(
        [(file, compression) for file in files],
        None if (name, errors) == ("utf-8", "strict") else (name, errors),
        linedelimiter,
        is_searchable,
        include_path,
        None if blocksize is None else positive("blocksize", parse_bytes(blocksize)),
        1 if files_per_partition is None else positive("files_per_partition", files_per_partition),
    )
    return bag if collection else bag.to_delayed()
