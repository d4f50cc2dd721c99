"""Which versions are installed, under names such as PANDAS_GE_220."""

import re
import sys
from importlib.metadata import version

from numpy.exceptions import AxisError, ComplexWarning  # noqa: F401
from packaging.version import Version

PY_VERSION = Version("{}.{}.{}".format(*sys.version_info))
LINUX, MACOS, WINDOWS = (sys.platform == name for name in ("linux", "darwin", "win32"))


def __getattr__(name):
    if match := re.fullmatch(r"(NUMPY|PANDAS|PYARROW|SCIPY)_VERSION", name):
        return Version(version(match[1]))
    if match := re.fullmatch(r"(NUMPY|PANDAS|SCIPY)_GE_(\d)(\d)(\d)", name):
        library, major, minor, last = match.groups()
        # The first series of NumPy and SciPy went past ten.
        least = (1, int(minor + last)) if major == "1" else (int(major), int(minor), int(last))
        return Version(version(library)).release >= least
    raise AttributeError(name)
