"""Lets other processes read a dataset of h5py's, which cannot be pickled."""

from __future__ import annotations

import importlib
import os
import uuid
import weakref
from typing import Any

_HERE: weakref.WeakValueDictionary[str, _Open] = weakref.WeakValueDictionary()


def shareable(source: Any) -> Any:
    """What to read in place of `source`."""
    is_dataset = type(source).__module__.startswith("h5py.") and hasattr(source, "file")
    return _Open(source) if is_dataset and source.file.driver == "sec2" and source.name else source


def _identity(file: Any) -> tuple[int, int]:
    status = os.fstat(file.id.get_vfd_handle())
    return status.st_dev, status.st_ino


class _Open:
    def __init__(self, dataset: Any) -> None:
        self.dataset, self.path, self.key = dataset, os.path.abspath(dataset.file.filename), uuid.uuid4().hex
        _HERE[self.key] = self

    def __getitem__(self, index: Any) -> Any:
        return self.dataset[index]

    def __reduce__(self) -> tuple[Any, ...]:
        self.dataset.file.flush()
        return _received, (self.key, self.path, self.dataset.name, _identity(self.dataset.file))


class _Reopened:
    def __init__(self, path: str, name: str, identity: tuple[int, int]) -> None:
        self.path, self.name, self.identity = path, name, identity

    def __getitem__(self, index: Any) -> Any:
        # For each read, since an open file would keep what it has cached. The user's process has the lock.
        with importlib.import_module("h5py").File(self.path, "r", locking=False) as file:
            if _identity(file) != self.identity:
                raise OSError(f"{self.path} has been replaced since it was opened; open it again")
            return file[self.name][index]


def _received(key: str, path: str, name: str, identity: tuple[int, int]) -> Any:
    return _HERE.get(key) or _Reopened(path, name, identity)
