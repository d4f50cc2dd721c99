"""What xarray calls to work on lazy arrays.

xarray loads this in every program that has chunks, Dask's too. So it stays outside `shoal.array`, whose
import makes Shoal the default, and imports that only when it is asked to make an array.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any

from xarray.namedarray.parallelcompat import ChunkManagerEntrypoint

import shoal
from shoal._xarray_parts import as_array


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: ChunkManager, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(self.array_api, name)(*args, **kwargs)

    method.__name__ = name
    return method


class ChunkManager(ChunkManagerEntrypoint[Any]):
    """Registered as "shoal" under the entry point `xarray.chunkmanagers`."""

    def __init__(self) -> None:
        pass

    @property
    def array_api(self) -> Any:
        return shoal.array

    @property
    def array_cls(self) -> Any:  # type: ignore[override]
        return self.array_api.Array

    def is_chunked_array(self, data: Any) -> bool:
        return "shoal.array" in sys.modules and isinstance(data, self.array_cls)

    def chunks(self, data: Any) -> Any:
        return data.chunks

    def from_array(self, data: Any, chunks: Any, **kwargs: Any) -> Any:
        # `.chunk()` asks the default manager even about another's array, which then stays that one's.
        if hasattr(data, "rechunk"):
            # An axis that the user left out comes as its whole length.
            sizes = chunks if isinstance(chunks, tuple) else (chunks,) * data.ndim
            return data.rechunk({axis: own for axis, own in enumerate(sizes) if own != data.shape[axis]})
        return self.array_api.from_array(data, chunks, **kwargs)

    def compute(self, *data: Any, **kwargs: Any) -> Any:
        results = zip(data, shoal.compute(*data, **kwargs), strict=True)
        return tuple(
            as_array(result, x.dtype) if self.is_chunked_array(x) else result for x, result in results
        )

    def persist(self, *data: Any, **kwargs: Any) -> Any:
        return shoal.persist(*data, **kwargs)

    def reduction(
        self,
        arr: Any,
        func: Any,
        combine_func: Any = None,
        aggregate_func: Any = None,
        axis: Any = None,
        dtype: Any = None,
        keepdims: bool = False,
    ) -> Any:
        return self.array_api.reduction(
            arr, func, aggregate_func, axis, keepdims, dtype, combine=combine_func
        )

    def scan(
        self, func: Any, binop: Any, ident: Any, arr: Any, axis: Any = None, dtype: Any = None, **kwargs: Any
    ) -> Any:
        return self.array_api.cumreduction(func, binop, ident, arr, axis=axis, dtype=dtype, **kwargs)

    def shuffle(self, x: Any, indexer: list[list[int]], axis: int, chunks: Any) -> Any:
        return self.array_api.shuffle(x, indexer, axis, chunks or "auto")

    def store(self, sources: Any, targets: Any, **kwargs: Any) -> Any:
        writes = self.array_api.store(sources, targets, **kwargs)
        if kwargs.get("compute", True):
            return writes
        # xarray passes the writes to `dask.delayed`, to which a lazy value of ours would be a constant.
        dask = importlib.import_module("dask")
        return writes if dask.delayed is shoal.delayed else dask.delayed(lambda: writes.compute())()

    def get_auto_chunk_size(self) -> int:
        from shoal.array._chunks import chunk_limit

        return chunk_limit()

    normalize_chunks, unify_chunks = _forwarded("normalize_chunks"), _forwarded("unify_chunks")
    apply_gufunc, blockwise, map_blocks = (
        _forwarded("apply_gufunc"),
        _forwarded("blockwise"),
        _forwarded("map_blocks"),
    )
