"""Protocols that the engine lacks, through fsspec."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from shoal._engine import Location

# A key, a size and a version.
Entry = tuple[str, int, str | None]

_VERSIONS = ("ETag", "etag", "sha", "mtime", "LastModified", "last_modified", "created")
_SECRET_NAMES = re.compile("key|secret|token|pass|auth|credential|cookie|connection", re.IGNORECASE)


def locate_through_fsspec(url: str, storage_options: Mapping[str, Any]) -> Location:
    import cloudpickle

    protocol = re.split("::|://", url)[0]
    try:
        from fsspec.core import url_to_fs
    except ImportError:
        raise ImportError(f"{protocol}:// needs fsspec, which is not installed") from None
    in_url = re.findall(r"://[^/:@]*:([^/@]+)@", url) + re.findall(r"\?([^/]*=.*)", url)
    secrets = [*in_url, *_secrets_in(storage_options)]
    with _hiding(secrets):
        system, path = url_to_fs(url, **storage_options)
    # Some file systems take whole URLs as paths, of which only the middle may be shown.
    whole_url = re.fullmatch(r"(\w+://[^/]*/)([^?]*)(.*)", path)
    before, key, after = whole_url.groups() if whole_url else ("/" * path.startswith("/"), path, "")
    adapter = Adapter(system, before, after, secrets)
    return Location.through_fsspec(f"{protocol}:/", key.strip("/"), cloudpickle.dumps(adapter))


def _secrets_in(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secrets_in(value)
        elif value and isinstance(value, str) and _SECRET_NAMES.search(name):
            yield value


@contextlib.contextmanager
def _hiding(secrets: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not secrets:
            raise
        message = re.sub("|".join(map(re.escape, secrets)), "***", f"{type(error).__name__}: {error}")
        # Its causes may quote them too.
        kind = next(
            kind for kind in (FileNotFoundError, PermissionError, Exception) if isinstance(error, kind)
        )
        raise (OSError if kind is Exception else kind)(message) from None


class Adapter:
    """What the engine asks of a store, answered by an fsspec file system."""

    def __init__(self, system: Any, before: str, after: str, secrets: list[str]) -> None:
        self._system, self._before, self._after, self._secrets = system, before, after, secrets

    def _path(self, key: str) -> str:
        return self._before + key + self._after

    def _key(self, path: str) -> str:
        return path.removeprefix(self._before).strip("/")

    def _entry(self, key: str, info: Mapping[str, Any]) -> Entry:
        size = self._system.size(self._path(key)) if info.get("size") is None else info["size"]
        if size is None:
            raise OSError(f"the file system does not say how large {key} is")
        return key, size, next((str(info[name]) for name in _VERSIONS if name in info), None)

    def _make_room(self, key: str) -> str:
        self._system.makedirs(self._before + posixpath.dirname(key), exist_ok=True)
        return self._path(key)

    def head(self, key: str) -> Entry:
        with _hiding(self._secrets):
            info = self._system.info(self._path(key))
            if info["type"] == "directory":
                raise FileNotFoundError(key)
            return self._entry(key, info)

    def listing(self, folder: str, is_recursive: bool) -> tuple[list[Entry], list[str]]:
        with _hiding(self._secrets):
            self._system.invalidate_cache()
            path = self._path(folder)
            if folder and not self._system.isdir(path):
                return [], []
            infos = (
                self._system.find(path, detail=True).values() if is_recursive else self._system.ls(path, True)
            )
            keyed = [(self._key(info["name"]), info) for info in infos]
            files = [self._entry(key, info) for key, info in keyed if info["type"] != "directory"]
            return files, [key for key, info in keyed if info["type"] == "directory"]

    def read(self, key: str, start: int, end: int) -> bytes:
        with _hiding(self._secrets):
            return self._system.cat_file(self._path(key), start=start, end=end)

    def upload(self, key: str, local_path: str) -> None:
        with _hiding(self._secrets):
            self._system.put_file(local_path, self._make_room(key))

    def copy(self, source: str, key: str) -> bool:
        with _hiding(self._secrets):
            try:
                self._system.cp_file(self._path(source), self._make_room(key))
            except NotImplementedError:
                return False
            return True

    def delete(self, keys: list[str]) -> None:
        with _hiding(self._secrets):
            for key in keys:
                with contextlib.suppress(FileNotFoundError):
                    self._system.rm_file(self._path(key))
            # Unlike a bucket, a file system keeps folders that have been emptied.
            folders = {folder for key in keys for folder in _own_folders(key)}
            for folder in sorted(folders, reverse=True):
                with contextlib.suppress(OSError):
                    if not self._system.ls(self._path(folder)):
                        self._system.rmdir(self._path(folder))


def _own_folders(key: str) -> Iterator[str]:
    """The staging and `key=value` folders that a file is in, which belong to its dataset."""
    while (name := posixpath.basename(key := posixpath.dirname(key))).startswith(".shoal-") or "=" in name:
        yield key
