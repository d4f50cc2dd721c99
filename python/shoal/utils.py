"""Sizes, times and names as text, and small tools for writing tasks."""

from __future__ import annotations

from _thread import allocate_lock

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Mapping
    from typing import Any

__all__ = [
    "M",
    "SerializableLock",
    "apply",
    "ensure_dict",
    "format_bytes",
    "format_time",
    "funcname",
    "key_split",
    "natural_sort_key",
    "parse_bytes",
    "parse_timedelta",
    "typename",
]

_PREFIXES = "kMGTP"
_BYTES_PER_UNIT: dict[str, int] = {"": 1} | {
    prefix.lower() + marker: base**power
    for power, prefix in enumerate(_PREFIXES, start=1)
    for marker, base in (("", 1000), ("i", 1024))
}


def parse_bytes(s: float | str) -> int:
    """Return the number of bytes in a size such as "12kB", "1 GiB", "5e6" or 4096.

    `kB` to `PB` are powers of 1000, and `KiB` to `PiB` powers of 1024. Case, spaces and the final `B` do
    not matter.
    """
    if not isinstance(s, str):
        return int(s)
    text = "".join(s.split())
    number = text.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
    unit = text[len(number) :]
    scale = _BYTES_PER_UNIT.get(unit.lower().removesuffix("b"))
    if scale is None:
        raise ValueError(f"{s!r} is not a size: {unit!r} is not a unit such as B, kB, MB, GB, MiB or GiB")
    if unit and not number:
        return scale
    try:
        if number.isdecimal():
            return int(number) * scale
        # Exact arithmetic: in floats, 4.1 * 10**6 falls short of 4,100,000.
        from decimal import Decimal

        return int(Decimal(number) * scale)
    except (ArithmeticError, ValueError):
        raise ValueError(f"{s!r} is not a size: {number!r} is not a number") from None


_SECONDS_PER_UNIT = {
    spelling: seconds
    for short, long, seconds in (
        ("ns", "nanosecond", 1e-9),
        ("us", "microsecond", 1e-6),
        ("ms", "millisecond", 1e-3),
        ("s", "second", 1),
        ("m", "minute", 60),
        ("h", "hour", 3600),
        ("d", "day", 86_400),
        ("w", "week", 604_800),
    )
    for spelling in (short, long, f"{long}s")
}


def parse_timedelta(s: object, default: str = "seconds") -> float | None:
    """Return the seconds in a time such as "300ms", "2 minutes", 1.5 or a `timedelta`. None stays None."""
    if s is None:
        return None
    if hasattr(s, "total_seconds"):
        return float(s.total_seconds())
    text = "".join(str(s).lower().split())
    number = text.rstrip("abcdefghijklmnopqrstuvwxyz") if isinstance(s, str) else text
    try:
        return float(number or 1) * _SECONDS_PER_UNIT[text[len(number) :] or default]
    except (KeyError, ValueError):
        raise ValueError(f"{s!r} is not a time such as 5, '300ms' or '2 minutes'") from None


def format_bytes(n: float) -> str:
    """Return `n` bytes in the binary unit that reads best, such as "1.21 kiB"."""
    for power in range(len(_PREFIXES), 0, -1):
        in_units = n / 1024**power
        if in_units >= 0.9:  # Moving up early keeps the text to three digits before the point.
            return f"{in_units:.2f} {_PREFIXES[power - 1]}iB"
    return f"{n} B"


def format_time(n: float) -> str:
    """Return `n` seconds in the units that read best, such as "1.23 ms" or "20m 34s"."""
    for least, large, small in ((172_800, "d", "h"), (7200, "h", "m"), (600, "m", "s")):
        if n > least:
            whole, rest = divmod(int(n), int(_SECONDS_PER_UNIT[large]))
            return f"{whole}{large} {rest // int(_SECONDS_PER_UNIT[small])}{small}".replace("h", "hr")
    unit = "s" if n >= 1 else "ms" if n >= 1e-3 else "us"
    return f"{n / _SECONDS_PER_UNIT[unit]:.2f} {unit}"


def funcname(func: object) -> str:
    """The name of a function, of the one that a `partial` wraps, or else of its type."""
    while not hasattr(func, "__name__") and hasattr(func, "func"):
        func = func.func
    name = getattr(func, "__name__", None)
    return name.strip("<>") if isinstance(name, str) else type(func).__name__


def typename(typ: object, short: bool = False) -> str:
    """The name of a type, or of a value's type, after its module or with `short` its package."""
    kind = typ if isinstance(typ, type) else type(typ)
    module = kind.__module__.partition(".")[0] if short else kind.__module__
    return kind.__name__ if module == "builtins" else f"{module}.{kind.__name__}"


def _is_token(word: str, length: int) -> bool:
    return len(word) == length and not word.strip("0123456789abcdef")


def key_split(s: object) -> str:
    """The words that a key starts with, such as "read-csv" for ("read-csv-3fa0", 1)."""
    while isinstance(s, tuple) and s:
        s = s[0]
    if not isinstance(s, (str, bytes)) or not s:
        return "Other"
    first, *others = (s if isinstance(s, str) else s.decode(errors="replace")).split("-")
    if first.startswith("<"):
        return first.strip("<>").partition(" ")[0].rpartition(".")[2]
    words = [first if first[:1].isalpha() else first.partition(",")[0].strip("_'()\"")]
    while others and others[0].isalpha() and not _is_token(others[0], 8):
        words.append(others.pop(0))
    return "data" if _is_token(words[0], 32) else "-".join(words)


def natural_sort_key(s: str) -> list[str | int]:
    """A key for `sorted` that puts "f9" before "f10"."""
    import re

    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", s))]


def apply(func: Callable[..., Any], args: Any, kwargs: Mapping[str, Any] | None = None) -> Any:
    """Call a function with keywords, which a task in a graph cannot do by itself."""
    return func(*args, **(kwargs or {}))


def ensure_dict(d: Mapping[Any, Any], *, copy: bool = False) -> dict[Any, Any]:
    """A mapping as a dict."""
    return d if type(d) is dict and not copy else dict(d.items())


class _MethodCaller:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, target: object, /, *args: object, **kwargs: object) -> Any:
        return getattr(target, self.__name__)(*args, **kwargs)


class _Methods:
    """`M.count` is a function that calls the method `count` of its first argument."""

    def __getattr__(self, name: str) -> _MethodCaller:
        if name.startswith("__"):
            raise AttributeError(name)
        return _MethodCaller(name)


M = _Methods()

_making_lock = allocate_lock()


class SerializableLock:
    """A lock that can be pickled. Its copies in one process are one lock, and other processes have theirs."""

    _by_token: Any = None

    def __init__(self, token: Hashable = None) -> None:
        import os
        import weakref

        self.token = token or os.urandom(16).hex()
        with _making_lock:
            if SerializableLock._by_token is None:
                SerializableLock._by_token = weakref.WeakValueDictionary()
            self.lock = self._by_token.setdefault(self.token, allocate_lock())
        self.acquire, self.release, self.locked = self.lock.acquire, self.lock.release, self.lock.locked

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.token,)
