import decimal

import numpy as np
import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, check_query

NUMBERS = [3, 1, 4, 1, 5, 9]
WORDS = ["b", None, "", "é", "b", "a"]
DAYS = pd.to_datetime(["2021-03-28 12:00", None, "1960-01-01 00:00"] * 2)

COLUMNS = {
    **{dtype: pd.Series(NUMBERS, dtype=dtype) for dtype in ("int8", "int32", "int64", "uint8", "uint64")},
    **{dtype: pd.Series([0.1, np.nan, np.inf, -0.0, 2, 3], dtype=dtype) for dtype in ("float32", "float64")},
    **{dtype: pd.Series([1, None, 0, 1, 0, 1], dtype=dtype) for dtype in ("Int64", "UInt8", "Float64")},
    **{dtype: pd.Series(WORDS, dtype=dtype) for dtype in ("str", "string", "string[python]", "object")},
    **{f"datetime64[{unit}]": pd.Series(DAYS.as_unit(unit)) for unit in ("s", "us", "ns")},
    "bool": pd.Series(NUMBERS) > 2,
    "boolean": pd.Series([True, None, False] * 2, dtype="boolean"),
    "complex": pd.Series(NUMBERS) * 1j,
    "arrow": pd.Series([1, None, 3] * 2, dtype="int64[pyarrow]"),
    "mixed objects": pd.Series([1, "a", None, (2, 3), decimal.Decimal("0.1"), {"k": [4]}]),
    "category": pd.Series(WORDS, dtype="category"),
    "ordered category": pd.Series(pd.Categorical(NUMBERS, [9, 7, 5, 4, 3, 1], ordered=True)),
    "time zone": pd.Series(DAYS.tz_localize("Europe/Oslo")),
    "timedelta": pd.Series(DAYS - DAYS[0]),
    "period": pd.Series(DAYS.to_period("M")),
    "interval": pd.Series(pd.interval_range(0, 6)),
}

INDEXES = {
    "stepped range": pd.RangeIndex(50, 20, -5, name="countdown"),
    "unsorted with repeats": pd.Index(NUMBERS),
    "float": pd.Index([0.5, np.nan, 2, 3, 4, 5]),
    "text": pd.Index(list("fedcba"), name="letter"),
    "named like a column": pd.Index(list("abcdef"), name="n"),
    "objects": pd.Index([1, "a", 2.5, "b", 4, 5]),
    "category": pd.CategoricalIndex(list("abcabc")),
    "time zone": DAYS.tz_localize("UTC"),
    "two levels": pd.MultiIndex.from_product([["x", "y"], [1, 2, 3]], names=["outer", None]),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_dtype_survives(any_scheduler, kind):
    eager = pd.DataFrame({"n": range(6), "value": COLUMNS[kind]})
    lazy = dd.from_pandas(eager, npartitions=3)
    assert_same(lazy.dtypes, eager.dtypes)
    for query in ("df", "df[df.n % 3 != 0].value", "df[df.n < 0]", "df.head(3)", "df.value.count()"):
        check_query(query, lazy, eager)


@pytest.mark.parametrize("kind", INDEXES)
def test_an_index_survives(any_scheduler, kind):
    eager = pd.DataFrame({"n": range(6)}, index=INDEXES[kind])
    lazy = dd.from_pandas(eager, npartitions=3, sort=False)
    for query in ("df", "df[df.n % 3 != 0]", "df.assign(square=df.n * df.n)", "df.n.head(3)"):
        check_query(query, lazy, eager)


def test_a_date_range_keeps_its_frequency():
    eager = pd.Series(NUMBERS, index=pd.date_range("2021-01-01", periods=6))
    assert_same(dd.from_pandas(eager, npartitions=3).compute(), eager)


def test_the_index_is_sorted_by_default():
    eager = pd.DataFrame({"n": range(6)}, index=[5, 2, 4, 0, 1, 3])
    assert_same(dd.from_pandas(eager, npartitions=2).compute(), eager.sort_index())


@pytest.mark.parametrize(
    "labels",
    [
        pd.RangeIndex(2),
        pd.Index([1, "1"]),
        pd.Index([0.5, 1.5]),
        pd.Index(["a", "b"], name="field"),
        pd.Index(["sum", "with space"]),
        pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")]),
    ],
    ids=lambda labels: str(list(labels)),
)
def test_column_labels_survive(labels):
    eager = pd.DataFrame(np.arange(12).reshape(6, 2), columns=labels)
    lazy = dd.from_pandas(eager, npartitions=2)
    pd.testing.assert_index_equal(lazy.columns, labels)
    for query in ("df", "df[df.columns[1]]", "df + 1", "df.sum()"):
        check_query(query, lazy, eager)


@pytest.mark.parametrize("name", [None, "n", 0, ("a", 1)], ids=repr)
def test_a_series_keeps_its_name(name):
    eager = pd.Series(NUMBERS, name=name)
    lazy = dd.from_pandas(eager, npartitions=2)
    assert (lazy.name, lazy.dtype) == (name, eager.dtype)
    check_query("df * 2", lazy, eager)


@pytest.mark.parametrize(
    "eager",
    [pd.DataFrame(), pd.DataFrame(index=range(4)), pd.DataFrame(COLUMNS)[:0], pd.Series([], dtype=float)],
    ids=["nothing", "no columns", "no rows", "series"],
)
def test_empty_input(eager):
    for query in ("df", "len(df)", "df.head()"):
        check_query(query, dd.from_pandas(eager, npartitions=2), eager)


@pytest.mark.parametrize(
    ("options", "sizes"),
    [({"npartitions": 1}, [6]), ({"npartitions": 3}, [2, 2, 2]), ({"chunksize": 4}, [4, 2])],
    ids=str,
)
def test_partition_sizes(options, sizes):
    lazy = dd.from_pandas(pd.Series(NUMBERS), **options)
    assert lazy.npartitions == len(sizes)
    assert [len(part) for part in shoal.compute(*lazy.to_delayed())] == sizes


def test_more_partitions_than_rows():
    check_query("df", dd.from_pandas(pd.Series(NUMBERS), npartitions=50), pd.Series(NUMBERS))


def test_only_pandas_objects_are_accepted():
    with pytest.raises(TypeError):
        dd.from_pandas(NUMBERS, npartitions=1)


def test_the_input_is_a_snapshot():
    buffer = np.arange(6.0)
    eager = pd.DataFrame({"shared": buffer, "text": list("abcdef")}, copy=False)
    want = eager.copy(deep=True)
    lazy = dd.from_pandas(eager, npartitions=2)
    buffer[0] = -1
    eager.loc[1] = [-1, "changed"]
    eager["added"] = 0
    assert_same(lazy.compute(), want)


@pytest.mark.parametrize("npartitions", [1, 3])
@pytest.mark.parametrize("persist", [False, True])
def test_results_are_writable_and_the_callers_own(npartitions, persist):
    eager = pd.DataFrame({kind: COLUMNS[kind] for kind in ("int64", "float64", "bool", "str", "Int64")})
    lazy = dd.from_pandas(eager, npartitions=npartitions)
    lazy = lazy.persist() if persist else lazy
    changed, sibling = shoal.compute(lazy, lazy["int64"])
    for position in range(changed.shape[1]):
        changed.iloc[0, position] = changed.iloc[3, position]
    assert_same(changed.iloc[0].rename(3), eager.iloc[3])
    assert_same(sibling, eager["int64"])
    assert_same(lazy.compute(), eager)


def test_object_columns_keep_their_very_objects():
    things = [object() for _ in range(6)]
    lazy = dd.from_pandas(pd.DataFrame({"n": range(6), "thing": things}), npartitions=3)
    assert lazy[lazy.n > 1].thing.compute().tolist() == things[2:]
