"""Estimates of the memory that values take."""

from __future__ import annotations

import functools
import itertools
import sys
from typing import Any

__all__ = ["sizeof"]


@functools.singledispatch
def sizeof(value: Any) -> int:
    """The bytes of a value and of what it holds. `sizeof.register(kind)` decorates a rule for a type."""
    own = getattr(value, "nbytes", 0)
    return max(sys.getsizeof(value), own if isinstance(own, int) else 0)


@sizeof.register(list)
@sizeof.register(tuple)
@sizeof.register(set)
@sizeof.register(frozenset)
@sizeof.register(dict)
def _of_container(container: Any) -> int:
    total, seen, stack = 0, {id(container)}, [container]
    while stack:
        total += sys.getsizeof(container := stack.pop())
        for item in itertools.chain(container, container.values() if isinstance(container, dict) else ()):
            if sizeof.dispatch(type(item)) is not _of_container:
                total += sizeof(item)
            elif id(item) not in seen:
                seen.add(id(item))
                stack.append(item)
    return total
