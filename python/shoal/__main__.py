"""Runs a program that was written for Dask on Shoal."""

from __future__ import annotations

import os
import runpy
import sys

import shoal

_USAGE = """usage: python -m shoal PROGRAM [ARGUMENT...]
       python -m shoal -m MODULE [ARGUMENT...]

Runs Python code with `dask` and `distributed` resolving to Shoal."""


def main() -> None:
    first, *rest = sys.argv[1:] or [""]
    if first in ("-h", "--help"):
        print(_USAGE)
    elif first == "-m" and rest:
        sys.argv[:] = rest
        shoal.install()
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif not first or first.startswith("-"):
        sys.exit(_USAGE)
    elif not os.path.exists(first):
        sys.exit(f"python -m shoal: there is no file {first!r}")
    else:
        del sys.argv[0]
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(first))
        shoal.install()
        runpy.run_path(first, run_name="__main__")


if __name__ == "__main__":
    main()
