"""Where the user's code is, for the event log."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_OURS = os.path.dirname(__file__) + os.sep
_LIBRARIES = (_OURS, os.path.dirname(os.__file__) + os.sep, "<frozen")
_DEEPEST = 20


def user_line() -> str | None:
    """The innermost call that is in neither Shoal nor an installed library."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        path = frame.f_code.co_filename
        if not path.startswith(_LIBRARIES) and "-packages" not in path:
            return _printable(f"{_spelled(path)}:{frame.f_lineno}")
        frame = frame.f_back
    return None


def ipython_shell() -> Any:
    """The one that is running, if any. IPython is never imported for this."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def _spelled(path: str) -> str:
    """A notebook's cell by its number."""
    shell = ipython_shell()
    label = shell and shell.compile.format_code_name(path)
    return label[1] if label else path


def traceback_of(error: BaseException) -> str:
    import traceback

    start = error.__traceback__
    while start and start.tb_frame.f_code.co_filename.startswith(_OURS):
        start = start.tb_next
    return _printable("".join(traceback.format_exception(type(error), error, start)))


def stack_of(thread: int) -> list[str]:
    """The calls that a thread is in, from the first that is not Shoal's, and then the innermost's code."""
    import linecache

    frame, places = sys._current_frames().get(thread), []
    while frame:
        places.append((frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    while len(places) > 1 and places[-1][0].startswith(_OURS):
        places.pop()
    lines = [f"{name}  {_spelled(path)}:{line}" for path, line, name in reversed(places[:_DEEPEST])]
    code = places and linecache.getline(*places[0][:2]).strip()[:200]
    return [_printable(line) for line in ([*lines, f"    {code}"] if code else lines)]


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
