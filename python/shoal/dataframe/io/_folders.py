"""Finds the files of formats that are written as a folder of parts."""

from __future__ import annotations

import glob
import os
from typing import Any

from shoal._engine import expand_paths
from shoal._files import local_patterns


def files_at(urlpath: Any, in_folder: str) -> list[str]:
    """The files that paths and patterns name. A folder stands for its files that match `in_folder`."""
    patterns = local_patterns(urlpath)
    return expand_paths(
        [os.path.join(glob.escape(path), in_folder) if os.path.isdir(path) else path for path in patterns]
    )
