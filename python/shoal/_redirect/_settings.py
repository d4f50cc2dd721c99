"""Settings that cross between Shoal and Dask."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator
from typing import Any

from shoal import config

# These name files or carry Dask's own settings to its child processes.
_NOT_SETTINGS = ("DASK_CONFIG", "DASK_ROOT_CONFIG", "DASK_INTERNAL_INHERIT_CONFIG")
_FOR_DEPLOYMENT = ("cloudprovider", "coiled", "distributed", "gateway", "jobqueue", "kubernetes", "yarn")
_passed: dict[str, Any] = {}
_changes: list[Any] = []


def read_dask_variables() -> None:
    variables = {
        name.replace("DASK_", "SHOAL_", 1): value
        for name, value in os.environ.items()
        if name.startswith("DASK_") and name not in _NOT_SETTINGS
    }
    settings: dict[str, Any] = {}
    config.refresh(settings, env=variables)
    config.update(config.config, settings, priority="old")


def pass_on(dask_set: Any) -> None:
    """Make what a program has set for its deployment hold in the real Dask, given that one's `set`."""
    wanted = {name: config.config[name] for name in _FOR_DEPLOYMENT if name in config.config}
    if wanted != _passed:
        _passed.clear()
        _passed.update(copy.deepcopy(wanted))
        while _changes:
            _changes.pop().__exit__(None, None, None)
        _changes.append(dask_set(dict(_dotted(wanted))))


def _dotted(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", leaf) for inner, leaf in _dotted(value))
        else:
            yield name, value
