"""Progress bars."""

from __future__ import annotations

import contextlib
import sys
import threading
from typing import TYPE_CHECKING, Any, TextIO

from shoal import _engine, config
from shoal.callbacks import Callback
from shoal.utils import format_time

if TYPE_CHECKING:
    from shoal._computation import Computation


class TextBar:
    """One line that is written over."""

    def __init__(self, out: TextIO, width: int) -> None:
        self._out, self._width, self._length = out, width, 0

    def draw(self, share: float, seconds: float) -> None:
        bar = "#" * int(self._width * share)
        text = f"[{bar:<{self._width}}] | {int(100 * share)}% Completed | {format_time(seconds)}"
        self._write("\r" + text.ljust(self._length))
        self._length = len(text)

    def end(self, keeps: bool) -> None:
        self._write("\n" if keeps else f"\r{' ' * self._length}\r")

    def _write(self, text: str) -> None:
        with contextlib.suppress(ValueError):  # The file may have been closed.
            self._out.write(text)
            self._out.flush()


class NotebookBar:
    """An output of the current cell that is updated."""

    def __init__(self) -> None:
        self._handle = sys.modules["IPython"].display.display({"text/plain": ""}, raw=True, display_id=True)

    def draw(self, share: float, seconds: float) -> None:
        from shoal._display import ACCENT, tag

        text = f" {int(100 * share)}% · {format_time(seconds)}"
        bar = tag("progress", value=share, style=f"width: 300px; accent-color: {ACCENT}")
        self._handle.update({"text/html": tag("div", bar, text), "text/plain": text}, raw=True)

    def end(self, keeps: bool) -> None:
        if not keeps:
            self._handle.update({"text/plain": ""}, raw=True)


class ProgressBar(Callback):
    """A bar for each computation that lasts `minimum` seconds, on any scheduler.

    It is `width` characters wide, and is written to `out` (by default, standard output) every `dt` seconds.
    """

    _stays = True

    def __init__(
        self, minimum: float = 0, width: int = 40, dt: float = 0.1, out: TextIO | None = None
    ) -> None:
        self._minimum, self._width, self._dt, self._out = minimum, width, dt, out
        self._bar: TextBar | NotebookBar | None = None
        self._due = minimum
        self.last_duration = 0.0

    def _new_bar(self) -> TextBar | NotebookBar:
        return TextBar(self._out or sys.stdout, self._width)

    def _draw(self, computation: Computation, is_complete: bool) -> TextBar | NotebookBar:
        ended, pending = _engine.progress(computation.run)
        self._bar = self._bar or self._new_bar()
        self._bar.draw(1 if is_complete else min(0.99, ended / max(1, ended + pending)), computation.seconds)
        return self._bar

    def _tick(self, computation: Computation) -> None:
        if computation.seconds >= self._due:
            self._due = computation.seconds + self._dt
            self._draw(computation, is_complete=False)

    def _close(self, computation: Computation, failed: bool) -> None:
        self.last_duration = computation.seconds
        if self.last_duration >= self._minimum:
            self._draw(computation, not failed).end(self._stays)
        self._bar, self._due = None, self._minimum


class _PassingBar(ProgressBar):
    _stays = False

    def _new_bar(self) -> TextBar | NotebookBar:
        return super()._new_bar() if self._out else NotebookBar()


def unasked_bar() -> list[ProgressBar]:
    """The bar for a long computation, if somebody is likely to be watching."""
    from shoal._display import in_notebook

    def is_terminal(file: Any) -> bool:
        return bool(file) and not getattr(file, "closed", False) and getattr(file, "isatty", bool)()

    if not config.get("progress", True) or threading.current_thread() is not threading.main_thread():
        return []
    if in_notebook():
        return [_PassingBar(dt=0.25)]
    return [_PassingBar(out=sys.stderr)] if is_terminal(sys.stdout) and is_terminal(sys.stderr) else []
