"""Members of a shared mixin that only a DataFrame, or only a Series, has."""

from __future__ import annotations

from typing import Any, TypeVar, cast

Member = TypeVar("Member")


class _OnlyOn:
    # The other class must lack the name too, or a column called `dt` could not be read as `df.dt`.
    def __init__(self, ndim: int, member: Any) -> None:
        self._ndim, self._member = ndim, member

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        if getattr(owner, "ndim", self._ndim) != self._ndim:
            raise AttributeError(f"a {owner.__name__} has no attribute {self._name!r}")
        return self._member.__get__(instance, owner)


def series_only(member: Member) -> Member:
    return cast(Member, _OnlyOn(1, member))


def frame_only(member: Member) -> Member:
    return cast(Member, _OnlyOn(2, member))
