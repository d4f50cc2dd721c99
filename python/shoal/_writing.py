"""Writes that happen whole or not at all, whatever their format."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from shoal._engine import Write, finish_write, publish, staged_path
from shoal._files import StorageOptions, locate
from shoal.delayed import Delayed, Details

__all__ = [
    "begin_parts",
    "checked_names",
    "commit_writes",
    "publish",
    "staged_path",
    "write_bytes",
    "write_part",
]

Review = Callable[[bytes, list[str]], None]


def checked_names(names: list[Any]) -> list[str]:
    for name in names:
        if not isinstance(name, str) or os.path.basename(name) != name or name in ("", ".", ".."):
            raise ValueError(f"name_function must give plain file names, not {name!r}")
    if len(set(names)) < len(names):
        raise ValueError("name_function must give each partition its own name")
    return names


def begin_parts(
    path: Any,
    count: int,
    extension: str,
    mode: str,
    name_function: Callable[[int], str] | None,
    storage_options: StorageOptions = None,
) -> tuple[Write, list[str]]:
    """Start writing `count` files into a folder, or to a pattern whose `*` stands for each one's number."""
    target = locate(path, storage_options)
    is_pattern = "*" in target.path
    folder, pattern = (
        (target.parent, os.path.basename(target.path)) if is_pattern else (target, f"*{extension}")
    )
    if "*" in folder.path or pattern.count("*") != 1:
        raise ValueError(f"{target.path} must have one *, in its file name")
    prefix, suffix = pattern.split("*")
    number = name_function or (lambda position: f"{position:0{len(str(count - 1))}}")
    names = checked_names([f"{prefix}{number(position)}{suffix}" for position in range(count)])
    return Write(folder, (prefix, [suffix], True), mode, names), names


def write_part(commit: bytes, name: str, write: Callable[[str], object]) -> list[str]:
    """Inside a task, have `write` fill a local path, and hand that file to the commit."""
    write(staged_path(commit, name))
    return publish(commit, name)


def write_bytes(commit: bytes, name: str, content: bytes) -> list[str]:
    return write_part(commit, name, lambda path: Path(path).write_bytes(content))


def _finish(commit: bytes, review: Review | None, written: list[Any]) -> list[str]:
    names = _flat(written)
    if review is not None:
        review(commit, names)
    return finish_write(commit, names)


def is_commit(task: object) -> bool:
    """Whether it moves written files into place. Its last argument gives their names."""
    return isinstance(task, Delayed) and task._function is _finish


def _flat(written: Any) -> list[str]:
    return [written] if isinstance(written, str) else [name for own in written for name in _flat(own)]


def commit_writes(
    write: Write,
    written: Any,
    compute: bool,
    compute_kwargs: Mapping[str, Any] | None = None,
    review: Review | None = None,
) -> Any:
    """The paths of the files, once they are in place, or without `compute` a `Delayed` of them.

    `written` is a plan, a task or a list of them, and gives lists of names. `review` takes the commit and
    the names, and may mend the files or object to them while they are still aside.
    """
    task = Delayed(_finish, "commit", (write.commit, review, written), None, Details(keeps=write))
    if not compute and not compute_kwargs:
        return task
    try:
        if not compute:
            raise ValueError("compute_kwargs has no use with compute=False; pass them to compute()")
        return task.compute(**compute_kwargs or {})
    finally:
        write.close()
