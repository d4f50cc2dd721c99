"""Frames and settings drawn from a seed, and a check of the same text on Shoal and on pandas.

`PROPERTY_SEEDS=300` runs more seeds, and `PROPERTY_SEEDS=120:130` just those. `PROPERTY_LARGE=1` makes
every case a large one. A failed test shows its seed, its frames and each step as captured output.
"""

import os
import random
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, partitioned

SEEDS = range(*map(int, os.environ.get("PROPERTY_SEEDS", "20").split(":")))
LARGE_EVERY = int(os.environ.get("PROPERTY_LARGE", "15"))
START = pd.Timestamp("2021-03-27").as_unit("us")


def _text(codes, prefixes):
    texts = pd.Series(prefixes).take(codes % len(prefixes)).reset_index(drop=True) + codes.astype("str")
    return texts.mask(codes == 1, "")


def _floats(codes):
    values = (codes / 4).where(codes % 2 == 0, -codes / 4).replace({1.0: np.inf, -1.25: -np.inf})
    return values.mask((codes == 0) & (codes.index % 2 == 0), -0.0)


def _times(codes):
    return START + (codes - 2).astype("m8[s]") * 1800


def _categories(codes):
    """Not in the order of their labels, and some unused."""
    return pd.Series(pd.Categorical.from_codes(codes % 120, [f"c{n * 7 % 120}" for n in range(120)]))


# Each makes keys of whole numbers from zero, so frames that are drawn apart still have keys in common.
KEYS = {
    "dense": lambda codes: codes,
    "sparse": lambda codes: codes * 2**32 + 17,
    "negative": lambda codes: 4 - 3 * codes,
    "extreme": lambda codes: (2**63 - 1 - codes // 2).where(codes % 2 == 0, -(2**63) + codes // 2),
    "above 2**53": lambda codes: codes + 2**53,
    "int32": lambda codes: (codes - 5).astype("int32"),
    "uint64": lambda codes: codes.astype("uint64") + np.uint64(2**63 - 2),
    "bool": lambda codes: codes % 2 == 0,
    "float": _floats,
    "short text": lambda codes: _text(codes, ["", "a", "ü", "B"]),
    "long text": lambda codes: _text(codes, ["twelve bytes", "twelve bytes and then many more ", "twelve b"]),
    "datetime": _times,
    "zoned": lambda codes: _times(codes).dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"),
    "category": _categories,
    "Int64": lambda codes: (codes - 2).astype("Int64"),
    "object": lambda codes: pd.Series(codes.to_numpy().astype("M8[D]").astype(object), dtype=object),
}
NULLABLE = list(KEYS)[list(KEYS).index("float") :]
WORDS = pd.Series(["p", "q", "", "a word too long to be stored inline", None])
STORED_AS = {"x": pa.decimal128(9, 2), "price": pa.decimal128(15, 2), "day": pa.date32()}


def _from_decimals(df, lib):
    return df.assign(x=df.x.astype(float), price=df.price.astype(float), day=lib.to_datetime(df.day))


def _rounded_like(got, want, tolerance):
    """`got` with the floats that are close to `want`'s replaced by them. All else stays to be exact."""
    if isinstance(want, pd.DataFrame) and got.shape == want.shape:
        got = got.copy()
        for at in range(want.shape[1]):
            got.isetitem(at, _rounded_like(got.iloc[:, at], want.iloc[:, at], tolerance))
    elif isinstance(want, pd.Series) and len(got) == len(want) and got.dtype.kind == want.dtype.kind == "f":
        ours, theirs = (side.to_numpy("float64", na_value=np.nan) for side in (got, want))
        got = got.mask(np.isclose(ours, theirs, rtol=tolerance, atol=tolerance), want.array)
    return got


def _flat(result):
    """Several levels as columns, since what a MultiIndex holds besides its labels is pandas' accident."""
    is_nested = isinstance(result.index, pd.MultiIndex)
    return result.reset_index(allow_duplicates=True) if is_nested else result


def ordered_by(columns, labels=False):
    """For rows in no specified order, which `columns` tell apart. Labels are kept only if asked for."""
    return lambda rows: rows.sort_values(columns, ignore_index=not labels)


def indexed(rows, keys):
    """As `set_index`, but evenly spaced int32 labels do not become a range of int64."""
    index = pd.MultiIndex.from_frame(rows[keys]) if len(keys) > 1 else pd.Index(rows[keys[0]])
    return rows.drop(columns=keys).set_axis(index)


def unlabelled(rows):
    return rows.reset_index(drop=True)


class Case:
    """The frames of one seed, under the same names for the two libraries."""

    def __init__(self, name, seed, folder):
        self.rng = random.Random(f"{name} {seed}")
        self.numbers = np.random.default_rng(self.rng.getrandbits(64))
        self.pick, self.folder = self.rng.choice, folder
        self.large = seed % LARGE_EVERY == LARGE_EVERY - 1
        self.tiny_budget = {"memory-limit": "2MB" if self.large else "20kB"}
        self.settings = self.tiny_budget.copy() if self.chance(0.4) else {}
        self.persists = bool(self.settings) and self.chance(0.4)
        self.settings |= {"scheduler": "serializing"} if self.chance(0.2) else {}
        self.optimize = self.chance(0.85)
        self.lazy, self.eager = {"lib": dd}, {"lib": pd}
        print(f"seed {seed}: {self.settings}, optimize_graph={self.optimize}, persisted={self.persists}")

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, choices, most):
        return self.rng.sample(list(choices), self.rng.randint(1, min(most, len(choices))))

    def options(self, **choices):
        """One choice for each keyword, as the text of a call's arguments."""
        return ", ".join(f"{name}={self.pick(values)!r}" for name, values in choices.items())

    def rows(self):
        if self.large:
            return self.rng.randint(150_000, 400_000)
        return self.pick([0, 1, 7, 40, 40, 300, 300, 300, 1_000, 2_000, 2_000, 2_000])

    def domains(self, rows, count=None, kinds=tuple(KEYS)):
        """The kind and the number of distinct values of the keys `k0`, `k1` and so on."""
        sizes = [3, 50, rows // 8 + 2, rows + 2, rows + 2]
        kinds = [kind for kind in kinds if not (self.large and kind == "object")]  # Too slow in Python.
        count = count or self.pick([1, 1, 2, 3])
        return {
            f"k{at}": (self.pick(kinds), self.pick(sizes[:3] if at and count > 1 else sizes))
            for at in range(count)
        }

    def key(self, name, rows, kind, distinct, shape=None, nulls=None):
        shape = shape or self.pick(["even", "even", "skewed", "unique", "sorted"])
        nulls = kind in NULLABLE and (self.chance(0.5) if nulls is None else nulls)
        print(f"  {name}: {kind}, {shape}, from {distinct} values, nulls={nulls}")
        codes = self.numbers.integers(0, distinct, rows)
        if shape == "unique":
            codes = self.numbers.permutation(max(rows, distinct))[:rows]
        elif shape == "skewed":
            codes[self.numbers.random(rows) < 0.5] = self.pick([0, 2])
        values = KEYS[kind](pd.Series(codes))
        values = self.with_gaps(values) if nulls else values
        return values.sort_values(ignore_index=True) if shape == "sorted" else values

    def with_gaps(self, values):
        return pd.Series(values).mask(self.numbers.random(len(values)) < self.pick([0.02, 0.3]))

    def frame(self, rows, domains):
        """Keys, and values. `id` tells the rows apart, and `x` is in quarters, so that its sums are exact."""
        draw = self.numbers.integers
        return pd.DataFrame(
            {
                **{name: self.key(name, rows, *domain) for name, domain in domains.items()},
                "id": self.numbers.permutation(rows),
                "n": draw(-4, 9, rows),
                "x": self.with_gaps(draw(-40, 40, rows) / 4),
                "price": draw(1, 100_000, rows) / 100,
                "word": WORDS.array.take(draw(0, len(WORDS), rows)),
                "day": START + pd.to_timedelta(draw(0, 60, rows), "D"),
            }
        )

    def labelled(self, eager):
        """The frame with its row numbers, or with labels that repeat and are out of order."""
        labels = pd.Index(self.numbers.integers(0, len(eager) + 1, len(eager)), name="row")
        return self.pick([eager, eager, eager.set_axis(labels)])

    def table(self, name, eager, sources=("from_pandas", "from_delayed", "parquet", "decimal parquet")):
        """Give both libraries these rows under `name`, Shoal from a source that can hold them."""
        rows, path = len(eager), self.folder / f"{name}.parquet"
        has_objects = any(dtype == "object" for dtype in eager.reset_index().dtypes)
        source = self.pick(sources[:2] if has_objects else sources)
        if source == "from_pandas":
            lazy = dd.from_pandas(eager, npartitions=self.rng.randint(1, 8), sort=False)
        elif source == "from_delayed":
            cuts = sorted(self.rng.choices([0, rows, *self.numbers.integers(0, rows + 1, 5)], k=5))
            lazy = partitioned(eager, np.diff([0, *cuts, rows]))
        else:
            table, has_decimals = pa.Table.from_pandas(eager), source == "decimal parquet"
            for column, stored in STORED_AS.items() if has_decimals else ():
                table = table.set_column(table.column_names.index(column), column, table[column].cast(stored))
            pq.write_table(table, path, row_group_size=rows // self.pick([3, 12, 30]) + 1)
            lazy, eager = dd.read_parquet(path, split_row_groups=self.chance(0.6)), pd.read_parquet(path)
            if has_decimals:
                lazy, eager = _from_decimals(lazy, dd), _from_decimals(eager, pd)
        print(f"{name} = {rows} rows, {source}, {lazy.npartitions} partitions, index {eager.index.names}")
        self.lazy[name], self.eager[name] = lazy.persist() if self.persists else lazy, eager
        return eager

    def keyed_table(self, name="df"):
        """A table with one to three keys, whose names are returned."""
        rows = self.rows()
        domains = self.domains(rows)
        self.table(name, self.labelled(self.frame(rows, domains)))
        return list(domains)

    def in_pandas(self, text):
        return self._evaluate(text, self.eager)

    def in_shoal(self, text):
        result = self._evaluate(text, self.lazy)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return shoal.compute(result, optimize_graph=self.optimize)[0]

    @staticmethod
    def _evaluate(text, names):
        with warnings.catch_warnings(action="ignore"):
            return eval(text, {"np": np, "pd": pd, "indexed": indexed, **names})

    def let(self, name, text, pandas=None):
        """Name a step's result. `pandas` is its spelling there, if that differs."""
        print(f"{name} = {text}")
        eager, lazy = self.in_pandas(pandas or text), self._evaluate(text, self.lazy)
        self.lazy[name] = lazy.persist() if self.persists and self.chance(0.3) else lazy
        self.eager[name] = eager
        return eager

    def check(self, text, pandas=None, view=lambda result: result, tolerance=0.0):
        """Values, dtypes, labels and order are pandas'. Only floats get the tolerance."""
        print(f"check {text}")
        want, got = view(self.in_pandas(pandas or text)), view(self.in_shoal(text))
        if isinstance(want, (pd.DataFrame, pd.Series)):
            assert (type(got), got.index.names) == (type(want), want.index.names)
            assert_same(_flat(_rounded_like(got, want, tolerance) if tolerance else got), _flat(want))
        else:
            assert_same(got, want, tolerance)


def for_each_seed(test):
    """Run `test(case)` once for each seed, under the settings of that case."""

    def run(seed, tmp_path):
        case = Case(test.__name__, seed, tmp_path)
        with shoal.config.set(case.settings):
            test(case)

    return pytest.mark.parametrize("seed", SEEDS)(run)
