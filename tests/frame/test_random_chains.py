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


def random_frame_with_times(rng):
    """Half of these have repeated labels, sorted so that `from_pandas` keeps their order."""
    eager = random_frame(rng)
    hours = [1, *(rng.choice([None, 0, 5, 30, 1_500]) for _ in range(len(eager) - 1))]
    eager["when"] = (pd.Timestamp("2020-12-31") + pd.to_timedelta(hours, "h")).as_unit("us")
    return rng.choice([eager, eager.set_axis(sorted(rng.choices(range(9), k=len(eager))))])


def random_source(rng, eager, path):
    kinds = ["from_pandas", "from_delayed", "read_parquet"]
    kind = rng.choice([*kinds, "read_csv"] if eager.index.equals(pd.RangeIndex(len(eager))) else kinds)
    if kind == "from_pandas":
        return dd.from_pandas(eager, npartitions=rng.randint(1, 8))
    if kind == "from_delayed":
        cuts = sorted(rng.choices(range(len(eager) + 1), k=rng.randint(0, 6)))
        return partitioned(eager, np.diff([0, *cuts, len(eager)]))
    if kind == "read_parquet":
        eager.to_parquet(path, row_group_size=rng.randint(2, 60))
        return dd.read_parquet(path, split_row_groups=True)
    eager.to_csv(path, index=False)
    dates = list(eager.select_dtypes("datetime").columns)
    return dd.read_csv(path, blocksize=rng.randint(30, 900), parse_dates=dates)


class Queries:
    """Writes queries that are valid for one frame."""

    def __init__(self, rng, eager):
        self.rng, self.columns = rng, list(eager.columns)
        self.numeric = [name for name in self.columns if name not in ("word", "when")]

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


class CleaningQueries(Queries):
    """Adds the methods that clean and reshape. Where pandas' dtype hangs on the values, a cast follows."""

    def number(self):
        pick, column = self.rng.choice, self.column()
        numbers = [
            super().number(),
            f"{column}.astype('float64')",
            f"{column}.fillna(0).astype('int64')",
            f"{column}.fillna({pick([-1, f'{column}.count()'])})",
            f"{column}.where({self.column()} > 0, 7)",
            f"{column}.astype('float64').{pick(['where', 'mask'])}({self.column()} < 1)",
            f"{column}.clip({pick(['-1, 2', 'lower=0', 'upper=1'])})",
            f"{column}.round({pick([0, -1])})",
            f"{column}.replace({pick(['1, 9', '[0, 2], -4', {0: 1, 1: 0}])})",
        ]
        if "word" in self.columns:
            numbers.append("df.word.str.len().astype('float64')")
        if "when" in self.columns:
            numbers.append(
                f"df.when.dt.{pick(['year', 'month', 'day', 'hour', 'dayofweek'])}.astype('float64')"
            )
        return pick(numbers)

    def condition(self):
        pick = self.rng.choice
        conditions = [
            super().condition(),
            f"{self.number()}.isin({pick(['[0, 1, 2]', '[0.25, np.nan]', '[]'])})",
            f"{self.number()}.between(-1, 2, inclusive='{pick(['both', 'neither', 'left', 'right'])}')",
            f"df.{pick(self.columns)}.notna()",
        ]
        if "word" in self.columns:
            test = pick(["isin(['p', 'Q'])", "str.contains('[pr]')", "str.startswith('q')"])
            conditions.append(f"df.word.{test}")
        if "when" in self.columns:
            conditions.append(pick(["(df.when >= '2021-01-01')", "(df.when.dt.year != 2020)"]))
        return pick(["", "~"]) + f"({pick(conditions)})"

    def step(self):
        pick, name = self.rng.choice, self.rng.choice(self.numeric)
        steps = [
            super().step(),
            f"df[{self.condition()}]",
            f"df.assign(z={self.number()})",
            f"df.astype({ {name: 'float64'} })",
            f"df.fillna({ {name: 2} })",
            f"df.dropna({pick(['', 'thresh=3', f'subset={[pick(self.columns)]}'])})",
            f"df.query('{name} {pick(['> 0', '!= 1', 'in [0, 1]'])} or {pick(self.numeric)} < -1')",
            f"df.rename(columns={ {name: max(self.numeric, key=len) + '_'} })",
            "df.reset_index(drop=True)",
            f"concat([df[{self.condition()}], df], ignore_index={pick([True, False])})",
            f"repartition(df, {self.rng.randint(1, 9)})",
            f"map_partitions(df, lambda df: {pick([f'df[df.{name} != 1]', f'df.assign(z=df.{name} * 2)'])})",
        ]
        if spare := [other for other in self.columns if other != name]:
            steps.append(f"df.drop(columns='{pick(spare)}')")
        if "word" in self.columns:
            change = pick(
                ["str.upper()", "str[:1]", "str.replace('p', 'qq')", "fillna('q')", "replace('p', 'q')"]
            )
            steps.append(f"df.assign(word=df.word.{change})")
        if "when" in self.columns:
            change = pick(["dt.normalize()", "dt.floor('12h')"])
            steps.append(f"df.assign(when=df.when.{change})")
        return pick(steps)

    def ending(self):
        return self.rng.choice([super().ending(), super().ending(), "df", "df.reset_index()"])


# Steps that are spelt differently for the two libraries.
LAZY_STEPS = {
    "concat": dd.concat,
    "repartition": lambda df, count: df.repartition(npartitions=count),
    "map_partitions": lambda df, function: df.map_partitions(function),
}
EAGER_STEPS = {"concat": pd.concat, "repartition": lambda df, _: df, "map_partitions": pd.DataFrame.pipe}


def take_step(step, df, spellings):
    return evaluate(f"lambda {', '.join(spellings)}: {step}", df)(**spellings)


@pytest.mark.parametrize("seed", range(200))
@pytest.mark.parametrize(
    ("make_frame", "queries"),
    [(random_frame, Queries), (random_frame_with_times, CleaningQueries)],
    ids=["arithmetic", "cleaning"],
)
def test_random_chain(tmp_path, make_frame, queries, seed):
    rng = random.Random(seed)
    eager = make_frame(rng)
    lazy = random_source(rng, eager, tmp_path / "table")
    outputs = []
    for _ in range(rng.randint(1, 5)):
        step = queries(rng, eager).step()
        lazy, eager = take_step(step, lazy, LAZY_STEPS), take_step(step, eager, EAGER_STEPS)
        # An output at every step makes the results share a scan while needing different rows and columns.
        ending = queries(rng, eager).ending()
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
