"""Events and metadata that the cluster keeps for its clients and tasks."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from typing import Any

from shoal.distributed._asynchronous import blocking
from shoal.distributed._coordination import Lock, Queue, Variable

_TOPICS, _METADATA = ("shoal", "topics"), ("shoal", "metadata")
_MOST_EVENTS = 1000
_NO_DEFAULT: Any = object()


def _change(client: Any, name: object, change: Callable[[dict[Any, Any]], object]) -> None:
    with Lock(name, client):
        change(record := Variable(name, client).or_else({}))
        Variable(name, client).set(record, asynchronous=False)


def _path(keys: Any) -> list[Any]:
    return list(keys) if isinstance(keys, (list, tuple)) else [keys]


class Records:
    @blocking
    def log_event(self: Any, topic: str | Collection[str], msg: Any) -> None:
        """Add a message to one topic or several. Each keeps its last 1,000."""
        event = time.time(), msg
        for name in [topic] if isinstance(topic, str) else topic:
            events = Queue((_TOPICS, name), self)
            events.put(event, asynchronous=False)
            if (count := events.qsize(asynchronous=False)) > _MOST_EVENTS:
                events._mail("take", timeout=0)
            elif count == 1 or name not in Variable(_TOPICS, self).or_else({}):
                _change(self, _TOPICS, lambda topics: topics.setdefault(name))  # noqa: B023

    @blocking
    def get_events(self: Any, topic: str | None = None) -> Any:
        """A topic's pairs of a time and a message, oldest first, or those of every topic by its name."""
        if topic is None:
            topics = Variable(_TOPICS, self).or_else({})
            return {name: self.get_events(name, asynchronous=False) for name in topics}
        events = Queue((_TOPICS, topic), self)
        return tuple(events._values("read", None) if events.qsize(asynchronous=False) else ())

    @blocking
    def set_metadata(self: Any, key: Any, value: Any) -> None:
        """Keep a value under a key. A list of keys steps into nested dictionaries."""
        *sections, last = _path(key)

        def assign(record: dict[Any, Any]) -> None:
            for section in sections:
                record = record.setdefault(section, {})
            record[last] = value

        _change(self, _METADATA, assign)

    @blocking
    def get_metadata(self: Any, keys: Any, default: Any = _NO_DEFAULT) -> Any:
        found = Variable(_METADATA, self).or_else({})
        for key in _path(keys):
            if key not in found and default is not _NO_DEFAULT:
                return default
            found = found[key]
        return found
