"""Results whose columns or labels depend on dtypes that may only be guesses.

Being sure of a CSV column's type takes a pass over the file. Computing such a result checks those
types anyway, so `compute` goes ahead on the guess, and starts again only if the guess was wrong. Any
other use of the result makes sure first.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shoal.dataframe._core import Collection, State


@dataclass
class Guess:
    source: Collection
    build: Callable[[], Collection]

    def __call__(self) -> State:
        self.source._settle()
        return self.build()._state

    def compute(self, options: dict[str, Any]) -> Any:
        guessed = self._kinds()
        try:
            result = self.build().compute(**options)
        except (TypeError, ValueError):
            self.source._settle()
            if self._kinds() == guessed:
                raise
        else:
            if self._kinds() == guessed:
                return result
        return self.compute(options)

    def _kinds(self) -> list[str]:
        return [column.kind for column in self.source._frame.columns]


def by_dtype(source: Collection, kind: type[Collection], build: Callable[[], Any]) -> Any:
    """What `build` makes of `source`, which must read every column that it picks by dtype."""
    frame = source._frame
    if frame.is_settled():
        return build()
    if frame.has_effects():
        source._settle()
        return build()
    return kind(Guess(source, build))
