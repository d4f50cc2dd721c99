"""The words in which workloads are defined."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bench.datasets import Dataset

SHOAL = "shoal"


@dataclass(frozen=True)
class Library:
    """An engine that is timed as `run(imported module, the workload's input)`."""

    name: str
    module: str
    run: Callable[[Any, Any], object]


@dataclass(frozen=True)
class Program:
    """An engine that times itself and prints `SECONDS`, or `SECONDS ROWS` if it has a result."""

    name: str
    command: Callable[[Any], list[str]]


Engine = Library | Program


def is_peer(engine: Engine) -> bool:
    """Variants of Shoal, such as `shoal-rust`, are shown but are not there to be beaten."""
    return not engine.name.startswith(SHOAL)


@dataclass(frozen=True)
class Calls:
    """The input of a workload that reads no file: how many calls to make."""

    count: int

    def prepare(self, scale: float) -> int:
        return max(1, round(self.count * scale))


@dataclass(frozen=True)
class Bounds:
    """What Shoal must reach (the floor) and what it aims for (the target)."""

    floor: float
    target: float | None = None


@dataclass(frozen=True)
class Workload:
    """One job, the engines that do it, and the goals that Shoal has at full scale."""

    name: str
    engines: tuple[Engine, ...]
    # Engines receive a dataset as its path, and calls as their number.
    input: Dataset | Calls | None = None
    # The right answer for an input, where no peer is there to give it.
    expected: Callable[[Any], object] | None = None
    speedup: Bounds | None = None
    seconds: Bounds | None = None
    peak_megabytes: Bounds | None = None
