"""`DataFrame.query`: pandas' expression language, run on lazy columns.

Methods are called on the lazy columns too, so `x > x.mean()` means the mean of all partitions.
"""

from __future__ import annotations

import ast
import datetime
import functools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from pandas.errors import UndefinedVariableError

from shoal.dataframe._elementwise import is_series

# Quoted text comes first, so that nothing inside it is taken for one of the others.
_NOT_PYTHON = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`(?P<label>(?:``|[^`])*)`|@(?P<variable>\w+)|[&|]"""
)


def _negated(value: Any) -> Any:
    return not value if isinstance(value, bool) else ~value


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: _negated,
    ast.Not: _negated,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.And: operator.and_,
    ast.Or: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}

_FUNCTIONS = (
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh"),
    *(
        "arcsinh",
        "arccosh",
        "arctanh",
        "exp",
        "expm1",
        "log",
        "log1p",
        "log10",
        "sqrt",
        "abs",
        "floor",
        "ceil",
    ),
)
_BUILT_IN = {
    **{name: getattr(np, name) for name in _FUNCTIONS},
    "inf": np.inf,
    "Inf": np.inf,
    "Timestamp": pd.Timestamp,
    "datetime": datetime.datetime,
}


class UnknownSyntax(Exception):
    pass


def query(
    frame: Any, text: str, scope: Mapping[str, Any], parser: str, resolvers: Sequence[Mapping[str, Any]]
) -> Any:
    """The rows for which the expression is true. Syntax that is unknown here is left to pandas."""
    if not isinstance(text, str):
        raise ValueError(f"a query must be text, not a {type(text).__name__}")
    if not text.strip():
        raise ValueError("a query cannot be empty")
    if parser not in ("pandas", "python"):
        raise ValueError(f"parser must be 'pandas' or 'python', not {parser!r}")
    translation = Translation(frame, text, scope, parser, resolvers)
    try:
        mask = translation.mask()
    except UnknownSyntax:
        options = {"local_dict": translation.variables, "parser": parser, "resolvers": resolvers}
        return frame._map("query", operator.methodcaller("query", text, **options), keeps_divisions=True)
    if not is_series(mask):
        raise ValueError(f"the query {text!r} does not give true or false for each row")
    return frame[mask]


class Translation:
    def __init__(
        self,
        frame: Any,
        text: str,
        scope: Mapping[str, Any],
        parser: str,
        resolvers: Sequence[Mapping[str, Any]],
    ) -> None:
        self._frame, self._text, self._scope = frame, text, scope
        self._parser, self._resolvers = parser, resolvers
        self._stand_ins: dict[str, Callable[[], Any]] = {}
        self.variables: dict[str, Any] = {}
        self._python = _NOT_PYTHON.sub(self._as_python, text).strip()

    def _as_python(self, match: re.Match[str]) -> str:
        if match["text"]:
            return match["text"]
        if match[0] in "&|":
            # In pandas' own syntax, these bind as loosely as the words do.
            return match[0] if self._parser == "python" else {"&": " and ", "|": " or "}[match[0]]
        stand_in = f"__stand_in_{len(self._stand_ins)}"
        if (name := match["variable"]) is None:
            self._stand_ins[stand_in] = lambda: self._named(match["label"].replace("``", "`"))
        elif name in self._scope:
            self.variables[name] = self._scope[name]
            self._stand_ins[stand_in] = lambda: self.variables[name]
        else:
            raise UndefinedVariableError(name, is_local=True)
        return f" {stand_in} "

    def mask(self) -> Any:
        try:
            tree = ast.parse(self._python, mode="eval")
        except SyntaxError as error:
            raise SyntaxError(f"{error.msg} in the query {self._text!r}") from None
        return self._value(tree.body)

    def _named(self, name: str) -> Any:
        frame = self._frame
        for resolver in self._resolvers:
            if name in resolver:
                return resolver[name]
        if name in frame.columns:
            return frame[name]
        for label in frame.columns:
            if str(label) == name:
                return frame[label]
        levels = frame._layout.index_names
        for at, level in enumerate(levels):
            if name in (level, f"ilevel_{at}") or (name == "index" and len(levels) == 1):
                return frame._as_series(frame._frame.index[at], level)
        if name not in _BUILT_IN:
            raise UndefinedVariableError(name)
        return _BUILT_IN[name]

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._stand_ins[name]() if name in self._stand_ins else self._named(name)
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.UnaryOp(symbol, operand):
                return _operator(symbol)(self._value(operand))
            case ast.BinOp(left, symbol, right):
                return _operator(symbol)(self._value(left), self._value(right))
            case ast.BoolOp(symbol, operands):
                return functools.reduce(_operator(symbol), map(self._value, operands))
            case ast.Compare(first, symbols, others):
                values = [self._value(operand) for operand in (first, *others)]
                return functools.reduce(operator.and_, map(_compared, values, symbols, values[1:]))
            case ast.Attribute(owner, name):
                return getattr(self._value(owner), name)
            case ast.Subscript(owner, key):
                return self._value(owner)[self._value(key)]
            case ast.Slice(start, stop, step):
                return slice(*(bound and self._value(bound) for bound in (start, stop, step)))
            case ast.Call(function, arguments, keywords) if all(keyword.arg for keyword in keywords):
                named = {str(keyword.arg): self._value(keyword.value) for keyword in keywords}
                return self._value(function)(*map(self._value, arguments), **named)
        raise UnknownSyntax


def _operator(symbol: ast.AST) -> Callable[..., Any]:
    if type(symbol) not in _OPERATORS:
        raise UnknownSyntax
    return _OPERATORS[type(symbol)]


def _compared(left: Any, symbol: ast.cmpop, right: Any) -> Any:
    column, other = (left, right) if is_series(left) else (right, left)
    is_membership = isinstance(symbol, (ast.In, ast.NotIn))
    if isinstance(symbol, (ast.Eq, ast.NotEq)) and is_series(column):
        # pandas looks text up as it does a list, so that a missing value differs from it and is not NA.
        is_membership = isinstance(other, list) or (isinstance(other, str) and _has_na(column))
    if not is_membership:
        return _operator(symbol)(left, right)
    found = column.isin(other if is_list_like(other) else [other]) if is_series(column) else left in right
    return found if isinstance(symbol, (ast.In, ast.Eq)) else _negated(found)


def _has_na(column: Any) -> bool:
    return isinstance(column, pd.Series) or column._expr.kind == "foreign"
