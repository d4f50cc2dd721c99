"""Paths as users give them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any


def local_path(path: Any) -> str:
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise TypeError(f"expected a path, not a {type(path).__name__}")
    text = os.path.expanduser(os.fsdecode(path).removeprefix("file://"))
    if "://" in text:
        raise NotImplementedError(f"{text} is not a local path, and only those are supported")
    return text


def local_patterns(urlpath: Any) -> list[str]:
    is_one = (
        isinstance(urlpath, (str, bytes)) or hasattr(urlpath, "read") or not isinstance(urlpath, Iterable)
    )
    return [local_path(path) for path in ([urlpath] if is_one else urlpath)]
