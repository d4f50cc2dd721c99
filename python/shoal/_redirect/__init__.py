"""Makes `import dask` and `import distributed` give Shoal.

Dask's own code must keep working beside that, since a cluster that Dask deployed can run Shoal's tasks.
It imports lazily and pickles by name, so it needs its modules in `sys.modules`. Each name therefore has one
module with two faces: Shoal's names, or the real ones, according to whose code asks.
"""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

from shoal._redirect._callers import really
from shoal._redirect._modules import Finder, RealFace, Redirected, is_dask_name
from shoal._redirect._settings import read_dask_variables

__all__ = ["install", "is_installed", "real_module"]

_FINDER = Finder()


def is_installed() -> bool:
    return _FINDER in sys.meta_path


def install() -> None:
    """Make `dask` and `distributed` mean Shoal from now on, here and in worker processes.

    `DASK_*` variables become settings, unless Shoal has that setting already.
    """
    if is_installed():
        return
    for name, module in list(sys.modules.items()):
        if is_dask_name(name) and module is not None:
            module.__class__ = Redirected
    sys.meta_path.insert(0, _FINDER)
    # A child process sees this when it imports Shoal.
    os.environ["_SHOAL_AS_DASK"] = "1"
    read_dask_variables()


def real_module(name: str) -> Any:
    """Import a module of Dask or `distributed` itself, whether or not `install` has been called."""
    return RealFace(really(importlib.import_module, name))
