"""One call of `compute`, as the event log, callbacks and progress bars know it."""

from __future__ import annotations

import time
from _thread import _local, allocate_lock, get_ident

from shoal import _engine
from shoal._stacks import user_line

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from typing import Any

    from shoal.callbacks import Callback

SECONDS_BEFORE_A_BAR = 2.0

callbacks: list[Callback] = []
"""Those in force. They follow one computation at a time, and so not those that its tasks start."""
_following = allocate_lock()
_by_thread: dict[int, Computation] = {}
latest = _local()
"""Its `run` is the number of the computation that ended last on this thread."""


class Computation:
    __slots__ = ("_hooks", "_is_due_a_bar", "_outer", "_start", "_was_followed", "_watchers", "run")

    def open(self, is_here: bool) -> tuple[int, Any]:
        """Its number, and what the engine must tell of each task. Only tasks that this process drives can."""
        self._was_followed = bool(callbacks) and _following.acquire(blocking=False)
        self._watchers: list[Any] = list(callbacks) if self._was_followed else []
        self._outer, _by_thread[get_ident()] = _by_thread.get(get_ident()), self
        self._start, self._is_due_a_bar, self._hooks = time.monotonic(), not callbacks, None
        self.run = _engine.open_computation(user_line())
        if self._watchers:
            from shoal.callbacks import Hooks

            try:
                self._hooks = Hooks.of(self._watchers, is_here)
            except BaseException:
                self.close(failed=True)
                raise
        return self.run, self._hooks

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def tick(self) -> None:
        if self._is_due_a_bar and self.seconds > SECONDS_BEFORE_A_BAR:
            from shoal.diagnostics._progress import unasked_bar

            self._is_due_a_bar = False
            self._watchers += unasked_bar() if self._outer is None else []
        for watcher in self._watchers:
            watcher._tick(self)

    def close(self, failed: bool) -> None:
        _engine.close_computation(self.run, failed)
        latest.run = self.run
        if self._outer is None:
            del _by_thread[get_ident()]
        else:
            _by_thread[get_ident()] = self._outer
        try:
            for watcher in self._watchers:
                watcher._close(self, failed)
            if self._hooks:
                self._hooks.finish(failed)
        finally:
            if self._was_followed:
                _following.release()


def tick() -> None:
    """Called now and then on a thread that waits for work."""
    if computation := _by_thread.get(get_ident()):
        computation.tick()
