"""A cluster's private folder. Its lock ends with the process, which shows that the folder can go."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile

_PREFIX = "shoal-cluster-"


class Folder:
    def __init__(self, parent: str | os.PathLike[str] | None) -> None:
        parent = os.path.abspath(parent or tempfile.gettempdir())
        os.makedirs(parent, exist_ok=True)
        for name in os.listdir(parent):
            if name.startswith(_PREFIX):
                _remove_if_abandoned(os.path.join(parent, name))
        # It gets its name only once it is locked, so that no other start takes it for abandoned.
        unnamed = tempfile.mkdtemp(prefix=f".{_PREFIX}", dir=parent)
        self._lock = _locked(unnamed)
        self.path = os.path.join(parent, os.path.basename(unnamed)[1:])
        os.rename(unnamed, self.path)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)


def _locked(path: str) -> int:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove_if_abandoned(path: str) -> None:
    with contextlib.suppress(OSError):
        descriptor = _locked(path)
        if os.fstat(descriptor).st_uid == os.geteuid():
            shutil.rmtree(path, ignore_errors=True)
        os.close(descriptor)
