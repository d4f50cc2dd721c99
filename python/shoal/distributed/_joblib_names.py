"""Tells joblib the backend's names. joblib reads no entry points, and is too slow to import just in case."""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _backend(**options: Any) -> Any:
    from shoal.distributed._joblib import Backend

    return Backend(**options)


def _register(joblib: ModuleType) -> None:
    joblib.register_parallel_backend("shoal", _backend)
    if (redirect := sys.modules.get("shoal._redirect")) and redirect.is_installed():
        joblib.register_parallel_backend("dask", _backend)


class _Watcher:
    """Adds the registration to the end of joblib's import."""

    is_searching = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "joblib" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register(module)

            spec.loader.exec_module = execute_and_register
        return spec


_WATCHER = _Watcher()


def offer_backend() -> None:
    if "joblib" in sys.modules:
        _register(importlib.import_module("joblib"))
    elif _WATCHER not in sys.meta_path:
        sys.meta_path.insert(0, _WATCHER)
