"""Dask's API on a Rust engine."""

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
    "is_dask_collection",
    "persist",
    "tokenize",
    "utils",
]


def __getattr__(name: str) -> object:
    # Some of these take many times as long to import as all the rest.
    if name in ("array", "bag", "dataframe", "datasets", "diagnostics", "distributed"):
        import importlib

        return importlib.import_module(f"shoal.{name}")
    raise AttributeError(f"module 'shoal' has no attribute {name!r}")
