"""Imports Dask's test modules on Shoal, with our helpers, and past any statement that fails."""

from __future__ import annotations
import __future__

import ast
import importlib
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts

import shoal
from conformance import stand_ins
from conformance.helpers import HELPERS
from shoal._redirect import _modules, _names


def prepare() -> None:
    own_sources, own_attribute = _names.sources, _modules._shoal_attribute

    def sources(name: str) -> tuple[str, ...]:
        return (*(f"conformance.helpers.{helper}" for helper in HELPERS.get(name, ())), *own_sources(name))

    def attribute(module: ModuleType, name: str) -> Any:
        try:
            return own_attribute(module, name)
        except AttributeError as error:
            asks = sys._getframe(2).f_globals["__name__"]
            if stand_ins.is_importing() and asks.startswith("dask_tests") and not name.startswith("__"):
                return stand_ins.stand_in(name, str(error))
            raise

    _names.sources, _modules._shoal_attribute = sources, attribute
    shoal.install()
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        if not name.startswith("dask_tests.") or ".test_" not in name:
            return None
        if (spec := PathFinder.find_spec(name, path)) is not None:
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        source = re.sub(
            r"from dask(\.[\w.]+\.tests\.test_)", r"from dask_tests\1", self.get_source(self.name)
        )
        tree = ast.parse(source)
        rewrite_asserts(tree, source.encode(), self.path)
        with stand_ins.importing():
            for statement in _single_statements(tree.body):
                self._run(statement, vars(module))

    def _run(self, statement: ast.stmt, names: dict[str, Any]) -> None:
        flags = __future__.annotations.compiler_flag
        try:
            if isinstance(statement, ast.If):
                condition = eval(compile(ast.Expression(statement.test), self.path, "eval"), names)
                for inner in _single_statements(statement.body if condition else statement.orelse):
                    self._run(inner, names)
            else:
                exec(compile(ast.Module([statement], []), self.path, "exec", flags), names)  # noqa: S102
        except (Exception, pytest.fail.Exception) as error:  # noqa: BLE001
            reason = f"{type(error).__name__}: {error}"
            for name in _bound_names(statement):
                if name.startswith(("test", "Test")):
                    names[f"test{name[4:]}"] = stand_ins.failing_test(reason)
                elif name != "dask":
                    names[name] = stand_ins.stand_in(name, reason)
            if isinstance(statement, ast.Import) and "dask" in _bound_names(statement):
                names["dask"] = importlib.import_module("dask")


def _single_statements(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        if isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                yield ast.copy_location(ast.ImportFrom(statement.module, [alias], statement.level), statement)
        else:
            yield statement


def _bound_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return [statement.name]
    nodes = ast.walk(statement)
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
