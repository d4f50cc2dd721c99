"""Exceptions on their way from a worker, with their tracebacks and causes."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
from types import FunctionType, TracebackType
from typing import Any

import cloudpickle

_MOST_CAUSES = 10
_OWN_FOLDER = os.path.dirname(__file__)


class KilledWorker(Exception):
    """A task ended three workers, one after another."""


class Failure:
    """Unpickles as the exception that it is made from."""

    def __init__(self, error: BaseException, depth: int = 0) -> None:
        is_caused = error.__cause__ is not None or error.__suppress_context__
        cause = error.__cause__ if is_caused else error.__context__
        earlier = Failure(cause, depth + 1) if cause is not None and depth < _MOST_CAUSES else None
        notes = getattr(error, "__notes__", None)
        self.fields = (
            _pickles(error),
            notes,
            _places(error.__traceback__),
            earlier,
            error.__cause__ is not None,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self.fields


class _WithoutInit:
    """For an exception whose `__init__` does not take its own `args`."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _bare, (type(self.error), self.error.args), vars(self.error)


def _bare(kind: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    error = kind.__new__(kind)
    error.args = args
    return error


def _pickles(error: BaseException) -> tuple[bytes | None, str]:
    """The first pickle that gives the exception back, and words for it in case none does."""
    description, best = type(error).__name__, None
    with contextlib.suppress(Exception):
        description = f"{description}: {error}"
    for form in (error, _WithoutInit(error)):
        with contextlib.suppress(Exception):
            copy = pickle.loads(pickled := cloudpickle.dumps(form))
            best = best or pickled
            if str(copy) == str(error):
                return pickled, description
    return best, description


def _places(traceback: TracebackType | None) -> list[tuple[str, str, int]]:
    places: list[tuple[str, str, int]] = []
    while traceback:
        code = traceback.tb_frame.f_code
        if places or os.path.dirname(code.co_filename) != _OWN_FOLDER:
            places.append((code.co_filename, code.co_name, traceback.tb_lineno or 0))
        traceback = traceback.tb_next
    return places


def _frame() -> Any:
    yield sys._getframe()


def _restore(
    pickles: tuple[bytes | None, str],
    notes: list[str] | None,
    places: list[tuple[str, str, int]],
    earlier: BaseException | None,
    is_cause: bool,
) -> BaseException:
    error: BaseException = RuntimeError(f"a task raised an exception that cannot be pickled: {pickles[1]}")
    with contextlib.suppress(Exception):
        error = pickle.loads(pickles[0] or b"")
    if notes:
        error.__notes__ = notes
    setattr(error, "__cause__" if is_cause else "__context__", earlier)
    traceback = None
    for filename, name, line in reversed(places):
        code = _frame.__code__.replace(
            co_filename=filename, co_name=name, co_qualname=name, co_firstlineno=line
        )
        # A generator's frame does not keep its caller's alive.
        frame = next(FunctionType(code, {"sys": sys})())
        traceback = TracebackType(traceback, frame, 0, line)
    return error.with_traceback(traceback)
