"""Blocks with a margin of their neighbours' values."""

from __future__ import annotations

from typing import Any

from shoal.array._algorithms._overlap import boundaries, map_overlap, overlap, trim_internal, trim_overlap
from shoal.array._algorithms._windows import sliding_window_view
from shoal.array._core import Array
from shoal.array._routines.scans import push

__all__ = [
    "boundaries", "constant", "map_overlap", "nearest", "overlap", "overlap_internal", "periodic", "push",
    "reflect", "sliding_window_view", "trim_internal", "trim_overlap",
]  # fmt: skip


def overlap_internal(x: Any, axes: Any) -> Array:
    """As `overlap`, with nothing past the array's ends."""
    return overlap(x, axes, "none")


def periodic(x: Any, axis: int, depth: int) -> Array:
    """Each end of an axis extended by the values at the other."""
    return boundaries(x, {axis: depth}, "periodic")


def reflect(x: Any, axis: int, depth: int) -> Array:
    """Each end of an axis extended by its mirror image."""
    return boundaries(x, {axis: depth}, "reflect")


def nearest(x: Any, axis: int, depth: int) -> Array:
    """Each end of an axis extended by its last value."""
    return boundaries(x, {axis: depth}, "nearest")


def constant(x: Any, axis: int, depth: int, value: Any) -> Array:
    """Each end of an axis extended by one value."""
    return boundaries(x, {axis: depth}, value)
