"""Tokens: short names for values, the same in every process.

Pure tasks with equal tokens run once, so equal tokens must mean that either value can stand in for the
other. In doubt, tokens differ: that only costs repeated work.
"""

from __future__ import annotations

import io
import os
import sys
from _blake2 import blake2b  # What `hashlib` re-exports, without the time it takes to load OpenSSL.
from contextvars import ContextVar
from types import CellType, CodeType, FunctionType

from shoal import config

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    Normalizer = Callable[[Any], object]

__all__ = ["TokenizationError", "normalize_token", "tokenize"]

_DIGEST_BYTES = 16
_HEAP_TYPE_FLAG = 1 << 9
# Caches and descriptors that Python adds to a class, some of them only once it has been used.
_CLASS_BOOKKEEPING = frozenset({"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"})


class TokenizationError(RuntimeError):
    """A deterministic token was required of a value that has none."""


def tokenize(*args: object, ensure_deterministic: bool | None = None, **kwargs: object) -> str:
    """Return 32 hexadecimal digits that identify the arguments.

    The order of dictionary keys and of keywords counts, since a function can see it. To choose what
    identifies your own objects, define `__dask_tokenize__` or use `normalize_token.register`.

    A value known only by its identity, such as a lock or a bare `object()`, shares its token with no other.
    With `ensure_deterministic` (by default, the setting `tokenize.ensure-deterministic`) it raises
    `TokenizationError` instead.
    """
    if ensure_deterministic is None and (outer := _current_walk.get()) is not None:
        ensure_deterministic = outer.ensure_deterministic
    walk = _Walk(ensure_deterministic)
    reset = _current_walk.set(walk)
    try:
        encoded = walk.encode_all(args)
        if kwargs:
            encoded += b"=" + walk.encode(kwargs)
    except RecursionError:
        encoded = walk.unique("it is nested too deeply", args)
    finally:
        _current_walk.reset(reset)
    return _digest(encoded).hex()


class _NormalizeToken:
    """Reduce an object to plain data that identifies it. `register` adds a rule for a type."""

    def __init__(self) -> None:
        self._registered: dict[type, Normalizer] = {}

    def __call__(self, value: object) -> object:
        if type(value) in _ATOM_ENCODERS:
            return value
        walk = _current_walk.get()
        if walk is not None:
            return walk.encode(value)
        custom = self.rule_for(type(value))
        return tokenize(value) if custom is None else custom(value)

    def register(self, cls: type | tuple[type, ...], func: Normalizer | None = None) -> Callable[[Any], Any]:
        """Identify instances of `cls` and its subclasses by `func(instance)`. Also works as a decorator."""

        def add(normalizer: Normalizer) -> Normalizer:
            for each in cls if isinstance(cls, tuple) else (cls,):
                self._registered[each] = normalizer
            return normalizer

        return add if func is None else add(func)

    def rule_for(self, cls: type) -> Normalizer | None:
        """The rule of the nearest class that has one. Instances are not asked: lazy ones answer any name."""
        for base in cls.__mro__:
            if base in self._registered:
                return self._registered[base]
            if base.__dict__.get("__dask_tokenize__") is not None:
                return _call_tokenize_method
        return None


normalize_token = _NormalizeToken()


def _call_tokenize_method(value: Any) -> object:
    return value.__dask_tokenize__()


def _digest(data: Any) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


def _encode_text(text: str) -> bytes:
    data = text.encode("utf-8", "surrogatepass")
    return b"s%d:%b" % (len(data), data)


def _encode_float(number: float) -> bytes:
    text = number.hex()
    if text == "nan":  # That hides its sign and payload.
        import struct

        return b"n" + struct.pack("<d", number)
    return b"f%b;" % text.encode()


# No encoding is a prefix of another, so a sequence of them can be joined without separators.
_ATOM_ENCODERS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: b"N",
    bool: lambda flag: b"T" if flag else b"F",
    int: lambda number: b"i%x;" % number,
    float: _encode_float,
    str: _encode_text,
    bytes: lambda data: b"b" + _digest(data),
}

# Each bare object is kept alive beside its encoding, or a later one could take over its address.
_bare_objects: dict[int, tuple[object, bytes]] = {}


class _Walk:
    """One traversal of a value, which visits each object once however often it is referred to."""

    __slots__ = ("_cycle_labels", "_seen", "ensure_deterministic")

    def __init__(self, ensure_deterministic: bool | None) -> None:
        self.ensure_deterministic = ensure_deterministic
        # Holds the objects too, so that temporaries do not reuse an id. `None` marks an unfinished one.
        self._seen: dict[int, tuple[object, bytes | None]] = {}
        self._cycle_labels: dict[int, bytes] = {}

    def encode(self, value: object) -> bytes:
        encode_atom = _ATOM_ENCODERS.get(type(value))
        if encode_atom is not None:
            return encode_atom(value)
        address = id(value)
        if address in self._seen:
            return self._seen[address][1] or self._cycle_labels.setdefault(
                address, b"@%d;" % len(self._cycle_labels)
            )
        self._seen[address] = value, None
        content = self._content(value)
        encoded = b"#" + _digest(self._cycle_labels.get(address, b"") + content)
        self._seen[address] = value, encoded
        return encoded

    def encode_all(self, values: Iterable[object]) -> bytes:
        return b"".join(map(self.encode, values))

    def unique(self, reason: str, value: object) -> bytes:
        required = self.ensure_deterministic
        if config.get("tokenize.ensure-deterministic", False, override_with=required):
            raise TokenizationError(
                f"This {type(value).__qualname__} has no deterministic token, because {reason}. "
                "Define __dask_tokenize__, or add a rule with normalize_token.register."
            )
        return b"?" + os.urandom(_DIGEST_BYTES)

    def _content(self, value: Any) -> bytes:
        cls = type(value)
        if cls is tuple or cls is list:
            return (b"(" if cls is tuple else b"[") + self.encode_all(value)
        if cls is dict:
            return b"{" + self.encode_all(value) + self.encode_all(value.values())
        if cls is set or cls is frozenset:
            return (b"<" if cls is set else b">") + b"".join(sorted(map(self.encode, value)))
        if (custom := normalize_token.rule_for(cls)) is not None:
            return b"!" + self.encode_all((cls.__module__, cls.__qualname__, custom(value)))
        if cls is object:
            fresh = self.unique("it has nothing but its identity", value)
            return _bare_objects.setdefault(id(value), (value, fresh))[1]
        if cls is io.TextIOWrapper:  # cloudpickle would read the file, and ignore which one it is.
            return self.unique("it is an open file", value)
        parts = _python_parts(value) or _numpy_parts(value) or _pandas_parts(value)
        return self._pickled(value) if parts is None else b"+" + self.encode_all(parts)

    def _pickled(self, value: object) -> bytes:
        """Let pickle take `value` apart, but encode the parts here.

        A whole pickle would depend on set order and on which equal strings are one object, and would not
        tell two bare objects apart.
        """
        outline = io.BytesIO()
        pickler = _shallow_pickler_class()(outline)
        try:
            pickler.dump(value)
        except RecursionError:
            raise
        except Exception as error:  # noqa: BLE001 - `__reduce__` may raise anything.
            return self.unique(f"it cannot be pickled ({error})", value)
        return b"p" + _digest(outline.getvalue()) + self.encode_all(pickler.visited[1:])


_current_walk: ContextVar[_Walk | None] = ContextVar("shoal.tokenize.walk", default=None)
_shallow_pickler: type | None = None


def _shallow_pickler_class() -> Any:
    """Defined on first use, as its base class is slow to import."""
    global _shallow_pickler
    if _shallow_pickler is None:
        from importlib import import_module

        base: Any = import_module("cloudpickle").Pickler

        class ShallowPickler(base):  # type: ignore[misc]
            """Writes how to rebuild one object, with a placeholder for each of its parts."""

            def __init__(self, file: io.BytesIO) -> None:
                super().__init__(file, protocol=4)
                self.visited: list[object] = []

            def persistent_id(self, part: object) -> int | None:
                self.visited.append(part)
                return None if len(self.visited) == 1 else 0  # The first call is for the object itself.

        _shallow_pickler = ShallowPickler
    return _shallow_pickler


def _is_importable(definition: Any) -> bool:
    """Whether its name identifies a function or class. Not so in `__main__`, where notebooks redefine it."""
    module = getattr(definition, "__module__", None)
    if not isinstance(module, str) or module == "__main__":
        return False
    found: object = sys.modules.get(module)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition


def _global_names(code: CodeType) -> Iterator[str]:
    import dis

    if code.co_names:
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _function_parts(function: FunctionType) -> tuple[object, ...]:
    code, namespace = function.__code__, function.__globals__
    if _is_importable(function):
        # The code tells a reloaded module's function from its predecessor.
        return "imported function", function.__module__, function.__qualname__, code
    return (
        "function",
        function.__name__,
        code,
        function.__defaults__,
        function.__kwdefaults__,
        function.__closure__,
        function.__dict__,
        namespace.get("__package__"),  # Relative imports start from it.
        {name: namespace[name] for name in _global_names(code) if name in namespace},
    )


def _class_parts(cls: type) -> tuple[object, ...]:
    if not cls.__flags__ & _HEAP_TYPE_FLAG or _is_importable(cls):
        return "imported class", cls.__module__, cls.__qualname__
    members = {name: member for name, member in vars(cls).items() if name not in _CLASS_BOOKKEEPING}
    return "class", cls.__qualname__, type(cls), cls.__bases__, members


def _python_parts(value: Any) -> tuple[object, ...] | None:
    cls = type(value)
    if cls is FunctionType:
        return _function_parts(value)
    if cls is CodeType:
        signature = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        return "code", value.co_code, value.co_exceptiontable, value.co_consts, *signature, *names
    if cls is CellType:
        try:
            return "cell", value.cell_contents
        except ValueError:
            return ("empty cell",)
    if cls is memoryview:
        return "memoryview", value.format, value.shape, value.tobytes()
    if issubclass(cls, type):
        return _class_parts(value)
    if issubclass(cls, (set, frozenset)):
        return "set", cls, frozenset(value), value.__getstate__()
    if cls.__name__ == "_lru_cache_wrapper":  # It pickles as a bare name, even in `__main__`.
        return "cached function", value.__wrapped__
    return None


def _numpy_parts(value: Any) -> tuple[object, ...] | None:
    numpy, cls = sys.modules.get("numpy"), type(value)
    if numpy is None or not issubclass(cls, numpy.ndarray):
        return None
    if cls is numpy.ndarray or cls is numpy.memmap:
        if value.dtype.hasobject:  # Its bytes are addresses.
            return "array", value.dtype, value.shape, value.ravel().tolist()
        flat = numpy.ascontiguousarray(value).reshape(-1)
        return "array", value.dtype, value.shape, _digest(flat.view("u1") if flat.nbytes else b"")
    masked = sys.modules.get("numpy.ma")
    if masked is not None and cls is masked.MaskedArray:
        return "masked array", value.data, masked.getmaskarray(value), value.fill_value, value.hardmask
    # Pickling a subclass would lose its attributes, such as a unit.
    return "array subclass", cls, numpy.asarray(value), getattr(value, "__dict__", None)


def _pandas_parts(value: Any) -> tuple[object, ...] | None:
    """Leave out what pickle would keep but no user can see: block layout, chunks, bytes behind nulls."""
    pandas, cls = sys.modules.get("pandas"), type(value)
    if pandas is None:
        return None
    if cls is pandas.DataFrame or cls is pandas.Series:
        if cls is pandas.Series:
            labels, arrays = value.name, [value.array]
        else:
            labels, arrays = value.columns, [column.array for _, column in value.items()]
        return cls.__name__, labels, value.index, arrays, value.attrs, value.flags.allows_duplicate_labels
    kinds = pandas.arrays
    if cls in (kinds.IntegerArray, kinds.FloatingArray, kinds.BooleanArray):
        filled = value.to_numpy(value.dtype.numpy_dtype, na_value=value.dtype.type(0))
        return "nullable array", value.isna(), filled
    if cls in (kinds.StringArray, kinds.ArrowStringArray):
        return "text array", value.dtype, value.to_numpy(object, na_value=None)
    return None
