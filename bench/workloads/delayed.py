"""Graphs of Python calls, where the scheduler is all that there is to time."""

import time
from collections import deque
from typing import Any

from bench.workload import SHOAL, Bounds, Calls, Library, Workload


def _increment(number: int) -> int:
    return number + 1


def _add(left: int, right: int) -> int:
    return left + right


def _slow_square(number: int) -> int:
    time.sleep(1)
    return number**2


def _leaves(calls: int) -> range:
    return range((calls + 1) // 2)


def _tree(library: Any, calls: int) -> object:
    increment, add = library.delayed(_increment), library.delayed(_add)
    nodes = deque(increment(leaf) for leaf in _leaves(calls))
    while len(nodes) > 1:
        nodes.append(add(nodes.popleft(), nodes.popleft()))
    return nodes[0].compute()


def _tree_total(calls: int) -> int:
    return sum(map(_increment, _leaves(calls)))


def _sleeps(library: Any, calls: int) -> object:
    slow_square = library.delayed(_slow_square)
    return library.compute(*(slow_square(number) for number in range(calls)))


WORKLOADS = [
    Workload(
        "delayed/tree-65535",
        (Library(SHOAL, "shoal", _tree), Library("dask", "dask", _tree)),
        Calls(2**16 - 1),
        expected=_tree_total,
        speedup=Bounds(30, 80),
    ),
    Workload("delayed/tree-1m", (Library(SHOAL, "shoal", _tree),), Calls(2**20 - 1), expected=_tree_total),
    Workload(
        "delayed/sleeps",
        (Library(SHOAL, "shoal", _sleeps),),
        Calls(1_000),
        expected=lambda calls: [number**2 for number in range(calls)],
        seconds=Bounds(32, 20),
    ),
]
