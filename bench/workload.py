"""The words in which workloads are defined."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from bench.datasets import Files

SHOAL = "shoal"
SHOAL_CLIENT = "shoal-client"


@dataclass(frozen=True)
class Library:
    """An engine that is timed as `run(imported module, the workload's input)`."""

    name: str
    module: str
    run: Callable[[Any, Any], object]
    # Untimed: takes the same arguments, and yields what `run` receives in place of the input.
    setup: Callable[[Any, Any], AbstractContextManager[object]] = lambda _, argument: nullcontext(argument)
    # Untimed: turns what `run` returned into the answer that is compared.
    answer: Callable[[Any], object] = lambda result: result
    # Untimed: picks from what `run` returned the resident bytes early in the run and at its end.
    resident: Callable[[Any], tuple[int, int] | None] = lambda _: None
    # False where workers share memory or end with the run, so that their peaks cannot be added up.
    has_peak: bool = True


@dataclass(frozen=True)
class Program:
    """An engine that times itself and prints `SECONDS`, or `SECONDS ROWS` if it has a result.

    A second line is shown as a remark.
    """

    name: str
    command: Callable[[Any], list[str]]


Engine = Library | Program


def is_peer(engine: Engine) -> bool:
    """Variants of Shoal, such as `shoal-rust`, are shown but are not there to be beaten."""
    return not engine.name.startswith(SHOAL)


@dataclass(frozen=True)
class Items:
    """The input of a workload that reads no file: how many items to work on."""

    count: int

    def prepare(self, scale: float) -> int:
        return max(1, round(self.count * scale))


class Calls(Items):
    """Items that are calls, so that the time of one is worth showing."""


@dataclass(frozen=True)
class Bounds:
    """What Shoal must reach (the floor) and what it aims for (the target)."""

    floor: float | None = None
    target: float | None = None


# The time of `SHOAL_CLIENT` over that of `SHOAL`, wherever both run.
CLIENT_SLOWDOWN = Bounds(1.3, 1.1)


@dataclass(frozen=True)
class Suite:
    """Workloads that are also judged together, by the geometric mean of Shoal's speedups."""

    name: str
    # Against the peer whose own geometric mean is the fastest.
    speedup: Bounds


@dataclass(frozen=True)
class Workload:
    """One job, the engines that do it, and the goals that Shoal has at full scale."""

    name: str
    engines: tuple[Engine, ...]
    # Engines receive a dataset as its path, and items as their number.
    input: Files | Items | None = None
    # The right answer for an input, where no peer is there to give it.
    expected: Callable[[Any], object] | None = None
    speedup: Bounds | None = None
    # Goals against single engines, by name, where the fastest peer is not the measure.
    speedup_over: Mapping[str, Bounds] = field(default_factory=dict)
    slowdown_over: Mapping[str, Bounds] = field(default_factory=dict)
    seconds: Bounds | None = None
    peak_megabytes: Bounds | None = None
    # Resident memory at the end over that early in the run.
    memory_growth: Bounds | None = None
    suite: Suite | None = None
