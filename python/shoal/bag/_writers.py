"""Where bags go."""

from __future__ import annotations

import importlib
import io
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from shoal._engine import Sink
from shoal._writing import begin_parts, commit_writes, publish, staged_path
from shoal.bag._accumulators import STORE, chained
from shoal.bag._partitions import Partitions, gathering
from shoal.delayed import delayed

# Each format's module, by its name and by its extension.
_MODULES = {"gzip": "gzip", "bz2": "bz2", "xz": "lzma"}
_BY_EXTENSION = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zip": "zip"}


class FileWriting:
    """An accumulator that fills one file of a commit."""

    def __init__(self, commit: bytes, name: str) -> None:
        self.commit, self.name = commit, name
        self.file: Any = None

    def finish(self) -> list[str]:
        self.file.close()
        return publish(self.commit, self.name)


class _Lines(FileWriting):
    def __init__(
        self, compression: str | None, encoding: str, ends_last: bool, commit: bytes, name: str
    ) -> None:
        super().__init__(commit, name)
        path = staged_path(commit, name)
        if compression == "zstd":
            import pyarrow

            stream = pyarrow.CompressedOutputStream(path, "zstd")
        else:
            stream = importlib.import_module(_MODULES[compression] if compression else "io").open(path, "wb")
        self.file = io.TextIOWrapper(stream, encoding, newline="")
        self.encoding, self.ends_last, self.separator = encoding, ends_last, ""

    def _text(self, item: object) -> str:
        if not isinstance(item, (str, bytes)):
            raise TypeError(
                f"to_textfiles writes text, not a {type(item).__name__}; map json.dumps or str first"
            )
        return item if isinstance(item, str) else item.decode(self.encoding)

    def push(self, items: list[Any]) -> None:
        self.file.write(self.separator + "\n".join([self._text(item) for item in items]))
        self.separator = "\n"

    def finish(self) -> list[str]:
        self.file.write(self.separator if self.ends_last else "")
        return super().finish()


def _by_folder(paths: list[str]) -> list[tuple[str, Sequence[int], Callable[[int], str]]]:
    """For each folder: a pattern, the numbers of its partitions, and what names their files."""
    numbers: dict[str, list[int]] = {}
    for number, path in enumerate(paths):
        numbers.setdefault(os.path.dirname(path), []).append(number)
    return [
        (os.path.join(folder, "*"), own, [os.path.basename(paths[number]) for number in own].__getitem__)
        for folder, own in numbers.items()
    ]


def _no_names(written: list[Any]) -> list[str]:
    return []


def _in_order(numbers: list[int], paths: list[list[str]]) -> list[str]:
    return [path for _, path in sorted(zip(numbers, chained(paths), strict=True))]


class Writers(Partitions):
    def _write(
        self,
        path: Any,
        extension: str,
        start: Callable[[bytes, str], FileWriting],
        name_function: Callable[[int], str] | None,
        storage_options: Mapping[str, Any] | None,
        compute: bool,
        compute_kwargs: Mapping[str, Any],
    ) -> Any:
        targets: list[tuple[Any, Sequence[int], Any]] = [(path, range(self.npartitions), name_function)]
        if isinstance(path, (list, tuple)):
            if len(path) != self.npartitions:
                raise ValueError(f"give one path for each of the {self.npartitions} partitions")
            targets = _by_folder(list(map(os.fspath, path)))
        writes = []
        for pattern, numbers, naming in targets:
            write, names = begin_parts(pattern, len(numbers), extension, "replace", naming, storage_options)
            sinks = [Sink("write", partial(start, write.commit, name), is_users=True) for name in names]
            parts = [self._parts[number] for number in numbers]
            writes.append((write, [part.drain(sink, STORE) for part, sink in zip(parts, sinks, strict=True)]))
        if len(writes) == 1:
            done = commit_writes(*writes[0], compute, compute_kwargs)
            return done if compute else [done]
        # No folder changes until the files of all have been written.
        barrier = gathering(_no_names, "write", [plan for _, written in writes for plan in written])
        commits = [
            commit_writes(write, [written, barrier], False, None if compute else compute_kwargs)
            for write, written in writes
        ]
        done = delayed(_in_order)([number for _, numbers, _ in targets for number in numbers], commits)
        if not compute:
            return [done]
        try:
            return done.compute(**compute_kwargs)
        finally:
            for write, _ in writes:
                write.close()

    def to_textfiles(
        self,
        path: Any,
        name_function: Callable[[int], str] | None = None,
        compression: str | None = "infer",
        encoding: str = "utf-8",
        compute: bool = True,
        storage_options: Mapping[str, Any] | None = None,
        last_endline: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Write each partition's strings as the lines of a file, all files or none, and return their paths.

        `path` is a pattern with a `*`, a folder or a list of paths. Without `compute`, the result is a list
        of one `Delayed`. Further keywords are for `compute`.
        """
        if compression == "infer":
            example = path[0] if isinstance(path, (list, tuple)) and path else path
            compression = _BY_EXTENSION.get(os.path.splitext(os.fspath(example))[1].lower())
        if compression not in (None, "zstd", *_MODULES):
            raise ValueError(
                f"compression={compression!r} is not supported; choose one of gzip, bz2, xz, zstd"
            )
        start = partial(_Lines, compression, encoding, last_endline)
        return self._write(path, ".part", start, name_function, storage_options, compute, kwargs)

    def to_avro(
        self,
        filename: Any,
        schema: Mapping[str, Any],
        name_function: Callable[[int], str] | None = None,
        storage_options: Mapping[str, Any] | None = None,
        codec: str = "null",
        sync_interval: int = 16000,
        metadata: Mapping[str, str] | None = None,
        compute: bool = True,
        **kwargs: Any,
    ) -> Any:
        """As `to_textfiles`, for records of an Avro schema. It needs the package fastavro."""
        from shoal.bag._avro import Records, fastavro

        options = {"codec": codec, "sync_interval": sync_interval, "metadata": metadata}
        start = partial(Records, fastavro().parse_schema(schema), options)
        return self._write(filename, ".avro", start, name_function, storage_options, compute, kwargs)

    def to_dataframe(self, meta: Any = None, columns: Any = None, optimize_graph: bool = True) -> Any:
        """A dataframe of items that are dicts, tuples or single values, with rows numbered through all of it.

        `meta` gives the columns and their dtypes, and `columns` only their names. Without `meta`, the first
        partition is computed now, and the dtypes are those that pandas gives. Work that the frame shares
        with the bag is done once, whatever `optimize_graph` says.
        """
        from shoal.dataframe.io.bags import from_bag

        return from_bag(self, meta, columns)
