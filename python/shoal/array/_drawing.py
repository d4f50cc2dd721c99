"""An array in a notebook: its sizes, beside a drawing of its chunks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from shoal._display import ACCENT, Markup, card, table, tag
from shoal.utils import format_bytes

if TYPE_CHECKING:
    from shoal.array._core import Array

_MOST_LINES = 24
_MARGIN = 16
# Where a step along each of the last three axes goes on the page.
_DIRECTIONS = ((0.5, -0.4), (0.0, 1.0), (1.0, 0.0))

_Point = tuple[float, float]


def _cuts(lengths: Sequence[int], side: float) -> list[float]:
    ends = list(itertools.accumulate(lengths))
    shown = ends[:: -math.ceil(len(ends) / _MOST_LINES)]
    return [0, *(side * end / (ends[-1] or 1) for end in shown)]


def _text(x: float, y: float, text: object, anchor: str) -> Markup:
    return tag(
        "text", text, x=f"{x:.0f}", y=f"{y:.0f}", text_anchor=anchor, fill="currentColor", font_size=12
    )


def svg(chunks: Sequence[Sequence[int]], size: float = 130) -> Markup:
    """The last three axes as a box. Short ones are drawn longer than they are, so that they can be seen."""
    axes = list(chunks[-3:])
    longest = max(map(sum, axes), default=1) or 1
    sides = [max(size / 8, size * math.sqrt(sum(axis) / longest)) for axis in axes]
    sides = [0, size / 8, size / 8][: 3 - len(axes)] + sides
    cuts = [_cuts(axis, side) for axis, side in zip([(1,)] * (3 - len(axes)) + axes, sides, strict=True)]
    left, top = 70, _MARGIN - _DIRECTIONS[0][1] * sides[0]

    def place(steps: dict[int, float]) -> _Point:
        x, y = (sum(step * _DIRECTIONS[axis][along] for axis, step in steps.items()) for along in (0, 1))
        return left + x, top + y

    def path(*points: _Point) -> str:
        return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)

    shapes = []
    for first, second, corner, opacity in ((1, 2, {}, 0.35), (0, 2, {}, 0.2), (0, 1, {2: sides[2]}, 0.5)):
        if sides[first]:
            outline = [(0, 0), (sides[first], 0), (sides[first], sides[second]), (0, sides[second])]
            face = path(*(place(corner | {first: one, second: other}) for one, other in outline))
            lines = [
                path(*(place(corner | {cut: at, other: end}) for end in (0, sides[other])))
                for cut, other in ((first, second), (second, first))
                for at in cuts[cut]
            ]
            shapes += [
                tag("path", d=face, fill=ACCENT, opacity=opacity),
                tag("path", d="".join(lines), stroke=ACCENT),
            ]
    (right, _), bottom = place({0: sides[0], 2: sides[2]}), top + sides[1]
    spots = [
        ((left + sides[2] + right) / 2 + 8, bottom - (top - _MARGIN) / 2 + 10, "start"),
        (left - 6, top + sides[1] / 2 + 4, "end"),
        (left + sides[2] / 2, bottom + 15, "middle"),
    ]
    labels = [
        _text(x, y, sum(axis), anchor) for axis, (x, y, anchor) in zip(axes[::-1], spots[::-1], strict=False)
    ]
    if outer := " \N{MULTIPLICATION SIGN} ".join(str(sum(axis)) for axis in chunks[:-3]):
        labels.append(_text(left, 11, f"{outer} of these", "start"))
    width, height = round(right + 70), round(bottom + _MARGIN + 6)
    return tag("svg", *shapes, *labels, xmlns="http://www.w3.org/2000/svg", width=width, height=height)


def html(array: Array) -> str:
    """It shows only what is known without computing."""
    dtype = array.dtype if "_meta" in vars(array) else None
    if "_chunks" not in vars(array) or dtype is None:
        shape = array.shape if "_chunks" in vars(array) else f"{array.ndim} axes, not computed yet"
        return card(
            "Shoal Array", {"Shape": shape, "Data type": "not computed yet" if dtype is None else dtype}
        )
    shapes = array.shape, array.chunksize
    sizes = table(
        [
            ("Bytes", *(format_bytes(math.prod(shape) * dtype.itemsize) for shape in shapes)),
            ("Shape", *shapes),
        ],
        ["", "Array", "Chunk"],
    )
    facts = {"Data type": dtype, "Chunks": math.prod(map(len, array.chunks))}
    return card("Shoal Array", facts, sizes, svg(array.chunks))
