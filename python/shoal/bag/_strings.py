"""`Bag.str`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shoal.bag._bag import Bag


class Strings:
    """The methods of `str`, for each item of a bag."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag

    def match(self, pattern: str) -> Bag:
        """The items that match a shell pattern, such as "Al*"."""
        import fnmatch

        return self._bag.filter(partial(fnmatch.fnmatchcase, pat=pattern))

    def __getattr__(self, name: str) -> Callable[..., Bag]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self._bag.map, getattr(str, name))

    def __dir__(self) -> list[str]:
        return ["match", *(name for name in dir(str) if not name.startswith("_"))]
