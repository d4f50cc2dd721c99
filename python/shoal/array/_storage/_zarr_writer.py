"""Arrays to Zarr. A path gets a write that commits, and zarr-python's own objects are written in place."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from shoal._engine import Write
from shoal._files import Location, StorageOptions
from shoal._writing import commit_writes, write_bytes
from shoal.array._blocks import as_bytes
from shoal.array._chunks import Chunks, normalize_chunks, spans
from shoal.array._core import Array
from shoal.array._functions import mapped
from shoal.array._sources import asanyarray, from_tasks
from shoal.array._storage._store import store
from shoal.array._storage._zarr_metadata import (
    ARRAY_DOCUMENTS,
    Layout,
    describe,
    find_node,
    group_document,
    zarr_python,
)
from shoal.array._storage._zarr_places import folders_to, is_zarr
from shoal.array._storage._zarr_reader import StoredArray, from_zarr
from shoal.delayed import Delayed, Details

# One task writes chunks that are much smaller than this together.
_TASK_BYTES = 4 << 20
_CHUNK_PREFIX = "c"
_DOCUMENTS = (*ARRAY_DOCUMENTS, ".zattrs")


def to_zarr(
    arr: Any,
    url: Any,
    component: str | None = None,
    storage_options: StorageOptions = None,
    region: Any = None,
    compute: bool = True,
    return_stored: bool = False,
    mode: str | None = None,
    *,
    overwrite: bool | None = None,
    **options: Any,
) -> Any:
    """Write an array to Zarr. At a path or a URL, it appears whole or not at all.

    Parameters
    ----------
    url
        A path, a URL, or a store of zarr-python's. Or a `zarr.Array`, which is written in place.
    component
        The array's path inside a group. Groups that are missing are made.
    region
        The slices of a `zarr.Array` to write.
    compute
        If false, the result is a `Delayed` that writes.
    return_stored
        Whether to return a lazy array that reads what was written. Without `compute`, it writes first.
    mode, overwrite
        "w" or `overwrite=True` replaces an array that is there, and never anything else. With "r+" the path
        must exist, and with "w-" it must not.
    **options
        The keywords of `zarr.create_array`, such as `zarr_format`, `chunks`, `shards`, `compressors`,
        `fill_value` and `attributes`. By default the chunks are the array's largest.
    """
    x = asanyarray(arr)
    if type(x._meta) is not np.ndarray:
        raise TypeError(f"Zarr holds plain arrays, not a {type(x._meta).__name__}; fill or convert it first")
    if mode not in (None, "a", "r+", "w", "w-") or (mode, overwrite) in (("w", False), ("w-", True)):
        raise ValueError(f"cannot write with mode={mode!r} and overwrite={overwrite}")
    options.update(options.pop("zarr_array_kwargs", None) or {})
    if is_zarr(url, "Array"):
        if component or storage_options or options or mode in ("w", "w-"):
            raise ValueError("a zarr.Array exists already, so only region, compute and return_stored apply")
        return store(x, url, regions=region, compute=compute, return_stored=return_stored)
    if region is not None:
        raise ValueError("region needs a zarr.Array to write into; open one with zarr.open_array")
    component = component or options.pop("name", None)
    replaces = bool(overwrite) or mode == "w"
    x = x.astype(options.pop("dtype", x.dtype))
    if tuple(options.pop("shape", x.shape)) != x.shape:
        raise ValueError(f"shape must be the array's own, {x.shape}")
    options.setdefault("chunks", tuple(max(1, length) for length in x.chunksize))
    if folders := folders_to(url, component, storage_options):
        if getattr(url, "read_only", False):
            raise ValueError(f"the store {url} is read-only")
        return _write_whole(x, folders, mode, replaces, options, compute, return_stored)
    x, target = _create_in_store(x, url, component, mode, replaces, options, compute)
    return store(x, target, compute=compute, return_stored=return_stored)


def _check_mode(mode: str | None, exists: bool, place: object) -> None:
    if mode == "r+" and not exists:
        raise FileNotFoundError(f'mode is "r+", but there is no Zarr array or group at {place}')
    if mode == "w-" and exists:
        raise FileExistsError(f'mode is "w-", but {place} exists')


def _check_replaceable(kind: str | None, replaces: bool, place: object) -> None:
    if kind == "group":
        raise ValueError(
            f"will not overwrite {place}: it is a Zarr group; name an array in it with component="
        )
    if kind and not replaces:
        raise FileExistsError(f"there is a Zarr array at {place} already; pass overwrite=True to replace it")


def _kind(folder: Location) -> str | None:
    node = find_node(folder)
    return node and node[0]


def _version(groups: Sequence[Location], wanted: int | None) -> int:
    """That of the groups above, since zarr-python sees no member of another."""
    for folder in groups:
        if node := find_node(folder):
            kind, version, _ = node
            if kind != "group" or wanted not in (None, version):
                raise ValueError(
                    f"{folder.path} is a Zarr {kind} of version {version}, and cannot hold this array"
                )
            wanted = version
    if wanted not in (None, 2, 3):
        raise ValueError(f"zarr_format must be 2 or 3, not {wanted!r}")
    return wanted or 3


def _write_block(
    layout: Layout, commit: bytes, keeps_empty: bool, ranges: Sequence[tuple[int, int]], block: Any
) -> list[str]:
    if layout.engine is not None:
        return layout.engine.write(commit, ranges, as_bytes(block, layout.dtype.name), keeps_empty)
    files: dict[str, Any] = {}
    array = layout.in_memory(files).with_config({"write_empty_chunks": keeps_empty})
    array[tuple(itertools.starmap(slice, ranges))] = block
    names = [name for name in files if name not in layout.documents]
    return [own for name in names for own in write_bytes(commit, name, files[name].to_bytes())]


def _before_commit(folders: Sequence[Location], version: int, replaces: bool, *_: object) -> None:
    *groups, folder = folders
    # Another write may have come first.
    _check_replaceable(_kind(folder), replaces, folder.path)
    name, content = group_document(version)
    for group in groups:
        if _kind(group) is None:
            write = Write(group.child(name), None, "replace")
            commit_writes(write, write_bytes(write.commit, name, content), True, {"scheduler": "sync"})


def _task_chunks(x: Array, stored: tuple[int, ...]) -> Chunks:
    stored = tuple(max(1, length) for length in stored)
    if 2 * math.prod(stored) * max(x.itemsize, 64 * x.dtype.hasobject) > _TASK_BYTES:
        return normalize_chunks(stored, x.shape)
    return normalize_chunks("auto", x.shape, _TASK_BYTES, x.dtype, stored)


def _write_whole(
    x: Array,
    folders: list[Location],
    mode: str | None,
    replaces: bool,
    options: dict[str, Any],
    compute: bool,
    return_stored: bool,
) -> Any:
    *groups, folder = folders
    kind = _kind(folder)
    _check_mode(mode, bool(_kind(groups[0]) if groups else kind), folders[0].path)
    _check_replaceable(kind, replaces, folder.path)
    options["zarr_format"] = version = _version(groups, options.get("zarr_format"))
    config = options.pop("config", None) or {}
    if not isinstance(config, Mapping) or config.keys() - {"write_empty_chunks"}:
        raise NotImplementedError(f"config can only be a dict with write_empty_chunks, not {config!r}")
    layout = Layout(folder, describe(x.shape, x.dtype, options))
    write = Write(folder, (_CHUNK_PREFIX, [], False), "overwrite", descriptions=_DOCUMENTS, is_grid=True)
    if kind is None and (others := write.old_parts()):
        write.close()
        raise ValueError(f"will not overwrite {folder.path}: it holds {others[0]}, and is not a Zarr array")
    keeps_empty = bool(config.get("write_empty_chunks")) or not layout.has_fill_value
    write_block = partial(_write_block, layout, write.commit, keeps_empty)
    blocks = x.rechunk(_task_chunks(x, layout.file_shape))
    regions = itertools.product(*map(spans, blocks.chunks)) if x.size else ()
    tasks = [
        Delayed(partial(write_block, ranges), "to-zarr", (plan,))
        for ranges, plan in zip(regions, blocks._block_plans(), strict=False)
    ]
    tasks += [Delayed(write_bytes, "to-zarr", (write.commit, *own)) for own in layout.documents.items()]
    done = commit_writes(write, tasks, compute, review=partial(_before_commit, folders, version, replaces))
    if compute:
        return from_zarr(folder, chunks=x.chunks) if return_stored else None
    done = Delayed(_nothing, "to-zarr", (done,), None, Details(keeps=write))
    return _read_after(done, layout, x.chunks) if return_stored else done


def _nothing(_: object) -> None:
    return None


def _read_block(
    folder: Location, ranges: list[list[tuple[int, int]]], _: Details, index: tuple[int, ...], __: object
) -> Any:
    return StoredArray(folder)[tuple(slice(*own[at]) for own, at in zip(ranges, index, strict=True))]


def _read_after(done: Delayed, layout: Layout, chunks: Chunks) -> Array:
    read = partial(_read_block, layout.folder, list(map(spans, chunks)), Details(keeps=done))
    signal = from_tasks("to-zarr", [done], (), np.empty(0, object))
    return mapped("from-zarr", read, [(signal, [])], chunks, np.empty(0, layout.dtype))


def _create_in_store(
    x: Array, place: Any, component: str | None, mode: str | None, replaces: bool, options: Any, compute: bool
) -> tuple[Array, Any]:
    zarr = zarr_python(f"writing to a {type(place).__name__}")

    def kind(path: str | None) -> str | None:
        try:
            return "array" if isinstance(zarr.open(place, path=path, mode="r"), zarr.Array) else "group"
        except FileNotFoundError:
            return None

    old = kind(component)
    _check_mode(mode, bool(kind(None)), place)
    _check_replaceable(old, replaces, place)
    if old and not compute:
        raise NotImplementedError("replacing an array in a store object needs compute=True; or pass a path")
    # The old array goes at once, and the new one may be made from it.
    x = x.persist(scheduler="threads") if old else x
    return x, zarr.create_array(
        place, name=component, shape=x.shape, dtype=x.dtype, overwrite=bool(old), **options
    )
