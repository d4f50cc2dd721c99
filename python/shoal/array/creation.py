"""New arrays, under the name of Dask's module for them."""

from __future__ import annotations

from shoal import config
from shoal.array._core import Array
from shoal.array._routines import diag, diagonal, eye, pad, repeat, tile, tri  # noqa: F401
from shoal.array._routines.creation import *
from shoal.array._sources import full  # noqa: F401


def to_backend(x: Array, backend: str | None = None) -> Array:
    """The array with NumPy's blocks, which is the only backend."""
    if (backend := config.get("array.backend", "numpy", override_with=backend)) != "numpy":
        raise ValueError(f"the only backend is 'numpy', not {backend!r}")
    return x.copy()
