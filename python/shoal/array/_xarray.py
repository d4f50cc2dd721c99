"""Makes Shoal xarray's default for new chunked arrays, in programs that import `shoal.array`."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_OPTIONS = "xarray.core.options"


def _choose(options: ModuleType) -> None:
    if options.OPTIONS.get("chunk_manager") == "dask":
        options.OPTIONS["chunk_manager"] = "shoal"


class _WhenImported:
    """Chooses as soon as xarray has its options, and so before the program can choose otherwise."""

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == _OPTIONS else None
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_choose(module: ModuleType) -> None:
                del spec.loader.exec_module
                execute(module)
                _choose(module)

            spec.loader.exec_module = execute_and_choose
        return spec


def become_default() -> None:
    if _OPTIONS in sys.modules:
        _choose(sys.modules[_OPTIONS])
    else:
        sys.meta_path.insert(0, _WhenImported())
