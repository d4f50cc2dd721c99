"""Dask's test files, and what is recorded of their cases."""

from __future__ import annotations

import functools
import json
import re
import shutil
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
WORK = ROOT / "target/conformance"
PACKAGE = WORK / "dask_tests"
AREAS = {
    "bag": ["bag/tests/test_*.py"],
    "array": ["array/tests/test_*.py"],
    "dataframe": ["dataframe/**/tests/test_*.py"],
    "delayed": ["tests/test_delayed.py"],
    "diagnostics": ["diagnostics/tests/test_*.py"],
}


def files_by_area() -> dict[str, list[str]]:
    """Copy the installed Dask's tests into a package of their own, and list them."""
    from shoal._redirect._names import DASK_VERSION

    dask = distribution("dask")
    if dask.version != DASK_VERSION:
        sys.exit(f"these tests come from Dask {DASK_VERSION}, but {dask.version} is installed")
    home = Path(str(dask.locate_file("dask")))
    found = {
        area: sorted(str(path.relative_to(home)) for pattern in patterns for path in home.glob(pattern))
        for area, patterns in AREAS.items()
    }
    stamp = PACKAGE / f"{DASK_VERSION}.stamp"
    if not stamp.exists():
        for file in (file for files in found.values() for file in files):
            (PACKAGE / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(home / file, PACKAGE / file)
            for folder in Path(file).parents:
                (PACKAGE / folder / "__init__.py").touch()
        # Worker processes import these modules too.
        (PACKAGE / "__init__.py").write_text("from conformance import loading\n\nloading.prepare()\n")
        stamp.touch()
    return found


def _journal(file: str) -> Path:
    return WORK / "results" / Path(file.replace("/", ".")).with_suffix(".jsonl")


def record(file: str, **entry: Any) -> None:
    _journal(file).parent.mkdir(exist_ok=True)
    with _journal(file).open("a") as journal:
        print(json.dumps(entry), file=journal)


def results(file: str) -> dict[str, dict[str, Any]]:
    """The latest result of each case that the file had when it was last collected."""
    cases, latest = [], {}
    for line in _journal(file).read_text().splitlines() if _journal(file).exists() else ():
        entry = json.loads(line)
        if "cases" in entry:
            cases = entry["cases"]
        else:
            latest[entry["case"]] = entry
    return {case: latest.get(case, {"outcome": "not run", "run": None}) for case in cases}


@functools.cache
def _exclusions(file: str) -> list[tuple[str, re.Pattern[str]]]:
    found = []
    for path in sorted(ROOT.glob("conformance/exclusions/*.toml")):
        for reason, files in tomllib.loads(path.read_text()).items():
            if patterns := [re.escape(name).replace(r"\*", ".*") for name in files.get(file, ())]:
                found.append((reason, re.compile(rf"(?:{'|'.join(patterns)})(?:\[.*\])?", re.DOTALL)))
    return found


def exclusion(file: str, case: str) -> str | None:
    """The listed reason to leave a case out."""
    return next((reason for reason, pattern in _exclusions(file) if pattern.fullmatch(case)), None)
