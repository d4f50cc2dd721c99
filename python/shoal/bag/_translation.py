"""Turns simple functions into instructions for the engine's stack machine.

The machine gives up on an item at any error, and the real function then runs. So handlers of exceptions need
no translation, and only what a function does when all goes well must be free of loops and effects.
"""

from __future__ import annotations

import dis
import json
import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType, MethodDescriptorType, ModuleType
from typing import Any

Op = tuple[str, Any]

_NEWEST_PYTHON = (3, 14)
_LARGEST_LOOKUP = 200_000
# Generators, coroutines, and functions that take *args or **kwargs.
_UNUSUAL_FLAGS = 0x04 | 0x08 | 0x20 | 0x80 | 0x200

# By identity: a function that the user has replaced or wrapped is not the same.
_BUILTINS = {id(function): function.__name__ for function in (len, bool, abs, int, float, str, min, max)}
if getattr(json.loads, "__code__", None) and json.loads.__globals__ is vars(json):
    _BUILTINS[id(json.loads)] = "json.loads"
_OPERATORS = {
    id(getattr(operator, name)): symbol
    for name, symbol in zip(
        ("add", "sub", "mul", "truediv", "floordiv", "mod", "eq", "ne", "lt", "le", "gt", "ge", "getitem"),
        ("+", "-", "*", "/", "//", "%", "==", "!=", "<", "<=", ">", ">=", "[]"),
        strict=True,
    )
}

_NO_EFFECT = {"RESUME", "NOP", "PRECALL", "PUSH_NULL", "COPY_FREE_VARS", "EXTENDED_ARG", "NOT_TAKEN"}
_WITH_ARGUMENT = {
    **dict.fromkeys(("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW"), "load"),
    "STORE_FAST": "store",
    "CALL": "call",
    "BUILD_TUPLE": "tuple",
    "BUILD_LIST": "list",
    "BUILD_MAP": "dict",
    "BUILD_CONST_KEY_MAP": "keyed dict",
    "UNPACK_SEQUENCE": "unpack",
    "COPY": "copy",
    "SWAP": "swap",
}
_WITH_TWO_VARIABLES = {
    "LOAD_FAST_LOAD_FAST": ("load", "load"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("load", "load"),
    "STORE_FAST_LOAD_FAST": ("store", "load"),
    "STORE_FAST_STORE_FAST": ("store", "store"),
}
_NOT: Op = ("not", 0)
_IS_NONE: list[Op] = [("constant", None), ("binary", "is")]
_FIXED: dict[str, list[Op]] = {
    "RETURN_VALUE": [("return", 0)],
    "POP_TOP": [("pop", 0)],
    "UNARY_NOT": [_NOT],
    "UNARY_NEGATIVE": [("negate", 0)],
    "TO_BOOL": [_NOT, _NOT],
    "BINARY_SUBSCR": [("binary", "[]")],
    "BINARY_SLICE": [("slice", 0)],
}
# What comes before each jump, the jump, and what follows if it is not taken.
_JUMPS: dict[str, tuple[list[Op], str, list[Op]]] = {
    "JUMP_FORWARD": ([], "jump", []),
    "POP_JUMP_IF_TRUE": ([], "jump if true", []),
    "POP_JUMP_IF_FALSE": ([], "jump if false", []),
    "POP_JUMP_IF_NONE": (_IS_NONE, "jump if true", []),
    "POP_JUMP_IF_NOT_NONE": (_IS_NONE, "jump if false", []),
    "JUMP_IF_TRUE_OR_POP": ([("copy", 1)], "jump if true", [("pop", 0)]),
    "JUMP_IF_FALSE_OR_POP": ([("copy", 1)], "jump if false", [("pop", 0)]),
}


class WithArguments:
    """A function of one item, which is passed before some constant arguments, or spread over the first."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        spreads: bool = False,
    ) -> None:
        self.function, self.args, self.kwargs, self.spreads = function, args, kwargs, spreads

    def __call__(self, item: Any) -> Any:
        if self.spreads:
            return self.function(*item, **self.kwargs)
        return self.function(item, *self.args, **self.kwargs)


class _Untranslatable(Exception):
    pass


def translate(function: Any, count: int) -> tuple[int, list[Op]] | None:
    """The number of variables and the instructions of a function of so many arguments."""
    args, kwargs, spreads = (), {}, False
    if type(function) is WithArguments:
        function, args, kwargs, spreads = vars(function).values()
    try:
        if type(function) is FunctionType and id(function) not in _BUILTINS:
            return _Function(function).translate(count, args, kwargs, spreads)
        if kwargs or spreads:
            return None
        return count, [
            *_well_known(function, [*(("load", at) for at in range(count)), *map(_value, args)]),
            ("return", 0),
        ]
    except _Untranslatable:
        return None


def _well_known(function: Any, arguments: list[Op]) -> list[Op]:
    if id(function) in _OPERATORS and len(arguments) == 2:
        return [*arguments, ("binary", _OPERATORS[id(function)])]
    if type(function) is operator.itemgetter and len(arguments) == 1:
        keys = function.__reduce__()[1]
        ops = [op for key in keys for op in (*arguments, ("constant", key), ("binary", "[]"))]
        return ops if len(keys) == 1 else [*ops, ("tuple", len(keys))]
    return [_value(function), *arguments, ("call", len(arguments))]


def _value(value: Any) -> Op:
    """The engine refuses a constant of any type but the plainest."""
    if id(value) in _BUILTINS:
        return "builtin", _BUILTINS[id(value)]
    if type(value) is MethodDescriptorType and value.__objclass__ in (str, dict):
        return "builtin", f".{value.__name__}"
    if type(value) in (set, frozenset, list, dict) and len(value) <= _LARGEST_LOOKUP:
        return "lookup", value
    return "constant", value


class _Function:
    def __init__(self, function: FunctionType) -> None:
        self.function, self.code = function, function.__code__
        if sys.version_info[:2] > _NEWEST_PYTHON or self.code.co_flags & _UNUSUAL_FLAGS:
            raise _Untranslatable

    def translate(
        self, count: int, args: tuple[Any, ...], kwargs: Mapping[str, Any], spreads: bool
    ) -> tuple[int, list[Op]]:
        ops = list(self._bind(count, args, kwargs, spreads))
        starts: dict[int, int] = {}
        is_reached, targets = True, set[int]()
        for instruction in dis.get_instructions(self.code):
            starts[instruction.offset] = len(ops)
            if instruction.offset in targets:
                # What is before this is no longer known to be on the stack.
                ops.append(("label", 0))
            elif not is_reached:
                continue
            name = instruction.opname.replace("POP_JUMP_FORWARD", "POP_JUMP")
            if name in _JUMPS:
                before, jump, after = _JUMPS[name]
                ops += [*before, (jump, instruction.argval), *after]
                targets.add(instruction.argval)
            else:
                self._add(instruction, ops)
            is_reached = not ops or ops[-1][0] not in ("return", "jump")

        def linked(at: int, name: str, argument: Any) -> Op:
            return (
                ("jump", at + 1)
                if name == "label"
                else (name, starts[argument] if name.startswith("jump") else argument)
            )

        return self.code.co_nlocals, [linked(at, *op) for at, op in enumerate(ops)]

    def _bind(
        self, count: int, args: tuple[Any, ...], kwargs: Mapping[str, Any], spreads: bool
    ) -> Iterator[Op]:
        """Fills the parameters that are not given for each item."""
        code, defaults = self.code, self.function.__defaults__ or ()
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if spreads:
            count = sum(name not in kwargs for name in names[: code.co_argcount - len(defaults)])
            yield from [("load", 0), ("unpack", count), *(("store", at) for at in range(count))]
        given = count + len(args)
        if given > code.co_argcount or not kwargs.keys() <= set(names[max(given, code.co_posonlyargcount) :]):
            raise _Untranslatable
        values = dict(zip(reversed(names[: code.co_argcount]), reversed(defaults), strict=False))
        values |= (
            (self.function.__kwdefaults__ or {}) | dict(zip(names[count:], args, strict=False)) | dict(kwargs)
        )
        for at in range(count, len(names)):
            if names[at] not in values:
                raise _Untranslatable
            yield from [_value(values[names[at]]), ("store", at)]

    def _outer(self, instruction: dis.Instruction) -> Any:
        name = instruction.argval
        # The type checker does not always know of `__builtins__`.
        function: Any = self.function
        try:
            if instruction.opname == "LOAD_DEREF":
                return (function.__closure__ or ())[self.code.co_freevars.index(name)].cell_contents
            names = function.__globals__
            return names[name] if name in names else function.__builtins__[name]
        except (KeyError, ValueError):
            raise _Untranslatable from None

    def _add(self, instruction: dis.Instruction, ops: list[Op]) -> None:
        name, number, value = instruction.opname, instruction.arg or 0, instruction.argval
        last, operand = ops[-1] if ops else ("", None)
        if name in _NO_EFFECT:
            return
        if name == "BUILD_SLICE" and number == 2:
            ops.append(("open slice", 0))
        elif last == "open slice" and name == "BINARY_SUBSCR":
            ops[-1] = "slice", 0
        elif (
            name == "BINARY_OP"
            and instruction.argrepr == "[]"
            and type(operand) is slice
            and operand.step is None
        ):
            ops[-1:] = ("constant", operand.start), ("constant", operand.stop), ("slice", 0)
        elif name in _FIXED:
            ops += _FIXED[name]
        elif name in _WITH_ARGUMENT:
            ops.append((_WITH_ARGUMENT[name], number))
        elif name in _WITH_TWO_VARIABLES:
            ops += zip(_WITH_TWO_VARIABLES[name], divmod(number, 16), strict=True)
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST"):
            ops += [_value(value), ("return", 0)] if name == "RETURN_CONST" else [_value(value)]
        elif name in ("LOAD_GLOBAL", "LOAD_DEREF"):
            ops.append(_value(self._outer(instruction)))
        elif name in ("LOAD_ATTR", "LOAD_METHOD") and type(operand) is ModuleType and value in vars(operand):
            ops[-1] = _value(vars(operand)[value])
        elif (
            name in ("LOAD_ATTR", "LOAD_METHOD")
            and (last, operand) == ("builtin", "str")
            and value in vars(str)
        ):
            ops[-1] = _value(vars(str)[value])
        elif name == "LOAD_METHOD" or (name == "LOAD_ATTR" and sys.version_info >= (3, 12) and number & 1):
            ops.append(("method", value))
        elif name in ("BINARY_OP", "COMPARE_OP"):
            ops.append(("binary", instruction.argrepr if name == "BINARY_OP" else value))
        elif name in ("IS_OP", "CONTAINS_OP"):
            ops += [("binary", "is" if name == "IS_OP" else "in"), *[_NOT] * number]
        else:
            raise _Untranslatable
