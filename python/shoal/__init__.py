"""Dask's API on a Rust engine."""

import os as _os

from shoal import config, utils
from shoal._engine import VERSION as __version__
from shoal.base import compute, is_dask_collection, persist
from shoal.delayed import delayed
from shoal.tokenize import tokenize

__all__ = [
    "__version__",
    "compute",
    "config",
    "delayed",
    "install",
    "is_dask_collection",
    "persist",
    "tokenize",
    "utils",
]


def install() -> None:
    """Make `dask` and `distributed` mean Shoal from now on, here and in worker processes."""
    from shoal import _redirect

    _redirect.install()


def load_ipython_extension(ipython: object) -> None:
    """What `%load_ext shoal` calls."""
    install()


def __getattr__(name: str) -> object:
    # Some of these take many times as long to import as all the rest.
    if name in ("array", "bag", "dataframe", "datasets", "diagnostics", "distributed"):
        import importlib

        return importlib.import_module(f"shoal.{name}")
    raise AttributeError(f"module 'shoal' has no attribute {name!r}")


if "_SHOAL_AS_DASK" in _os.environ:
    install()
