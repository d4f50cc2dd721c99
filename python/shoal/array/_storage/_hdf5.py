"""Arrays to HDF5. To read one, pass h5py's dataset to `from_array`."""

from __future__ import annotations

import importlib
import math
import shutil
from collections.abc import Mapping
from functools import partial
from typing import Any

from shoal._engine import Write
from shoal._files import Location, StorageOptions, locate, open_file
from shoal._writing import commit_writes, write_part
from shoal.array._core import Array
from shoal.array._sources import asanyarray
from shoal.array._storage._store import store

# HDF5 allows no larger chunk.
_MOST_CHUNK_BYTES = 2**32 - 1


def _dataset(file: Any, path: str, x: Array, chunks: Any, options: Mapping[str, Any]) -> Any:
    if path in file:
        old = file.require_dataset(path, x.shape, x.dtype, exact=True)
        if chunks is True and not options:
            return old
        # Chunks and filters cannot be changed.
        del file[path]
    if chunks is True:
        fits = x.ndim and x.size and math.prod(x.chunksize) * x.itemsize <= _MOST_CHUNK_BYTES
        chunks = x.chunksize if fits else None
    return file.create_dataset(path, x.shape, **{"dtype": x.dtype, "chunks": chunks or None, **options})


def _fill(target: Location, arrays: Mapping[str, Array], chunks: Any, options: Any, staged: str) -> None:
    try:
        h5py = importlib.import_module("h5py")
    except ImportError:
        raise ImportError("to_hdf5 needs the package h5py; install shoal[hdf]") from None

    if old := target.file():
        with open_file(old) as original, open(staged, "wb") as copy:
            shutil.copyfileobj(original, copy, 1 << 20)
    with h5py.File(staged, "a") as file:
        store(list(arrays.values()), [_dataset(file, path, x, chunks, options) for path, x in arrays.items()])


def to_hdf5(
    filename: Any, *args: Any, chunks: Any = True, storage_options: StorageOptions = None, **kwargs: Any
) -> None:
    """Write `path, array`, or a dict of arrays by path, into an HDF5 file. What else it holds stays.

    A copy of the file is written and then takes its place. With `chunks=True` a dataset has the array's
    chunks. Other keywords go to h5py's `create_dataset`.
    """
    match args:
        case [Mapping() as by_path]:
            arrays = {path: asanyarray(x) for path, x in by_path.items()}
        case [str() as path, x]:
            arrays = {path: asanyarray(x)}
        case _:
            raise ValueError("after the file's name, pass a path and an array, or a dict of arrays by path")
    target = locate(filename, storage_options)
    write = Write(target, None, "replace")
    try:
        names = write_part(write.commit, "arrays", partial(_fill, target, arrays, chunks, kwargs))
        commit_writes(write, names, compute=True)
    finally:
        write.close()
