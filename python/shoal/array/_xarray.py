"""What xarray must be told in programs that import `shoal.array`, whichever of the two they import first."""

from __future__ import annotations

import functools
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from shoal.array._core import Array
from shoal.array._sources import holds_lazy


def _become_default(options: ModuleType) -> None:
    if options.OPTIONS.get("chunk_manager") == "dask":
        options.OPTIONS["chunk_manager"] = "shoal"


def _keep_axes_apart(indexing: ModuleType) -> None:
    """Where Shoal stands in for Dask, xarray counts on an error for an index with several lists.

    Shoal gives NumPy's answer, which pairs them up, so it must be indexed as NumPy is.
    """
    dasks, numpys = indexing.DaskIndexingAdapter, indexing.NdArrayLikeIndexingAdapter
    usual = dasks._oindex_get

    def outer(self: Any, indexer: Any) -> Any:
        return numpys(self.array).oindex[indexer] if isinstance(self.array, Array) else usual(self, indexer)

    dasks._oindex_get = outer


def _claim_arrays(daskmanager: ModuleType) -> None:
    """Where Shoal stands in for Dask, the manager for that would claim its arrays too, and only one may."""
    usual = daskmanager.DaskManager.is_chunked_array
    daskmanager.DaskManager.is_chunked_array = lambda self, x: not isinstance(x, Array) and usual(self, x)


def _map_own_blocks(parallel: Any) -> None:
    """Otherwise xarray would call the function once, on the whole."""
    usual = parallel.map_blocks

    @functools.wraps(usual)
    def map_blocks(func: Any, obj: Any, args: Any = (), kwargs: Any = None, template: Any = None) -> Any:
        if not holds_lazy(obj):
            return usual(func, obj, args, kwargs, template)
        from shoal.array import _xarray_blocks

        return _xarray_blocks.map_blocks(func, obj, args, kwargs or {}, template)

    parallel.map_blocks = map_blocks
    if hasattr(package := sys.modules["xarray"], "map_blocks"):
        vars(package)["map_blocks"] = map_blocks


_CHANGES = {
    "xarray.core.options": _become_default,
    "xarray.core.indexing": _keep_axes_apart,
    "xarray.core.parallel": _map_own_blocks,
    "xarray.namedarray.daskmanager": _claim_arrays,
}


class _WhenImported:
    """Changes a module as soon as it has run, and so before the program can choose otherwise."""

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in _CHANGES else None
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_change(module: ModuleType) -> None:
                del spec.loader.exec_module
                execute(module)
                _CHANGES[name](module)

            spec.loader.exec_module = execute_and_change
        return spec


def adapt() -> None:
    for name in _CHANGES.keys() & sys.modules.keys():
        _CHANGES[name](sys.modules[name])
    if _CHANGES.keys() - sys.modules.keys():
        sys.meta_path.insert(0, _WhenImported())
