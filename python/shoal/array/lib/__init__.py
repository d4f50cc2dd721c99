"""The counterpart of `numpy.lib`."""

from shoal.array.lib import stride_tricks

__all__ = ["stride_tricks"]
