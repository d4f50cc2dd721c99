"""What the `url` and `component` of a Zarr array stand for."""

from __future__ import annotations

import os
import sys
from typing import Any

from shoal._files import Location, StorageOptions, locate


def is_zarr(value: object, class_name: str) -> bool:
    """Without importing zarr-python, since there is no such object until it is imported."""
    module, _, name = f"zarr.{class_name}".rpartition(".")
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def folders_to(url: Any, component: str | None, storage_options: StorageOptions) -> list[Location] | None:
    """The groups above an array and then the array itself, or None if only zarr-python can reach it."""
    path = url.root if is_zarr(url, "storage.LocalStore") else url
    if not isinstance(path, (str, bytes, os.PathLike, Location)):
        if storage_options:
            raise ValueError(f"storage_options has no use with a {type(url).__name__}")
        return None
    folders = [locate(path, storage_options)]
    for name in filter(None, (component or "").split("/")):
        if name in (".", ".."):
            raise ValueError(f"component cannot have {name!r} in it, as {component!r} has")
        folders.append(folders[-1].child(name))
    return folders
