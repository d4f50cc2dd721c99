"""How much memory the measured process and its workers take."""

import resource
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any


def own_peak_bytes() -> int:
    # On Linux, ru_maxrss survives fork and exec and so includes the parent's peak. VmHWM starts afresh.
    return _high_water_bytes("self") or maxrss_bytes(resource.RUSAGE_SELF)


def peak_bytes() -> int:
    """This process's peak plus that of each worker that it still has, as if they had all coincided."""
    own = own_peak_bytes()
    return own + sum(_high_water_bytes(worker.pid) or _resident(worker) for worker in _descendants())


def resident_bytes() -> int:
    """What this process and its workers hold now."""
    import psutil

    return sum(map(_resident, [psutil.Process(), *_descendants()]))


def maxrss_bytes(who: int) -> int:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _descendants() -> list[Any]:
    import psutil

    return psutil.Process().children(recursive=True)


def _resident(process: Any) -> int:
    import psutil

    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


def _high_water_bytes(process: int | str) -> int | None:
    # There is no figure without /proc, or for a process that has ended.
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return None
