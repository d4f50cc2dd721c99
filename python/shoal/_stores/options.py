"""`storage_options`, each of which must be used."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

Settings = dict[str, Any]
"""By object_store's names. Those whose values are false are left out."""


class Options:
    def __init__(self, protocol: str, given: Mapping[str, Any]) -> None:
        self._protocol = protocol
        self._known: list[str] = []
        self._unread: dict[str, Any] = {}
        for name, value in given.items():
            is_group = name.endswith("_kwargs") and isinstance(value, Mapping)
            self._unread |= (
                {f"{name}.{inner}": value[inner] for inner in value} if is_group else {name: value}
            )

    def take(self, *spellings: str) -> Any:
        """The value under any of these names. One in a nested dict is spelled `client_kwargs.name`."""
        self._known.append(spellings[0])
        values = [value for name in spellings if (value := self._unread.pop(name, None)) is not None]
        if any(value != values[0] for value in values):
            raise ValueError(f"storage_options has different values for {' and '.join(spellings)}")
        return values[0] if values else None

    def refuse_the_rest(self) -> None:
        if unread := [name for name, value in self._unread.items() if value is not None]:
            raise NotImplementedError(
                f"storage_options for {self._protocol}:// cannot have {', '.join(unread)}; "
                f"it takes {', '.join(self._known)}"
            )


def environment(*names: str) -> str | None:
    """The first of these variables that is set."""
    return next(filter(None, map(os.environ.get, names)), None)


def checked_endpoint(url: str | None) -> str | None:
    if url and (not url.startswith(("http://", "https://")) or "@" in url or "?" in url):
        raise ValueError("an endpoint must be like https://host:port, with no credentials in it")
    return url
