"""Random chains of operations, over random partitions, must give pandas' answer optimised or not."""

import random

import numpy as np
import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, evaluate, pandas_answer, partitioned

AGGREGATES = ["sum", "mean", "min", "max", "count", "std", "var", "median", "nunique"]


def random_frame(rng):
    """Floats are quarters, so that sums are exact and no filter or group hangs on a rounding."""
    rows = rng.choice([3, 20, 150])
    return pd.DataFrame(
        {
            "a": [rng.randint(-5, 5) for _ in range(rows)],
            "b": [rng.randint(0, 3) for _ in range(rows)],
            "x": [rng.randint(-20, 20) / 4 for _ in range(rows)],
            "y": [rng.choice([np.nan, 0.25, 1.0, -2.5]) for _ in range(rows)],
            "word": ["p", *(rng.choice(["p", "q", "r,\nr", None]) for _ in range(rows - 1))],
        }
    )


def random_source(rng, eager, path):
    kind = rng.choice(["from_pandas", "from_delayed", "read_csv"])
    if kind == "from_pandas":
        return dd.from_pandas(eager, npartitions=rng.randint(1, 8))
    if kind == "from_delayed":
        cuts = sorted(rng.choices(range(len(eager) + 1), k=rng.randint(0, 6)))
        return partitioned(eager, np.diff([0, *cuts, len(eager)]))
    eager.to_csv(path, index=False)
    return dd.read_csv(path, blocksize=rng.randint(30, 900))


class Queries:
    """Writes queries that are valid for one frame."""

    def __init__(self, rng, eager):
        self.rng, self.columns = rng, list(eager.columns)
        self.numeric = [name for name in self.columns if name != "word"]

    def column(self):
        return f"df.{self.rng.choice(self.numeric)}"

    def number(self):
        pick = self.rng.choice
        return pick(
            [
                self.column(),
                f"(-{self.column()})",
                f"({self.column()} {pick('+-')} {self.column()})",
                f"({self.column()} {pick(['+', '*', '//', '%'])} {pick([2, -3, 0.5])})",
                f"({self.column()} - {self.column()}.{pick(['min', 'max', 'count'])}())",
            ]
        )

    def condition(self):
        pick = self.rng.choice
        bound = pick([0, 1, self.column(), f"{self.column()}.median()"])
        simple = f"({self.number()} {pick(['<', '<=', '>', '>=', '!='])} {bound})"
        other = (
            f"(df.word {pick(['==', '!=', '<'])} 'q')" if "word" in self.columns else f"({self.column()} > 0)"
        )
        return pick([simple, f"~{simple}", other, f"{simple} {pick('&|^')} {other}"])

    def step(self):
        kept = {self.rng.choice(self.numeric), *self.rng.sample(self.columns, len(self.columns) - 1)}
        return self.rng.choice(
            [
                f"df[{self.condition()}]",
                f"df.assign({self.rng.choice('abxz')}={self.number()})",
                f"df[{self.rng.sample(sorted(kept), len(kept))}]",
            ]
        )

    def ending(self):
        pick = self.rng.choice
        keys = self.rng.sample(self.columns, min(len(self.columns), pick([1, 2])))
        grouped = f"df.groupby({keys}, dropna={pick([True, False])})"
        return pick(
            [
                "df",
                self.number(),
                f"{self.number()}.{pick(AGGREGATES)}()",
                f"df[{self.numeric}].{pick([*AGGREGATES, 'describe'])}()",
                f"df.{pick(self.columns)}.value_counts()",
                f"{grouped}.{pick(self.numeric)}.{pick([*AGGREGATES, 'size'])}()",
                f"{grouped}.{pick(self.numeric)}.agg({self.rng.sample(AGGREGATES, 3)})",
            ]
        )


@pytest.mark.parametrize("seed", range(200))
def test_random_chain(tmp_path, seed):
    rng = random.Random(seed)
    eager = random_frame(rng)
    lazy = random_source(rng, eager, tmp_path / "table.csv")
    outputs = []
    for _ in range(rng.randint(1, 5)):
        step = Queries(rng, eager).step()
        lazy, eager = evaluate(step, lazy), pandas_answer(step, eager)
        # An output at every step makes the results share a scan while needing different rows and columns.
        ending = Queries(rng, eager).ending()
        outputs.append((evaluate(ending, lazy), pandas_answer(ending, eager)))
        print(f"df = {step}; {ending}")  # pytest shows the chain when the test fails.

    assert len(lazy) == len(eager)
    last, want_last = outputs[-1]
    for optimize in (True, False):
        assert_same(*shoal.compute(last, optimize_graph=optimize), want_last, rtol=1e-9)
    scheduler = rng.choice(["threads", "synchronous", "serializing"])
    together = shoal.compute(*(output for output, _ in outputs), scheduler=scheduler)
    for got, (_, want) in zip(together, outputs, strict=True):
        assert_same(got, want, rtol=1e-9)
