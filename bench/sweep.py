"""Times the commonest calls beside pandas or NumPy, and Dask, on plain and awkward data.

Inputs are in memory and results are delivered. All runs share one process, so it finds gaps and no more.
"""

import argparse
import importlib
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd

from bench import calls

PARTITIONS = 8
WIDE_COLUMNS = 1000
ENOUGH_SECONDS = 0.25

Scope = dict[str, Any]


def _frame(rows: int, is_awkward: bool) -> Scope:
    """Awkward data has long strings, many nulls, skewed keys and float32."""
    random = np.random.default_rng(0)

    def keys(count: int) -> Any:
        return random.zipf(1.3, rows) % count if is_awkward else random.integers(0, count, rows)

    def picked(values: Any) -> Any:
        return pd.Series(values, dtype="str").take(keys(len(values))).array

    letters = random.choice(list("abcdefg "), (10_000, 120 if is_awkward else 16))
    times = pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 10**8, rows), unit="s")
    df = pd.DataFrame(
        {
            "key": keys(100),
            "many": keys(rows // 4),
            "x": random.random(rows, "float32" if is_awkward else "float64"),
            "y": random.random(rows),
            "word": picked([f"w{number}" for number in range(50)]),
            "text": picked([" " + "".join(row) for row in letters]),
            "stamp": picked(times[:10_000].strftime("%Y-%m-%d %H:%M:%S")),
            "when": times,
        }
    )
    for column in ["x", "word", "text", "stamp"] if is_awkward else []:
        df[column] = df[column].mask(random.random(rows) < 0.4)
    return {"df": df, "other": pd.DataFrame({"key": range(100), "z": random.random(100)})}


def _wide(rows: int) -> Scope:
    values = np.random.default_rng(0).random((WIDE_COLUMNS, max(10, rows // 100))).T
    return {"df": pd.DataFrame(values).add_prefix("c")}


def _arrays(rows: int, is_awkward: bool) -> Scope:
    """Awkward arrays are strided float32. They have ten values for each row of a frame."""
    side, random = int((10 * rows) ** 0.5), np.random.default_rng(0)
    if is_awkward:
        return {name: random.random((side, 2 * side), "float32")[:, ::2].T for name in "ab"}
    return {name: random.random((side, side)) for name in "ab"}


DATA: dict[str, tuple[Callable[[int], Scope], list[str]]] = {
    "plain": (lambda rows: _frame(rows, False), calls.FRAME),
    "awkward": (lambda rows: _frame(rows, True), calls.FRAME),
    "wide": (_wide, calls.WIDE),
    "array": (lambda rows: _arrays(rows, False), calls.ARRAY),
    "strided": (lambda rows: _arrays(rows, True), calls.ARRAY),
}


def _lazy(library: str, eager: Scope) -> Scope:
    frames, arrays = (importlib.import_module(f"{library}.{name}") for name in ("dataframe", "array"))

    def convert(value: Any) -> Any:
        pieces = PARTITIONS if value.size > 10**5 else 1
        if isinstance(value, np.ndarray):
            return arrays.from_array(value, chunks=(-(-len(value) // pieces), -1)).persist()
        return frames.from_pandas(value, npartitions=pieces, sort=False).persist()

    return {name: convert(value) for name, value in eager.items()} | {"lib": frames, "xp": arrays}


def _seconds(call: str, scope: Scope) -> float:
    """The best of as many runs as fit in `ENOUGH_SECONDS`, but at least two and at most ten."""
    code, times = compile(call, "<call>", "eval"), list[float]()
    while len(times) < 2 or (sum(times) < ENOUGH_SECONDS and len(times) < 10):
        start = time.perf_counter()
        result = eval(code, scope | {"np": np})
        _ = result.compute() if hasattr(type(result), "compute") else result
        times.append(time.perf_counter() - start)
    return min(times)


def _lines(name: str, rows: int, part: str, peers: list[str]) -> Iterator[str]:
    make, expressions = DATA[name]
    eager = make(rows)
    scopes = {"eager": eager | {"lib": pd, "xp": np}} if "eager" in peers else {}
    scopes |= {"dask": _lazy("dask", eager)} if "dask" in peers else {}
    ours = _lazy("shoal", eager)
    for call in (call for call in expressions if part in call):
        seconds = _seconds(call, ours)
        speeds = "".join(f"{_seconds(call, scope) / seconds:9.2f}x" for scope in scopes.values())
        yield f"{name:8}{1e3 * seconds:10.2f}{speeds}  {call}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("data", nargs="*", default=list(DATA), help=f"of {', '.join(DATA)}")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--call", default="", help="only the calls that contain this")
    parser.add_argument("--peers", default="eager,dask", help="eager is pandas or NumPy")
    parser.add_argument("--client", action="store_true", help="run Shoal on a Client")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    peers = [peer for peer in ("eager", "dask") if peer in options.peers.split(",")]
    print(f"{'data':8}{'ms':>10}" + "".join(f"{peer:>10}" for peer in peers))
    with importlib.import_module("shoal.distributed").Client() if options.client else nullcontext():
        for name in options.data:
            for line in _lines(name, options.rows, options.call, peers):
                print(line, flush=True)


if __name__ == "__main__":
    main()
