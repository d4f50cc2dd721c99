"""A progress bar for futures."""

from __future__ import annotations

import sys
import threading
import time
from typing import Any

from shoal._engine import Inbox
from shoal.diagnostics._progress import NotebookBar, TextBar
from shoal.distributed._waiting import futures_of, listed
from shoal.utils import parse_timedelta


def progress(
    *futures: Any,
    notebook: bool | None = None,
    complete: bool = True,
    interval: Any = "100ms",
    width: int = 40,
) -> None:
    """Show how many of the futures are done. In a notebook it returns at once, and elsewhere it waits.

    Without `complete`, those that are done already do not count.
    """
    from shoal._display import in_notebook

    found = [future for future in futures_of(list(map(listed, futures))) if complete or not future.done()]
    bar = NotebookBar() if (in_notebook() if notebook is None else notebook) else TextBar(sys.stdout, width)
    inbox, start, pause = Inbox(), time.monotonic(), parse_timedelta(interval) or 0
    inbox.watch([future._claim for future in found], 0)

    def follow() -> None:
        done, due = 0, 0.0
        while done < len(found):
            if (seconds := time.monotonic() - start) >= due:
                bar.draw(done / len(found), seconds)
                due = seconds + pause
            done += len(inbox.take(0.05))
        bar.draw(1, time.monotonic() - start)
        bar.end(keeps=True)

    if isinstance(bar, NotebookBar):
        threading.Thread(target=follow, name="shoal-progress", daemon=True).start()
    else:
        follow()
