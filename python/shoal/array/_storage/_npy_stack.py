"""A folder of `.npy` files, one for each block along an axis, and a pickle that describes them."""

from __future__ import annotations

import os
import pickle
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shoal._engine import Write
from shoal._files import File, StorageOptions, find, locate, open_file
from shoal._writing import commit_writes, write_bytes, write_part
from shoal.array._core import Array
from shoal.array._sources import asanyarray, from_array
from shoal.array._views import concatenate
from shoal.delayed import Delayed

_INFO = "info"


def _save(commit: bytes, name: str, block: Any) -> list[str]:
    return write_part(commit, name, lambda path: np.save(path, block))


def to_npy_stack(dirname: Any, x: Any, axis: int = 0, storage_options: StorageOptions = None) -> None:
    """Write `0.npy`, `1.npy` and so on, one for each block along `axis`. The other axes are whole in each."""
    x = asanyarray(x)
    if type(x._meta) is not np.ndarray or x.dtype.hasobject:
        raise TypeError("a stack of .npy files holds plain arrays, with no mask and no Python objects")
    axis = normalize_axis_index(axis, x.ndim)
    x = x.rechunk([None if other == axis else -1 for other in range(x.ndim)])
    names = [f"{number}.npy" for number in range(x.npartitions)]
    folder = locate(dirname, storage_options)
    write = Write(folder, ("", [".npy"], True), "replace", [*names, _INFO], descriptions=[_INFO])
    tasks = [
        Delayed(partial(_save, write.commit, name), "to-npy", (plan,))
        for name, plan in zip(names, x._block_plans(), strict=True)
    ]
    info = pickle.dumps({"chunks": x.chunks, "dtype": x.dtype, "axis": axis})
    commit_writes(write, [tasks, write_bytes(write.commit, _INFO, info)], compute=True)


class _InfoUnpickler(pickle.Unpickler):
    """A pickle can run any code, and this one needs only a dtype."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != ("numpy", "dtype"):
            raise ValueError(f"the stack's {_INFO} file asks for {module}.{name}, which is not allowed")
        return np.dtype


class _NpyFile:
    def __init__(self, file: File, shape: tuple[int, ...], dtype: Any, mmap_mode: Any) -> None:
        self.file, self.shape, self.dtype, self.mmap_mode = file, shape, dtype, mmap_mode

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        self.file.check_current()
        with open_file(self.file) as opened:
            is_mapped = self.mmap_mode and not self.file.is_remote
            values = np.load(self.file.path, self.mmap_mode) if is_mapped else np.load(opened)
        if values.shape != self.shape:
            raise ValueError(f"{self.file.path} has the shape {values.shape}, but {_INFO} says {self.shape}")
        return np.array(values[index]) if is_mapped else values[index]


def from_npy_stack(
    dirname: Any, mmap_mode: str | None = "r", storage_options: StorageOptions = None
) -> Array:
    """A lazy array of what `to_npy_stack` wrote. With an `mmap_mode`, local files are read only in part."""
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(f'the files are only read, so mmap_mode must be "r", "c" or None, not {mmap_mode!r}')
    folder = locate(dirname, storage_options)
    with open_file(find(folder.child(_INFO))[0]) as opened:
        info = _InfoUnpickler(opened).load()
    files = {os.path.basename(file.path): file for file in find(folder, in_folder="*.npy")}
    axis, shape, parts = info["axis"], list(map(sum, info["chunks"])), []
    for number, length in enumerate(info["chunks"][axis]):
        if (file := files.get(f"{number}.npy")) is None:
            raise FileNotFoundError(f"{number}.npy is missing from {folder.path}")
        shape[axis] = length
        parts.append(from_array(_NpyFile(file, tuple(shape), np.dtype(info["dtype"]), mmap_mode), chunks=-1))
    return concatenate(parts, axis)
