"""The files that workloads read, made on first need."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from bench import REPOSITORY

# Below this, a filter could match no row and the engines could infer different types.
MINIMUM_ROWS = 1_000


@dataclass(frozen=True)
class Dataset:
    """A seeded file. Files are reused by name, so change `stem` when the content changes."""

    stem: str
    rows: int
    write: Callable[[BinaryIO, int], None]
    suffix: str = ".csv"

    def prepare(self, scale: float = 1.0) -> str:
        """Return the file's path, generating the file if it is missing."""
        rows = max(MINIMUM_ROWS, round(self.rows * scale))
        folder = Path(os.environ.get("SHOAL_BENCH_DATA") or REPOSITORY / "data").resolve()
        path = folder / f"{self.stem}-{rows}{self.suffix}"
        if not path.exists():
            print(f"Generating {path}", file=sys.stderr)
            folder.mkdir(parents=True, exist_ok=True)
            # Written aside, so that an interrupted run leaves nothing that looks complete.
            unfinished = folder / f".{path.name}.{os.getpid()}"
            try:
                with unfinished.open("wb") as file:
                    self.write(file, rows)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)
        return str(path)


# The generators are imported late, to keep their libraries out of the measured processes.
def _write_tutorial(file: BinaryIO, rows: int) -> None:
    from bench.generators import write_tutorial

    write_tutorial(file, rows)


def _write_mixed(file: BinaryIO, rows: int) -> None:
    from bench.generators import write_mixed

    write_mixed(file, rows)


def _write_tutorial_tenfold(file: BinaryIO, rows: int) -> None:
    with open(TUTORIAL.prepare(rows / TUTORIAL.rows), "rb") as source:
        header = source.readline()
        file.write(header)
        for _ in range(10):
            source.seek(len(header))
            shutil.copyfileobj(source, file, 1 << 20)


TUTORIAL = Dataset("tutorial", 5_000_000, _write_tutorial)
TUTORIAL_SMALL = Dataset("tutorial", 50_000, _write_tutorial)
TUTORIAL_TENFOLD = Dataset("tutorial-10x", TUTORIAL.rows, _write_tutorial_tenfold)
MIXED = Dataset("mixed", 7_000_000, _write_mixed)
