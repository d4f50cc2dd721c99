"""Hands the partitions of a frame to a write that commits."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shoal._engine import Frame, Table, Write
from shoal._files import Location
from shoal._writing import Review, begin_parts, commit_writes
from shoal.dataframe._layout import Layout


@dataclass
class HostEncoder:
    """Writes each file with a Python function, which takes its number, its rows and a path."""

    write: Callable[[int, Any, str], object]
    layout: Layout

    def __call__(self, number: int, table: Table, staged: bytes, final: bytes) -> None:
        try:
            self.write(number, self.layout.to_pandas(table), os.fsdecode(staged))
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), os.fsdecode(final)) from error


def run_write(
    write: Write,
    frame: Frame,
    names: Sequence[str] | None,
    encoder: object,
    compute: bool,
    compute_kwargs: Mapping[str, Any] | None,
    folders: Sequence[str] = (),
    review: Review | None = None,
) -> Any:
    """As `commit_writes`, with one file for each of `names`, or without them pieces of one file."""
    try:
        plan = write.plan(frame, names, folders, encoder)
    except BaseException:
        write.close()
        raise
    return commit_writes(write, plan, compute, compute_kwargs, review)


def _without_number(write: Callable[[Any, str], object], _: int, rows: Any, path: str) -> None:
    write(rows, path)


def write_parts(
    collection: Any,
    target: Location,
    extension: str,
    write: Callable[[Any, str], object],
    *,
    overwrite: bool = False,
    name_function: Callable[[int], str] | None = None,
    compute: bool = True,
    compute_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """Call `write(partition, temporary_path)` for each partition, and commit all the files or none."""
    mode = "overwrite" if overwrite else "replace"
    begun, names = begin_parts(target, collection.npartitions, extension, mode, name_function)
    encoder = HostEncoder(functools.partial(_without_number, write), collection._layout)
    return run_write(begun, collection._frame, names, encoder, compute, compute_kwargs)
