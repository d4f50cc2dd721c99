"""The documents that describe Zarr arrays and groups."""

from __future__ import annotations

import importlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from shoal._engine import ZarrChunks
from shoal._files import File, Location, open_file

Documents = dict[str, bytes]
"""Metadata files by name."""

ARRAY_DOCUMENTS = ("zarr.json", ".zarray")
_NUMBERS = {np.dtype(code).name for code in "?bhilBHILefdFD"}
# Any other keyword names objects of zarr-python's, or leaves a choice to it.
_PLAIN_OPTIONS = {"chunks", "shards", "zarr_format", "fill_value", "attributes", "dimension_names"}


def zarr_python(purpose: str) -> Any:
    try:
        return importlib.import_module("zarr")
    except ImportError:
        raise ImportError(f"{purpose} needs the package zarr; install shoal[zarr]") from None


def read_document(file: File) -> tuple[bytes, dict[str, Any]]:
    with open_file(file) as opened:
        text = opened.read()
    try:
        fields = json.loads(text)
        fields["zarr_format"]
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"{file.path} is not Zarr metadata: {error!r}") from None
    return text, fields


def find_node(folder: Location) -> tuple[str, int, File] | None:
    """Whether the folder is an "array" or a "group", its version, and the file that says so."""
    if file := folder.child("zarr.json").file():
        return read_document(file)[1].get("node_type", "array"), 3, file
    for name, kind in ((".zarray", "array"), (".zgroup", "group")):
        if file := folder.child(name).file():
            return kind, 2, file
    return None


def group_document(version: int) -> tuple[str, bytes]:
    if version == 2:
        return ".zgroup", _text({"zarr_format": 2})
    return "zarr.json", _text({"zarr_format": 3, "node_type": "group", "attributes": {}})


class Layout:
    """How an array is stored. `engine` is None if only zarr-python knows its dtype or its codecs."""

    def __init__(self, folder: Location, documents: Documents) -> None:
        self.folder, self.documents = folder, documents
        text = next(documents[name] for name in ARRAY_DOCUMENTS if name in documents)
        fields = json.loads(text)
        # Without a fill value, what a missing chunk holds is undefined.
        self.has_fill_value = fields.get("fill_value") is not None
        self.engine: ZarrChunks | None
        try:
            self.dtype, self.engine = _number_type(fields), ZarrChunks(folder, text)
        except NotImplementedError as reason:
            self.engine, self.reason = None, reason
            array = self.in_memory({})
            self.shape, self.dtype = array.shape, array.dtype
            self.file_shape = self.chunk_shape = array.shards or array.chunks
            return
        self.shape = tuple(fields["shape"])
        grid = (
            fields["chunks"] if "chunks" in fields else fields["chunk_grid"]["configuration"]["chunk_shape"]
        )
        self.file_shape = self.chunk_shape = tuple(grid)
        match fields.get("codecs"):
            case [{"name": "sharding_indexed", "configuration": {"chunk_shape": inner}}]:
                self.chunk_shape = tuple(inner)

    def in_memory(self, files: dict[str, Any]) -> Any:
        """zarr-python's array on a dict of files, to which the metadata is added."""
        zarr = zarr_python(f"{self.folder.path} ({self.reason})")
        files.update({name: as_buffer(text) for name, text in self.documents.items()})
        return zarr.open_array(zarr.storage.MemoryStore(files), mode="r+")


def as_buffer(content: bytes) -> Any:
    from zarr.buffer.cpu import Buffer

    return Buffer.from_bytes(content)


def _number_type(fields: Mapping[str, Any]) -> np.dtype[Any]:
    stored = fields.get("data_type", fields.get("dtype"))
    try:
        name = np.dtype(stored).name if isinstance(stored, str) else None
    except TypeError:
        name = None
    if name not in _NUMBERS:
        raise NotImplementedError(f"its dtype is {stored}")
    return np.dtype(name)


def _text(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields, indent=2).encode()


def _fill_value(value: Any) -> Any:
    if isinstance(value, complex):
        return [_fill_value(value.real), _fill_value(value.imag)]
    # Zarr spells these as Python's JSON does, but in quotes.
    return value if np.isfinite(value) else json.dumps(value)


def describe(shape: tuple[int, ...], dtype: np.dtype[Any], options: Mapping[str, Any]) -> Documents:
    """The metadata of a new array, for the keywords of `zarr.create_array`."""
    lengths = [options[name] for name in ("chunks", "shards") if name in options]
    if (
        dtype.name in _NUMBERS
        and options.keys() <= _PLAIN_OPTIONS
        and all(isinstance(own, (tuple, list)) for own in lengths)
    ):
        return _describe_plain(shape, dtype, **options)
    files: dict[str, Any] = {}
    zarr = zarr_python(f"writing {dtype} with the keywords {', '.join(options)}")
    zarr.create_array(zarr.storage.MemoryStore(files), shape=shape, dtype=dtype, **options)
    return {name: content.to_bytes() for name, content in files.items()}


def _lengths(name: str, given: Any, ndim: int) -> list[int]:
    if len(given) != ndim or not all(isinstance(own, (int, np.integer)) and own > 0 for own in given):
        raise ValueError(f"{name} must be a positive integer for each of {ndim} axes, not {given!r}")
    return list(map(int, given))


def _describe_plain(
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    chunks: Any,
    zarr_format: int,
    shards: Any = None,
    fill_value: Any = 0,
    attributes: Mapping[str, Any] | None = None,
    dimension_names: Any = None,
) -> Documents:
    """With zarr-python's defaults, but for the level of zstd."""
    # The default level searches hard for repeats, of which floats have few.
    level = int(dtype.kind in "fc")
    chunks, attributes = _lengths("chunks", chunks, len(shape)), dict(attributes or {})
    fill = _fill_value(np.array(0 if fill_value is None else fill_value, dtype).item())
    fields: dict[str, Any] = {"zarr_format": zarr_format, "shape": shape, "fill_value": fill}
    if zarr_format == 2:
        if shards is not None or dimension_names is not None:
            raise ValueError("shards and dimension_names need zarr_format=3")
        fields |= {"chunks": chunks, "dtype": dtype.str, "order": "C", "dimension_separator": "."}
        fields |= {"filters": None, "compressor": {"id": "zstd", "level": level}}
        fields["fill_value"] = None if fill_value is None else fill
        return {".zattrs": _text(attributes), ".zarray": _text(fields)}

    def named(name: str, **configuration: Any) -> dict[str, Any]:
        return {"name": name, "configuration": configuration}

    codecs = [named("bytes", endian="little"), named("zstd", level=level, checksum=False)]
    if shards is not None:
        shards = _lengths("shards", shards, len(shape))
        if any(shard % chunk for shard, chunk in zip(shards, chunks, strict=True)):
            raise ValueError(f"the shards {shards} must be multiples of the chunks {chunks}")
        index = [codecs[0], {"name": "crc32c"}]
        codecs = [
            named(
                "sharding_indexed",
                chunk_shape=chunks,
                codecs=codecs,
                index_codecs=index,
                index_location="end",
            )
        ]
    if dimension_names is not None:
        fields["dimension_names"] = names = list(dimension_names)
        if len(names) != len(shape) or not all(isinstance(name, str | None) for name in names):
            raise ValueError(f"dimension_names must name each of {len(shape)} axes, not be {names!r}")
    fields |= {"node_type": "array", "data_type": dtype.name, "codecs": codecs, "attributes": attributes}
    fields["chunk_grid"] = named("regular", chunk_shape=shards or chunks)
    fields["chunk_key_encoding"] = named("default", separator="/")
    return {"zarr.json": _text(fields)}
