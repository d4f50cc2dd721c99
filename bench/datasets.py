"""The files that workloads read, made on first need."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from bench import REPOSITORY

# Below this, a filter could match no row and the engines could infer different types.
MINIMUM_ROWS = 1_000
READINGS_PER_HOUR = 3_600
RESULTS_PER_BLOCK = 10_000
MONTHS = 12
# The globe in quarters of a degree.
GRID = (720, 1440)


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

        def generate(path: Path) -> None:
            with path.open("wb") as file:
                self.write(file, rows)

        return _generated(f"{self.stem}-{rows}{self.suffix}", generate)


@dataclass(frozen=True)
class Folder:
    """A folder of seeded files, reused by name as a `Dataset` is. Scale changes their number."""

    stem: str
    files: int
    write: Callable[[Path, int], None]

    def prepare(self, scale: float = 1.0) -> str:
        """Return the folder's path, generating the folder if it is missing."""
        files = max(1, round(self.files * scale))
        return _generated(f"{self.stem}-{files}", lambda path: self.write(path, files))


@dataclass(frozen=True)
class Tables:
    """A folder of Parquet files, one a table, reused by name as a `Dataset` is. Scale changes their size."""

    stem: str
    # In the unit that `write` takes.
    size: float
    write: Callable[[Path, float], None]
    minimum: float = MINIMUM_ROWS

    def prepare(self, scale: float = 1.0) -> str:
        """Return the folder's path, generating the folder if it is missing."""
        size = max(self.minimum, self.size * scale)

        def generate(path: Path) -> None:
            path.mkdir()
            self.write(path, size)

        return _generated(f"{self.stem}-{size:.12g}", generate)


Files = Dataset | Folder | Tables


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Beside the data, since the system's temporary folder may be small or held in memory."""
    return tempfile.TemporaryDirectory(prefix=".scratch-", dir=_data_folder())


def _data_folder() -> Path:
    folder = Path(os.environ.get("SHOAL_BENCH_DATA") or REPOSITORY / "data").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _generated(name: str, generate: Callable[[Path], None]) -> str:
    path = _data_folder() / name
    if not path.exists():
        print(f"Generating {path}", file=sys.stderr)
        # Written aside, so that an interrupted run leaves nothing that looks complete.
        with scratch_folder() as aside:
            generate(Path(aside, name))
            Path(aside, name).replace(path)
    return str(path)


# The generators are imported late, to keep their libraries out of the measured processes.
def _write_tutorial(file: BinaryIO, rows: int) -> None:
    from bench.generators import write_tutorial

    write_tutorial(file, rows)


def _write_mixed(file: BinaryIO, rows: int) -> None:
    from bench.generators import write_mixed

    write_mixed(file, rows)


def _write_orders(file: BinaryIO, rows: int) -> None:
    from bench.generators import write_orders

    write_orders(file, rows)


def _write_readings(folder: Path, hours: int) -> None:
    from bench.generators import write_readings

    write_readings(folder, hours)


def _write_tutorial_tenfold(file: BinaryIO, rows: int) -> None:
    with open(TUTORIAL.prepare(rows / TUTORIAL.rows), "rb") as source:
        header = source.readline()
        file.write(header)
        for _ in range(10):
            source.seek(len(header))
            shutil.copyfileobj(source, file, 1 << 20)


def _write_sales(folder: Path, rows: float) -> None:
    from bench.table_generators import write_sales

    write_sales(folder, round(rows))


def _write_ticks(file: BinaryIO, rows: int) -> None:
    from bench.table_generators import write_ticks

    write_ticks(file, rows)


def _write_ledger(folder: Path, rows: float) -> None:
    from bench.table_generators import write_ledger

    write_ledger(folder, round(rows))


def _write_results(file: BinaryIO, rows: int) -> None:
    from bench.text_generators import write_results

    write_results(file, rows)


def _write_repeated_results(file: BinaryIO, rows: int) -> None:
    from bench.text_generators import write_repeated_results

    write_repeated_results(file, rows)


def _write_prose(file: BinaryIO, rows: int) -> None:
    from bench.text_generators import write_prose

    write_prose(file, rows)


def _write_temperatures(folder: Path, years: int) -> None:
    from bench.array_generators import write_temperatures

    write_temperatures(folder, years)


def _write_tpch(folder: Path, scale_factor: float) -> None:
    # Looked for beside this Python, whose environment need not be on the PATH.
    generator = Path(sysconfig.get_path("scripts"), "tpchgen-cli")
    subprocess.run([generator, "parquet", "-s", f"{scale_factor:.12g}", "-o", folder, "-q"], check=True)


def _write_plain_tpch(folder: Path, scale_factor: float) -> None:
    """Daft cannot read the generator's string views, and Dask would make an object of each decimal."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    source = Path(TPCH[0].prepare(scale_factor))
    shutil.copy(source / "supplier.parquet", folder)
    plain = {
        pa.string_view(): pa.string(),
        pa.decimal128(15, 2): pa.float64(),
        pa.date32(): pa.timestamp("us"),
    }
    for table in ("customer.parquet", "orders.parquet", "lineitem.parquet"):
        (folder / table).mkdir()
        for number, batch in enumerate(pq.ParquetFile(source / table).iter_batches(1 << 20)):
            schema = pa.schema((field.name, plain.get(field.type, field.type)) for field in batch.schema)
            pq.write_table(pa.table(batch.cast(schema)), folder / table / f"{number:04}.parquet")


TUTORIAL = Dataset("tutorial", 5_000_000, _write_tutorial)
TUTORIAL_SMALL = Dataset("tutorial", 50_000, _write_tutorial)
TUTORIAL_TENFOLD = Dataset("tutorial-10x", TUTORIAL.rows, _write_tutorial_tenfold)
MIXED = Dataset("mixed", 7_000_000, _write_mixed)
ORDERS = Dataset("orders", 3_000_000, _write_orders, ".parquet")
ORDERS_LARGE = Dataset("orders", 12_000_000, _write_orders, ".parquet")
READINGS = Folder("readings", 17_496, _write_readings)
SALES = Tables("sales", 20_000_000, _write_sales)
TICKS = Dataset("ticks", 20_000_000, _write_ticks, ".parquet")
RESULTS = Dataset("results", 2_000_000, _write_results, ".jsonl")
RESULTS_10GB = Dataset("results-repeated", 46_000_000, _write_repeated_results, ".jsonl")
PROSE = Dataset("prose", 2_000_000, _write_prose, ".txt")
# 5 GiB in memory, at 64 bytes a row.
LEDGER = Tables("ledger", 5 * 2**30 // 64, _write_ledger)
# 1 GB in memory, at 50 MB a year.
TEMPERATURES = Folder("temperatures", 20, _write_temperatures)
TPCH = tuple(Tables("tpch", scale_factor, _write_tpch, minimum=0.01) for scale_factor in (1, 5))
TPCH_PLAIN = Tables("tpch-plain", 5, _write_plain_tpch, minimum=0.01)
