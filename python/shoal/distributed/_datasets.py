"""Values that the cluster keeps by name, for any of its clients."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from shoal.distributed._asynchronous import blocking
from shoal.distributed._coordination import Lock, Variable

_NAME = ("shoal", "datasets")
_NO_DEFAULT: Any = object()


def _listing(client: Any) -> dict[Hashable, Variable]:
    return Variable(_NAME, client).or_else({})


class Datasets:
    @blocking
    def publish_dataset(
        self: Any, *args: Any, name: Hashable = None, override: bool = False, **kwargs: Any
    ) -> None:
        """Keep each keyword's value, and the other arguments under `name`, with the futures in them."""
        if bool(args) != (name is not None):
            raise ValueError("publish_dataset takes values with name=, or else keywords")
        values: dict[Any, Any] = kwargs | ({name: args[0] if len(args) == 1 else args} if args else {})
        with Lock(_NAME, self):
            listing = _listing(self)
            if not override and (taken := [name for name in values if name in listing]):
                raise KeyError(f"the dataset {taken[0]!r} exists already; pass override=True to replace it")
            for label, value in values.items():
                place = Variable(listing[label].name if label in listing else None, self)
                place.set(value, asynchronous=False)
                listing[label] = place
                Variable(_NAME, self).set(listing, asynchronous=False)

    @blocking
    def get_dataset(self: Any, name: Hashable, default: Any = _NO_DEFAULT) -> Any:
        with Lock(_NAME, self):
            if (place := _listing(self).get(name)) is not None:
                return Variable(place.name, self).get(asynchronous=False)
        if default is _NO_DEFAULT:
            raise KeyError(f"no dataset is named {name!r}")
        return default

    @blocking
    def list_datasets(self) -> tuple[Hashable, ...]:
        return tuple(_listing(self))

    @blocking
    def unpublish_dataset(self: Any, name: Hashable) -> None:
        with Lock(_NAME, self):
            listing = _listing(self)
            if (place := listing.pop(name, None)) is not None:
                Variable(_NAME, self).set(listing, asynchronous=False)
                Variable(place.name, self).delete()
