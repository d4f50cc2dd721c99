"""One lazy value that comes from a bag."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from shoal._engine import Task
from shoal.bag._origins import Made, recorded
from shoal.bag._partitions import task
from shoal.delayed import Delayed, delayed, name_of

if TYPE_CHECKING:
    from shoal.base import Request


class Item(Made):
    """The result of a reduction, before it is computed."""

    def __init__(self, value: Task) -> None:
        self._task, self._name = value, value._name

    @staticmethod
    @recorded
    def from_delayed(value: Any) -> Item:
        if not hasattr(type(value), "__shoal_task__") and not isinstance(value, Delayed):
            raise TypeError(f"expected a Delayed or a future, not a {type(value).__name__}")
        return Item(delayed(value))

    def to_delayed(self, optimize_graph: bool = True) -> Delayed:
        """Work that it shares with the bag is done once, whatever `optimize_graph` says."""
        return delayed(self)

    @recorded
    def apply(self, func: Callable[[Any], Any]) -> Item:
        return Item(task(func, name_of(func), self._task))

    @property
    def key(self) -> str:
        return self.name

    def __shoal_task__(self) -> Task:
        return self._task

    def __shoal_compute__(self) -> Request:
        return self._task, None

    def __shoal_persist__(self) -> Request:
        return self._task, lambda value: Item.from_delayed(delayed([value], traverse=False)[0])

    def _own_identity(self) -> object:
        return self._task._token

    def __int__(self) -> int:
        return int(self.compute())

    def __float__(self) -> float:
        return float(self.compute())

    def __complex__(self) -> complex:
        return complex(self.compute())

    def __bool__(self) -> bool:
        return bool(self.compute())

    def __repr__(self) -> str:
        return f"shoal.bag.Item<{self._task._name}>"
