"""Arrays from Zarr."""

from __future__ import annotations

import itertools
import os
from typing import Any

import numpy as np

from shoal._files import Location, StorageOptions, open_file
from shoal.array._chunks import normalize_chunks
from shoal.array._core import Array
from shoal.array._sources import from_array
from shoal.array._storage._zarr_metadata import Layout, as_buffer, find_node, read_document, zarr_python
from shoal.array._storage._zarr_places import folders_to, is_zarr


def _decoded(array: Any, index: tuple[slice, ...], path: str | None = None) -> Any:
    """A block of zarr-python's array. Its codecs' errors say neither which nor where."""
    try:
        return np.asarray(array[index], array.dtype)
    except (OSError, MemoryError) as error:
        # That of gzip is an OSError without a number.
        if type(error).__name__ != "BadGzipFile":
            raise
        cause: Exception = error
    except Exception as error:  # noqa: BLE001
        cause = error
    block = ", ".join(f"{own.start}:{own.stop}" for own in index)
    problem = f"the block [{block}] is corrupt ({cause})"
    raise ValueError(f"{path or array.store_path} cannot be read as Zarr: {problem}") from cause


class StoredArray:
    """The Zarr array that is in a folder now, to be read by slices that rise."""

    def __init__(self, folder: Location) -> None:
        node = find_node(folder)
        if node is None:
            raise FileNotFoundError(f"there is no Zarr array at {folder.path}")
        kind, _, self._document = node
        if kind != "array":
            raise ValueError(f"{folder.path} is a Zarr group; name one of its arrays with component=")
        self._document.check_committed()
        documents = {os.path.basename(self._document.path): read_document(self._document)[0]}
        self.layout = Layout(folder, documents)
        self.shape, self.dtype = self.layout.shape, self.layout.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        places = [range(length)[own] for own, length in zip(index, self.shape, strict=True)]
        try:
            if self.layout.engine is None:
                return self._through_zarr_python(index, places)
            values = self.layout.engine.read([(own.start, len(own), own.step) for own in places])
            return values.view(self.dtype).reshape(list(map(len, places)))
        finally:
            # Otherwise the chunks of an array that was deleted would pass for its fill value.
            self._document.check_current()

    def _through_zarr_python(self, index: tuple[slice, ...], places: list[range]) -> Any:
        files: dict[str, Any] = {}
        array, folder = self.layout.in_memory(files), self.layout.folder
        touched = [
            {place // length for place in own}
            if own.step > length or not own
            else range(own[0] // length, own[-1] // length + 1)
            for own, length in zip(places, self.layout.file_shape, strict=True)
        ]
        for name in map(array.metadata.encode_chunk_key, itertools.product(*touched)):
            if file := folder.child(name).file():
                with open_file(file) as opened:
                    files[name] = as_buffer(opened.read())
        return _decoded(array, index, folder.path)


def _sizes(lengths: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(max(1, length) for length in lengths)


def from_zarr(
    url: Any,
    component: str | None = None,
    storage_options: StorageOptions = None,
    chunks: Any = None,
    name: Any = None,
    inline_array: bool = False,
    *,
    zarr_format: int | None = None,
    mode: str = "r",
) -> Array:
    """A lazy array of one in Zarr, version 2 or 3.

    `inline_array` is about Dask's graphs, and has nothing to change here.

    Parameters
    ----------
    url
        A path, a URL, or a store or an array of zarr-python's.
    component
        The array's path inside a group.
    chunks
        By default, the stored chunks.
    zarr_format
        The version that the array must have.
    """
    if mode != "r":
        raise ValueError(f"from_zarr only reads, so mode cannot be {mode!r}")
    if folders := folders_to(url, component, storage_options):
        source = StoredArray(folders[-1])
        x, stored = from_array(source, _sizes(source.layout.chunk_shape)), source.layout.file_shape
        version = 2 if ".zarray" in source.layout.documents else 3
    else:
        if not is_zarr(url, "Array"):
            zarr = zarr_python(f"reading a {type(url).__name__}")
            url = zarr.open_array(url, path=component or "", mode="r", zarr_format=zarr_format)
        elif component is not None:
            raise ValueError("component has no use with a zarr.Array")
        x, stored = from_array(url, _sizes(url.chunks), getitem=_decoded), url.shards or url.chunks
        version = url.metadata.zarr_format
    if zarr_format not in (None, version):
        raise ValueError(f"the array is in version {version} of Zarr, not in version {zarr_format}")
    wanted = x.chunks if chunks is None else chunks
    return x.rechunk(normalize_chunks(wanted, x.shape, dtype=x.dtype, previous_chunks=stored))._named(
        "from-zarr", name
    )
