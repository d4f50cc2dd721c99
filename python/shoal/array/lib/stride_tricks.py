"""The counterpart of `numpy.lib.stride_tricks`."""

from shoal.array._algorithms._windows import sliding_window_view

__all__ = ["sliding_window_view"]
