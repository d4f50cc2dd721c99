"""Which libraries' arrays can be blocks. Any other is taken to wrap lazy ones, as xarray's do."""

from __future__ import annotations

import numpy as np

__all__ = ["is_valid_array_chunk", "is_valid_chunk_type", "register_chunk_type"]

_LIBRARIES = ("sparse.", "scipy.sparse.", "cupy.", "cupyx.")
_TYPES: list[type] = [np.ndarray]


def register_chunk_type(type: type) -> None:
    """Let arrays of this class be blocks, so that an operation between one and a lazy array is lazy."""
    _TYPES.append(type)


def is_valid_chunk_type(type: type) -> bool:
    return issubclass(type, tuple(_TYPES)) or f"{type.__module__}.".startswith(_LIBRARIES)


def is_valid_array_chunk(array: object) -> bool:
    return array is None or is_valid_chunk_type(type(array))
