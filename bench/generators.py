"""Seeded content for files, made a chunk at a time by Arrow's kernels."""

import io
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.datasets import READINGS_PER_HOUR

SEED = 1
CHUNK_ROWS = 100_000
ROW_GROUP_ROWS = 250_000
# Formatting every hour of readings afresh would take minutes.
DISTINCT_HOURS = 48
LARGE_READING_FILES = 104

# Column names with their fields as they appear in the file; a null becomes a blank.
Chunk = dict[str, pa.Array]

STATUSES = ["delivered"] * 16 + ["shipped"] * 5 + ["pending"] * 3 + ["cancelled", "returned"]
CITIES = [
    *("Austin, TX", "Boise, ID", "Dayton, OH", "Fresno, CA", "Portland, ME", "Portland, OR", "Tampa, FL"),
    *("Accra", "Hanoi", "Kraków", "Lima", "Nairobi", "Osaka", "Perth", "São Paulo", "Zürich"),
]
PRODUCTS = [
    f'{item}, {inches}" {finish}' if inches else f"{item} {finish}"
    for item in ("Bracket", "Hinge", "Pipe", "Shelf", "Wrench")
    for inches in (0, 6, 12)
    for finish in ("brass", "steel", "zinc")
]
NAMES = [
    *("Amara", "Bruno", "Chiara", "Dmitri", "Elif", "Farid", "Greta", "Hiro", "Imani", "Jonas", "Keiko"),
    *("Leandro", "Maeve", "Nikhil", "Odile", "Paolo", "Qadir", "Rosalind", "Soren", "Tamsin", "Umberto"),
    *("Vesna", "Wilhelm", "Ximena", "Yusuf", "Zofia"),
]
PHRASES = [
    *("leave at the side door", "call before noon", "fragile", "gift wrap please", "no invoice in the box"),
    *("second attempt", "ring twice", "deliver with the last order", "ask at reception", "keep dry"),
    *('marked "urgent"', "closed on Mondays"),
]


def write_tutorial(file: BinaryIO, rows: int) -> None:
    """Ten columns of floats at full precision, then ten of single capital letters."""
    _write_csv(file, rows, _tutorial_chunk)


def write_mixed(file: BinaryIO, rows: int) -> None:
    """Orders, with quoted text, dates, timestamps, integers, short decimals and blanks."""
    _write_csv(file, rows, _mixed_chunk)


def write_orders(file: BinaryIO, rows: int) -> None:
    """Orders as Parquet, sorted by `order_id`, with text that repeats and text that does not."""
    random = np.random.default_rng(SEED)
    with pq.ParquetWriter(file, _orders_table(random, range(1)).schema) as writer:
        for start in range(0, rows, ROW_GROUP_ROWS):
            writer.write_table(_orders_table(random, range(start, min(start + ROW_GROUP_ROWS, rows))))


def write_readings(folder: Path, hours: int) -> None:
    """A reading a second, twice over: a CSV file an hour in `small/`, and 104 files in `large/`."""
    text = io.BytesIO()
    _write_csv(text, DISTINCT_HOURS * READINGS_PER_HOUR, _readings_chunk)
    header, *lines = text.getvalue().splitlines(keepends=True)
    bodies = [b"".join(lines[at : at + READINGS_PER_HOUR]) for at in range(0, len(lines), READINGS_PER_HOUR)]
    for layout, files in (("small", hours), ("large", min(hours, LARGE_READING_FILES))):
        (folder / layout).mkdir(parents=True)
        for number, span in enumerate(np.array_split(np.arange(hours), files)):
            with (folder / layout / f"{number:05}.csv").open("wb") as file:
                file.writelines([header, *(bodies[hour % DISTINCT_HOURS] for hour in span)])


def _write_csv(file: BinaryIO, rows: int, make_chunk: Callable[[np.random.Generator, range], Chunk]) -> None:
    random = np.random.default_rng(SEED)
    for start in range(0, rows, CHUNK_ROWS):
        chunk = make_chunk(random, range(start, min(start + CHUNK_ROWS, rows)))
        if start == 0:
            file.write(",".join(chunk).encode() + b"\n")
        # Arrow's own CSV writer quotes all text or none; real files quote only where they must.
        lines = pc.binary_join_element_wise(*chunk.values(), ",", null_handling="replace")
        body = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        file.write(body[0].as_buffer())
        file.write(b"\n")


def _tutorial_chunk(random: np.random.Generator, rows: range) -> Chunk:
    size = len(rows)
    floats = {f"Numeric_{i}": _text(random.random(size)) for i in range(10)}
    letters = {f"Categorical_{i}": _pick(random, string.ascii_uppercase, size) for i in range(10)}
    return floats | letters


def _mixed_chunk(random: np.random.Generator, rows: range) -> Chunk:
    size = len(rows)
    ordered_at = np.datetime64("2020-01-01T00:00:00") + random.integers(0, 5 * 365 * 86_400, size)
    ship_date = ordered_at.astype("datetime64[D]") + random.integers(0, 15, size)
    return {
        "order_id": _text(np.arange(rows.start, rows.stop) + 1),
        "ordered_at": _text(ordered_at),
        "ship_date": _blank(random, _text(ship_date), share=0.05),
        "customer_id": _text(random.integers(1, 1_000_000, size)),
        "city": _blank(random, _pick(random, CITIES, size), share=0.02),
        "product": _pick(random, PRODUCTS, size),
        "status": _pick(random, STATUSES, size),
        "quantity": _text(random.integers(1, 50, size)),
        "unit_price": _text(random.integers(50, 50_000, size) / 100),
        "shipping": _blank(random, _text(random.integers(0, 3_000, size) / 100), share=0.1),
        "rating": _blank(random, _text(random.integers(1, 6, size)), share=0.3),
        "comment": _blank(random, _pick(random, _comments(random), size), share=0.15),
    }


def _readings_chunk(random: np.random.Generator, rows: range) -> Chunk:
    size = len(rows)
    return {
        "timestamp": _text(np.datetime64("2000-01-01T00:00:00") + np.arange(rows.start, rows.stop)),
        "id": _text(random.poisson(1_000, size)),
        "name": _pick(random, NAMES, size),
        "x": _text(random.uniform(-1, 1, size).round(17)),
        "y": _text(random.uniform(-1, 1, size).round(15)),
    }


def _orders_table(random: np.random.Generator, rows: range) -> pa.Table:
    size = len(rows)

    def pick(choices: Sequence[str]) -> pa.Array:
        return pa.array(choices).take(random.integers(0, len(choices), size))

    ordered_at = np.datetime64("2020-01-01T00:00:00") + random.integers(0, 5 * 365 * 86_400, size)
    address = (
        pick(NAMES),
        _text(random.integers(1, 1_000_000, size)),
        pick(["@example.com", "@example.org "]),
    )
    return pa.table(
        {
            "order_id": np.arange(rows.start, rows.stop) + 1,
            "ordered_at": ordered_at.astype("datetime64[us]"),
            "delivered_text": _text(ordered_at + random.integers(0, 15 * 86_400, size)),
            "email": pc.binary_join_element_wise(*address, ""),
            "city": _blank(random, pick(CITIES), share=0.02),
            "product": pick(PRODUCTS),
            "status": pick(STATUSES),
            "quantity": random.integers(1, 50, size),
            "unit_price": random.integers(50, 50_000, size) / 100,
            "weight": random.exponential(2, size),
        }
    )


def _comments(random: np.random.Generator) -> list[str]:
    def comment() -> str:
        separator = random.choice([", ", "; ", "\n"], p=[0.69, 0.3, 0.01])
        return str(separator).join(random.choice(PHRASES, random.integers(1, 6)))

    return [comment() for _ in range(2_000)]


def _text(values: object) -> pa.Array:
    return pa.array(values).cast(pa.string())


def _pick(random: np.random.Generator, choices: Sequence[str], size: int) -> pa.Array:
    return pa.array([_quote(choice) for choice in choices]).take(random.integers(0, len(choices), size))


def _quote(field: str) -> str:
    if any(special in field for special in ',"\n'):
        return '"' + field.replace('"', '""') + '"'
    return field


def _blank(random: np.random.Generator, fields: pa.Array, share: float) -> pa.Array:
    return pc.if_else(random.random(len(fields)) < share, None, fields)
