"""Writes that happen whole or not at all."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shoal._engine import Frame, Table, Write, finish_write
from shoal.dataframe._layout import Layout
from shoal.dataframe.io._paths import local_path
from shoal.delayed import Delayed, Details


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


def _finish(commit: bytes, staging: str, review: Any, written: list[list[str]]) -> list[str]:
    names = [name for own in written for name in own]
    if review is not None:
        review([os.path.join(staging, name) for name in names])
    return finish_write(commit, names)


def run_write(
    write: Write,
    frame: Frame,
    names: Sequence[str] | None,
    encoder: object,
    compute: bool,
    compute_kwargs: Mapping[str, Any] | None,
    folders: Sequence[str] = (),
    review: Callable[[list[str]], None] | None = None,
) -> Any:
    """The paths of the files, once they are in place, or without `compute` a `Delayed` of them.

    `review` may mend the files, or object to them, while they are still aside.
    """
    keeps = Details(keeps=write)
    try:
        if compute_kwargs and not compute:
            raise ValueError("compute_kwargs has no use with compute=False; pass them to compute()")
        task = Delayed(
            _finish,
            "commit",
            (write.commit, write.staging, review, write.plan(frame, names, folders, encoder)),
            None,
            keeps,
        )
    except BaseException:
        write.close()
        raise
    if not compute:
        return task
    try:
        return task.compute(**compute_kwargs or {})
    finally:
        write.close()


def checked_names(names: list[Any]) -> list[str]:
    for name in names:
        if not isinstance(name, str) or os.path.basename(name) != name or name in ("", ".", ".."):
            raise ValueError(f"name_function must give plain file names, not {name!r}")
    if len(set(names)) < len(names):
        raise ValueError("name_function must give each partition its own name")
    return names


def begin_parts(
    path: Any, count: int, extension: str, mode: str, name_function: Callable[[int], str] | None
) -> tuple[Write, list[str]]:
    """Start writing `count` files into a folder, or to a pattern whose `*` stands for each one's number."""
    path = local_path(path)
    folder, pattern = os.path.split(path) if "*" in path else (path, f"*{extension}")
    if "*" in folder or pattern.count("*") > 1:
        raise ValueError(f"{path} must have one *, in its file name")
    prefix, suffix = pattern.split("*")
    number = name_function or (lambda position: f"{position:0{len(str(count - 1))}}")
    names = checked_names([f"{prefix}{number(position)}{suffix}" for position in range(count)])
    return Write(folder or ".", (prefix, [suffix], True), mode), names


def _without_number(write: Callable[[Any, str], object], _: int, rows: Any, path: str) -> None:
    write(rows, path)


def write_parts(
    collection: Any,
    path: Any,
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
    begun, names = begin_parts(path, collection.npartitions, extension, mode, name_function)
    encoder = HostEncoder(functools.partial(_without_number, write), collection._layout)
    return run_write(begun, collection._frame, names, encoder, compute, compute_kwargs)
