"""The modules that stand under Dask's names."""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from shoal._redirect import _names
from shoal._redirect._callers import Caller, caller, really
from shoal._redirect._settings import pass_on

# Tools read these of every module in `sys.modules`, which must not import Dask.
_PLAIN = {"__class__", "__dict__", "__file__", "__loader__", "__name__", "__package__", "__reduce_ex__"}
_loading = threading.RLock()


def is_dask_name(name: str) -> bool:
    return name.partition(".")[0] in ("dask", "distributed")


def _lacks(name: str) -> str:
    return f"Shoal stands in for Dask here, and has no {name}"


class Redirected(ModuleType):
    """Its `__dict__` is the real module's, and is filled when Dask's code first looks."""

    def __getattribute__(self, name: str) -> Any:
        if name in _PLAIN:
            return super().__getattribute__(name)
        asking = caller()
        if asking is Caller.DASK:
            _load_real(self)
            if name in ("get", "config") and self.__name__ == "dask.config":
                pass_on(vars(self)["set"])
            try:
                return super().__getattribute__(name)
            except AttributeError:
                if "__getattr__" not in vars(self):
                    raise
            return vars(self)["__getattr__"](name)
        # A cluster's specification names the class of its workers.
        if asking is Caller.DEPLOYING_PROGRAM and name == "Worker":
            return really(getattr, self, name)
        try:
            return _shoal_attribute(self, name)
        except AttributeError:
            if asking is Caller.PROGRAM:
                raise
        return really(getattr, self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__") or caller() is Caller.DASK:
            super().__setattr__(name, value)
        elif not isinstance(value, Redirected):  # The import system binds each sub-module.
            setattr(_holder(self, name), name, value)

    def __delattr__(self, name: str) -> None:
        if caller() is Caller.DASK:
            super().__delattr__(name)
        else:
            delattr(_holder(self, name), name)

    def __dir__(self) -> list[str]:
        if caller() is Caller.DASK:
            return list(vars(self))
        return sorted({name for source in _sources(self) for name in dir(source)})

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return importlib.import_module if caller() is Caller.DASK else _import_redirected, (self.__name__,)

    def __repr__(self) -> str:
        return f"<module {self.__name__!r}, redirected to Shoal>"


def _import_redirected(name: str) -> ModuleType:
    importlib.import_module("shoal").install()
    return importlib.import_module(name)


def _sources(module: ModuleType) -> list[ModuleType]:
    return [importlib.import_module(source) for source in _names.sources(module.__name__)]


def _holder(module: ModuleType, name: str) -> ModuleType:
    """The module of Shoal's in which a program changes `name`."""
    if not (sources := _sources(module)):
        raise AttributeError(_lacks(module.__name__))
    return next((source for source in sources if hasattr(source, name)), sources[0])


def _shoal_attribute(module: ModuleType, name: str) -> Any:
    if name == "__spec__":
        return vars(module)[name]
    if name == "__path__":
        # As a package, it sends `from dask import missing` to the finder, which can say what is wrong.
        return []
    if name == "__version__":
        return _names.DASK_VERSION
    full_name = f"{module.__name__}.{name}"
    # Dask leaves that name to the module, and Shoal to the function in it.
    for source in _sources(module) if full_name != "dask.tokenize" else ():
        if hasattr(source, name):
            value = getattr(source, name)
            if not isinstance(value, ModuleType) or not (_names.sources(full_name) or name.startswith("_")):
                return value
    if _names.sources(full_name):
        return importlib.import_module(full_name)
    raise AttributeError(_lacks(full_name))


def _real_spec(name: str) -> ModuleSpec | None:
    parent = name.rpartition(".")[0]
    path = really(getattr, sys.modules[parent], "__path__", []) if parent else None
    others = (finder for finder in sys.meta_path if not isinstance(finder, Finder))
    return next(filter(None, (finder.find_spec(name, path) for finder in others)), None)


def _load_real(module: ModuleType) -> None:
    namespace = vars(module)
    name = namespace["__name__"]
    with _loading:
        if not isinstance(namespace["__loader__"], Finder):
            return
        spec = _real_spec(name)
        # Finding it loads its package, which may have loaded it too.
        if not isinstance(namespace["__loader__"], Finder):
            return
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError(f"this needs the real {name}, which is not installed", name=name)
        before = dict(namespace)
        namespace.update(vars(importlib.import_module("importlib.util").module_from_spec(spec)))
        try:
            spec.loader.exec_module(module)
        except BaseException:
            namespace.clear()
            namespace.update(before)
            raise
        parent, _, child = name.rpartition(".")
        if parent:
            vars(sys.modules[parent])[child] = module


class Finder:
    """Finds and loads every module under Dask's names."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not is_dask_name(name):
            return None
        asking = caller()
        if asking is not Caller.DASK and _names.sources(name):
            return ModuleSpec(name, self, origin="Shoal")  # type: ignore[arg-type]
        if asking is Caller.PROGRAM:
            # Given the module's name, the import system would put its own message in place of this.
            raise ModuleNotFoundError(_lacks(name))
        return _real_spec(name) and ModuleSpec(name, self, origin="Dask")  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module).update(__loader__=self, __spec__=spec)
        return module

    def exec_module(self, module: ModuleType) -> None:
        is_real = vars(module)["__spec__"].origin == "Dask"
        module.__class__ = Redirected
        if is_real:
            _load_real(module)
        else:
            _sources(module)


class RealFace:
    """A module as Dask's own code sees it."""

    def __init__(self, module: ModuleType) -> None:
        self.__module = module

    def __getattr__(self, name: str) -> Any:
        value = really(getattr, self.__module, name)
        return RealFace(value) if isinstance(value, ModuleType) else value
