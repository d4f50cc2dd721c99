"""`visualize`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from shoal._engine import Executor
from shoal._executor import executor_settings
from shoal.base import Lazy, lazy_values

_FORMATS = ("png", "svg", "dot")


class Picture:
    """A picture of a graph, which a notebook shows. `data` is the file's contents."""

    def __init__(self, data: bytes, format: str, filename: str | None) -> None:
        self.data, self.format, self.filename = data, format, filename

    def _repr_svg_(self) -> str | None:
        return self.data.decode() if self.format == "svg" else None

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        # It has two pixels for each of the screen's points.
        return (self.data, {"width": int.from_bytes(self.data[16:20]) // 2}) if self.format == "png" else None

    def __repr__(self) -> str:
        return f"<Picture: {self.filename or self.format}>"


def visualize(
    *args: Any,
    filename: str | os.PathLike[str] | None = "mydask",
    format: str | None = None,
    rankdir: str = "BT",
    optimize_graph: bool = False,
    traverse: bool = True,
) -> Picture:
    """Draw the tasks that `compute` would run, or one box for each step if there are over 60.

    Parameters
    ----------
    filename
        Where to write it, or None. The format is added unless it is the ending already.
    format
        "png", "svg" or "dot". By default the file's ending, or else PNG for a file and SVG without one.
    rankdir
        Where the arrows point: "BT" (bottom to top), "TB", "LR" or "RL".
    optimize_graph
        Whether to draw the graph as the optimiser leaves it.
    """
    path = None if filename is None else os.fspath(filename)
    ending = os.path.splitext(path or "")[1][1:].lower()
    is_a_format = ending in (*_FORMATS, "pdf", "jpg", "jpeg", "html")
    format = (format or (ending if is_a_format else "png" if path else "svg")).lower()
    if format not in _FORMATS:
        raise ValueError(f"a graph can be drawn as png, svg or dot, not as {format}")
    found = lazy_values(list(args)) if traverse else args
    if not (roots := [item.__shoal_compute__()[0] for item in found if isinstance(item, Lazy)]):
        raise TypeError("there is nothing to draw: no argument is one of Shoal's lazy values")
    data = Executor(**executor_settings()).picture(roots, optimize_graph, rankdir, format)
    if path is not None:
        path = path if ending == format else f"{path}.{format}"
        Path(path).write_bytes(data)
    return Picture(data, format, path)
