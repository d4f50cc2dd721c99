"""Random records with the fields that Dask's examples use."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import partial
from typing import Any

from shoal.bag._bag import Bag
from shoal.bag._partitions import positive

_SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstvz" for vowel in "aeiou"]
_OCCUPATIONS = (
    "Accountant",
    "Architect",
    "Baker",
    "Chemist",
    "Driver",
    "Engineer",
    "Farmer",
    "Nurse",
    "Pilot",
    "Teacher",
)


def _word(draw: random.Random) -> str:
    return "".join(draw.choices(_SYLLABLES, k=draw.randint(2, 3))).title()


def _people(count: int, seed: int) -> Iterator[dict[str, Any]]:
    draw = random.Random(seed)
    for _ in range(count):
        yield {
            "age": draw.randint(0, 120),
            "name": (_word(draw), _word(draw)),
            "occupation": draw.choice(_OCCUPATIONS),
            "telephone": f"555-01{draw.randrange(100):02}",
            "address": {"address": f"{draw.randint(1, 1400)} {_word(draw)} Street", "city": _word(draw)},
            "credit-card": {
                "number": " ".join(["0000", *(f"{draw.randrange(10_000):04}" for _ in range(3))]),
                "expiration-date": f"{draw.randint(1, 12):02}/{draw.randint(16, 35)}",
            },
        }


def make_people(
    npartitions: int = 10, records_per_partition: int = 1000, seed: int | None = None, locale: str = "en"
) -> Bag:
    """A bag of nested dicts, whose names are random syllables. One `seed` always gives the same."""
    if locale != "en":
        raise NotImplementedError(f"the only locale is 'en', not {locale!r}")
    seeds = random.Random(seed)
    partitions = [[seeds.getrandbits(64)] for _ in range(positive("npartitions", npartitions))]
    return (
        Bag._of_items("make_people", partitions)
        ._then("map", "make_people", partial(_people, records_per_partition))
        .flatten()
    )
