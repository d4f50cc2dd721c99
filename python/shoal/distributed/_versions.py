"""What a process runs on."""

from __future__ import annotations

from typing import Any

import shoal

_USUAL = ("cloudpickle", "numpy", "pandas", "pyarrow")


def versions(packages: list[str]) -> dict[str, Any]:
    """A package that is not installed has None."""
    import platform
    from importlib import metadata

    found: dict[str, str | None] = {"python": platform.python_version(), "shoal": shoal.__version__}
    for name in (*_USUAL, *packages):
        try:
            found.setdefault(name, metadata.version(name))
        except metadata.PackageNotFoundError:
            found.setdefault(name, None)
    host = {"python": found["python"], "OS": platform.system(), "machine": platform.machine()}
    return {"host": host, "packages": found}
