"""Bags of JSON records, of words and of numbers, each engine on its default scheduler."""

import importlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from operator import add
from typing import Any

from bench import datasets, tasks
from bench.workload import SHOAL, Bounds, Calls, Library, Workload

# Without it, a file is one partition.
BLOCKSIZE = "32MiB"
LOOP = "loop"

Run = Callable[[Any, Any], object]


def _bags(run: Run, also_import: str = "bag") -> tuple[Library, Library]:
    """Shoal and Dask. Imports are not timed, so `also_import` names a part that `run` loads late."""

    def engine(name: str, has_peak: bool) -> Library:
        def setup(_: Any, argument: object) -> AbstractContextManager[object]:
            importlib.import_module(f"{name}.{also_import}")
            return nullcontext(argument)

        return Library(name, f"{name}.bag", run, setup, has_peak=has_peak)

    # Dask's workers have ended by the time that it returns.
    return engine(SHOAL, has_peak=True), engine("dask", has_peak=False)


def _records(db: Any, path: str) -> Any:
    return db.read_text(path, blocksize=BLOCKSIZE, encoding="utf-8").map(json.loads)


def _top_names(db: Any, path: str) -> Any:
    return _records(db, path).filter(lambda record: record["rank"] <= 10).pluck("name")


def _parse_loop(orjson: Any, path: str) -> object:
    with open(path, "rb") as file:
        return [record["name"] for record in map(orjson.loads, file) if record["rank"] <= 10]


def _word_count(db: Any, path: str) -> object:
    lines = db.read_text(path, blocksize=BLOCKSIZE, encoding="utf-8")
    return lines.map(str.split).flatten().frequencies().compute()


def _word_count_loop(_: Any, path: str) -> object:
    with open(path, encoding="utf-8") as file:
        return list(Counter(chain.from_iterable(map(str.split, file))).items())


def _foldby(db: Any, path: str) -> object:
    return (
        _records(db, path).foldby("team", lambda total, record: total + record["points"], 0, add, 0).compute()
    )


def _foldby_loop(_: Any, path: str) -> object:
    totals: dict[str, int] = defaultdict(int)
    with open(path, encoding="utf-8") as file:
        for record in map(json.loads, file):
            totals[record["team"]] += record["points"]
    return list(totals.items())


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": record["name"],
        "rank": record["rank"],
        "city": record["race"]["city"],
        "year": record["race"]["year"],
        "best_lap": record["best_lap"],
    }


def _to_dataframe(db: Any, path: str) -> object:
    return _records(db, path).map(_flat).to_dataframe().compute()


def _to_dataframe_loop(pd: Any, path: str) -> object:
    with open(path, encoding="utf-8") as file:
        return pd.DataFrame([_flat(json.loads(line)) for line in file])


def _opaque(db: Any, calls: int) -> object:
    return db.from_sequence(range(calls)).map(tasks.scramble).compute()


def _opaque_loop(_: Any, calls: int) -> object:
    return [tasks.scramble(number) for number in range(calls)]


def _five_words(db: Any, _: None) -> object:
    words = db.from_sequence(["apple", "banana", "orange", "grape", "kiwi"])
    return words.filter(lambda word: word.startswith("a")).map(lambda word: word.upper()).compute()


def _top_count(path: str) -> int:
    """Of a file that repeats its first block."""
    with open(path, "rb") as file:
        block = list(islice(file, datasets.RESULTS_PER_BLOCK))
    repeats = os.path.getsize(path) // sum(map(len, block))
    return repeats * sum(json.loads(line)["rank"] <= 10 for line in block)


WORKLOADS = [
    Workload(
        "bag/parse",
        (*_bags(lambda db, path: _top_names(db, path).compute()), Library(LOOP, "orjson", _parse_loop)),
        datasets.RESULTS,
        speedup_over={LOOP: Bounds(2), "dask": Bounds(8, 20)},
    ),
    Workload(
        "bag/word-count",
        (*_bags(_word_count), Library(LOOP, "collections", _word_count_loop)),
        datasets.PROSE,
        speedup=Bounds(4, 10),
    ),
    Workload(
        "bag/foldby",
        (*_bags(_foldby), Library(LOOP, "json", _foldby_loop)),
        datasets.RESULTS,
        speedup=Bounds(4, 10),
    ),
    Workload(
        "bag/to-dataframe",
        (*_bags(_to_dataframe, also_import="dataframe"), Library(LOOP, "pandas", _to_dataframe_loop)),
        datasets.RESULTS,
        speedup=Bounds(4, 10),
    ),
    Workload(
        "bag/opaque",
        (*_bags(_opaque), Library(LOOP, "bench.tasks", _opaque_loop)),
        Calls(10_000),
        speedup_over={LOOP: Bounds(1.7, 1.95)},
    ),
    Workload("bag/five-words", _bags(_five_words), expected=lambda _: ["APPLE"], speedup=Bounds(50)),
    Workload(
        "bag/memory",
        (Library(SHOAL, "shoal.bag", lambda db, path: _top_names(db, path).count().compute()),),
        datasets.RESULTS_10GB,
        expected=_top_count,
        peak_megabytes=Bounds(300),
    ),
]
