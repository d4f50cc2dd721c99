"""Blocks with a margin of their neighbours' values."""

from shoal.array._algorithms._overlap import boundaries, map_overlap, overlap, trim_internal, trim_overlap
from shoal.array._algorithms._windows import sliding_window_view

__all__ = ["boundaries", "map_overlap", "overlap", "sliding_window_view", "trim_internal", "trim_overlap"]
