"""The functions that worker processes run. Every worker imports this module, so it is kept light."""

import importlib
import os
import random
import time
from typing import Any


def increment(number: int) -> int:
    return number + 1


def warm(_: int) -> int:
    """Return the worker's process id, slowly enough that a second call goes to another worker."""
    import numpy  # noqa: F401

    time.sleep(0.1)
    return os.getpid()


def load(*modules: str) -> None:
    for module in modules:
        importlib.import_module(module)


def make_array(length: int) -> object:
    import numpy as np

    # Zeros would be neither written nor hard to compress.
    return np.arange(length, dtype="float64")


def total(array: object) -> float:
    import numpy as np

    return float(np.sum(array))


def scramble(number: int) -> int:
    """Keep the interpreter busy for about a millisecond, in a way that no engine can see through."""
    for _ in range(10_000):
        number = (number * 48_271 + 11) % 2_147_483_647
    return number


def sleep_and_increment(block: Any) -> Any:
    """Wait for a twentieth of a second on average."""
    time.sleep(random.random() / 10)
    return block + 1
