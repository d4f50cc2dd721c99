"""A first Dask program, with `shoal` in the place of `dask`.

Run it from the repository's root: `python -m examples.tutorial`. The first run writes a 1 GB CSV file.
"""

import time
from collections.abc import Callable

import shoal
import shoal.dataframe as dd
from bench.datasets import TUTORIAL


def show(title: str, step: Callable[[], object]) -> None:
    start = time.perf_counter()
    result = step()
    seconds = time.perf_counter() - start
    print(f"\n== {title}: {seconds:.3f} s\n{result}", flush=True)


def query_a_csv_file(path: str) -> None:
    # Nothing below is kept between steps: each `compute` reads the whole file again.
    df = dd.read_csv(path)
    show("The first rows", df.head)

    combined = df["Numeric_0"] + df["Numeric_9"] * df["Numeric_3"]
    show("Numeric_0 + Numeric_9 * Numeric_3", lambda: combined.compute().head())
    show("Rows where Categorical_5 is A", lambda: df[df["Categorical_5"] == "A"].compute().head())
    show("Summary statistics", lambda: df.describe().compute())
    show("Commonest values of Categorical_3", lambda: df["Categorical_3"].value_counts().compute().head())
    show(
        "Mean of Numeric_7 by Categorical_8",
        lambda: df.groupby("Categorical_8")["Numeric_7"].mean().compute().head(),
    )
    show("Means of three columns", lambda: df[["Numeric_5", "Numeric_6", "Numeric_7"]].mean().compute())


def slow_square(number: int) -> int:
    time.sleep(1)
    return number**2


def square_in_parallel(count: int) -> str:
    calls = [shoal.delayed(slow_square)(number) for number in range(count)]
    squares = shoal.compute(*calls)
    return f"{len(squares):,} squares, from {squares[:3]} to {squares[-3:]}"


def main() -> None:
    # Loaded now, so that the first step's time is not mostly this import.
    import pandas  # noqa: F401

    query_a_csv_file(TUTORIAL.prepare())
    show("1,000 delayed calls that each sleep for a second", lambda: square_in_parallel(1_000))


if __name__ == "__main__":
    main()
