"""Dask's API on a Rust engine."""

import os as _os

from shoal import config, utils
from shoal._engine import VERSION as __version__
from shoal.base import annotate, compute, get_annotations, is_dask_collection, optimize, persist
from shoal.delayed import delayed
from shoal.tokenize import tokenize

__all__ = [
    "__version__",
    "annotate",
    "compute",
    "config",
    "delayed",
    "get",
    "get_annotations",
    "install",
    "is_dask_collection",
    "istask",
    "optimize",
    "persist",
    "tokenize",
    "utils",
    "visualize",
]

_LATER = {"get": "shoal._task_graphs", "istask": "shoal.core", "visualize": "shoal._pictures"}


def install() -> None:
    """Make `dask` and `distributed` mean Shoal from now on, here and in worker processes."""
    from shoal import _redirect

    _redirect.install()


def load_ipython_extension(ipython: object) -> None:
    """What `%load_ext shoal` calls."""
    install()


def __getattr__(name: str) -> object:
    # Some of these take many times as long to import as all the rest.
    import importlib.util

    if name in _LATER:
        return getattr(importlib.import_module(_LATER[name]), name)
    if name.isidentifier() and not name.startswith("_") and importlib.util.find_spec(f"shoal.{name}"):
        return importlib.import_module(f"shoal.{name}")
    raise AttributeError(f"module 'shoal' has no attribute {name!r}")


if "_SHOAL_AS_DASK" in _os.environ:
    install()
