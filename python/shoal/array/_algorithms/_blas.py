"""Shares the threads of NumPy's BLAS among the tasks that call it, or each would start them all."""

from __future__ import annotations

import ctypes
import importlib
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

_CONTROLS = [
    *(
        (f"{prefix}_get_num_threads{suffix}", f"{prefix}_set_num_threads{suffix}")
        for prefix in ("scipy_openblas", "openblas", "flexiblas", "bli_thread")
        for suffix in ("64_", "")
    ),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
]


@cache
def controls() -> tuple[Callable[[], int], Callable[[int], Any]]:
    """What gets and sets the number of threads. A library without those, such as Apple's, is left alone."""
    # A symbol is also looked for in the libraries that the module links to, so this finds NumPy's own BLAS.
    module = ctypes.CDLL(importlib.import_module("numpy._core._multiarray_umath").__file__)
    for getter, setter in _CONTROLS:
        if hasattr(module, getter) and hasattr(module, setter):
            return getattr(module, getter), getattr(module, setter)
    return lambda: 1, lambda _: None


class _Threads:
    """The setting is the whole process's, so it is lowered while any call runs, and then put back."""

    def __init__(self) -> None:
        self.lock, self.calls, self.usual = threading.Lock(), 0, 1

    def enter(self, tasks: int) -> None:
        get, set_to = controls()
        with self.lock:
            self.usual = self.usual if self.calls else get()
            self.calls += 1
            if (share := max(1, self.usual // max(tasks, self.calls))) < get():
                set_to(share)

    def leave(self) -> None:
        get, set_to = controls()
        with self.lock:
            self.calls -= 1
            if not self.calls and get() < self.usual:
                set_to(self.usual)


_THREADS = _Threads()


def sharing_blas(tasks: int, function: Callable[..., Any], /, *args: Any) -> Any:
    """Call a function, as one of so many tasks that can run at once."""
    _THREADS.enter(tasks)
    try:
        return function(*args)
    finally:
        _THREADS.leave()
