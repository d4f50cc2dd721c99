"""Byte counts and times, to and from text."""

from __future__ import annotations

__all__ = ["format_bytes", "parse_bytes", "parse_timedelta"]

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
