"""Seeded lines of JSON and of prose, for bags."""

import io
import json
import math
import string
from itertools import accumulate
from random import Random
from typing import BinaryIO

from bench.datasets import RESULTS_PER_BLOCK
from bench.generators import CITIES, NAMES, SEED

VOCABULARY = 50_000

SURNAMES = [
    *("Álvarez", "Brandt", "Costa", "Dvořák", "Eze", "Fontaine", "Grant", "Hämäläinen", "Ito", "Jensen"),
    *("Kowalski", "Larsen", "Moreau", "Nguyễn", "O'Neill", "Patel", "Quinn", "Rossi", "佐藤", "Tanner"),
]
TEAMS = [f"{city} {kind}" for city in CITIES for kind in ("Racing", "Motorsport", "GP")]
TYRES = ["soft", "medium", "hard", "wet"]
NOTES = [*[None] * 12, "fastest lap 🏁", 'said "no grip"', "gearbox\nretired", "5 s penalty"]


def write_results(file: BinaryIO, rows: int) -> None:
    """A driver's result a line, with nested parts. A tenth have a rank of at most 10."""
    random = Random(SEED)
    for row in range(rows):
        # Writers differ in whether they escape what is not ASCII.
        line = json.dumps(_result(random, row), ensure_ascii=random.random() < 0.5)
        file.write(line.encode() + b"\n")


def write_repeated_results(file: BinaryIO, rows: int) -> None:
    """One block of results over and over, since formatting gigabytes afresh would take many minutes."""
    block = io.BytesIO()
    write_results(block, RESULTS_PER_BLOCK)
    file.writelines(block.getbuffer() for _ in range(math.ceil(rows / RESULTS_PER_BLOCK)))


def write_prose(file: BinaryIO, rows: int) -> None:
    """Lines of made-up words, as unevenly frequent as Zipf's law has them, and the common ones short."""
    random = Random(SEED)
    letters = string.ascii_lowercase * 4 + "éñö"
    words = ["".join(random.choices(letters, k=random.randint(2, 11))) for _ in range(VOCABULARY)]
    words.sort(key=len)
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    for _ in range(rows):
        line = " ".join(random.choices(words, cum_weights=weights, k=random.randint(4, 24)))
        file.write(line.encode() + b"\n")


def _result(random: Random, row: int) -> dict[str, object]:
    return {
        "id": row,
        "name": f"{random.choice(NAMES)} {random.choice(SURNAMES)}",
        "rank": random.randint(1, 100),
        "team": random.choice(TEAMS),
        "points": random.randint(0, 25),
        "race": {"city": random.choice(CITIES), "year": random.randint(1990, 2025)},
        "best_lap": round(random.uniform(65, 110), 3),
        "tyres": random.choices(TYRES, k=random.randint(1, 3)),
        "finished": random.random() < 0.85,
        "note": random.choice(NOTES),
    }
