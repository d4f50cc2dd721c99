"""Shifts, fills, cumulative methods, rolling windows and overlaps, across any partitions."""

import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, check_query, partitioned

ROWS = 24
GAP = np.nan


@pytest.fixture(scope="module")
def readings():
    rng = np.random.default_rng(3)
    minutes = np.cumsum(rng.choice([0, 1, 2, 9], ROWS))
    is_gap = np.isin(np.arange(ROWS), [0, 1, 5, 6, 7, 8, 9, 10, 11, 15, 23])
    return pd.DataFrame(
        {
            "x": pd.Series(rng.normal(1, 2, ROWS)).mask(is_gap),
            "y": rng.normal(size=ROWS),
            "n": rng.integers(1, 9, ROWS),
            "small": rng.integers(90, 120, ROWS).astype("int8"),
            "on": rng.random(ROWS) < 0.5,
            "count": pd.Series(rng.integers(1, 4, ROWS), dtype="Int64").mask(is_gap),
            "word": pd.Series(rng.choice(["a", "bb", "c"], ROWS)).mask(is_gap),
            "day": pd.Series(pd.to_datetime(rng.integers(0, 99, ROWS), unit="D")).mask(is_gap),
        }
    ).set_axis(pd.Index(pd.Timestamp("2024-05-01") + pd.to_timedelta(minutes, "min"), name="time"))


@pytest.fixture(scope="module")
def cuts(readings):
    return [
        dd.from_pandas(readings, npartitions=1),
        dd.from_pandas(readings, npartitions=3),
        partitioned(readings, [0, 1, 1, 4, 0, 2, 3, 12, 1, 0]),
    ]


QUERIES = [
    "df.shift()",
    "df.shift(-7)",
    "df.n.shift(0)",
    "df.n.shift(99)",
    "df.n.shift(3, fill_value=-1)",
    "df[['x', 'y']].shift(axis=1)",
    "df.x.shift(2, freq='h')",
    "df.x.shift(-1, freq='ME')",
    "df.drop(columns='word').diff()",
    "df.n.diff(-5)",
    "df[['x', 'y']].diff(axis=1)",
    "df.ffill()",
    "df.bfill()",
    "df.x.ffill(limit=4)",
    "df.word.bfill(limit=3)",
    "df[['y', 'x']].ffill(axis=1)",
    "df.word.astype('category').ffill()",
    "df.astype({'word': 'category'}).shift(2)",
    "df.drop(columns='day').cumsum()",
    "df.cumprod(numeric_only=True)",
    "df.cummin()",
    "df.cummax()",
    "df[df.n > 1][['x', 'y', 'count']].cumsum(skipna=False)",
    "df[['x', 'count', 'day']].bfill(limit=2).cummax(skipna=False)",
    "df[['x', 'y', 'n']].cumsum(axis=1)",
    "df[df.n > 99].x.cumsum()",
    "np.cumsum(df.n)",
    "df.assign(total=df.n.cumsum(), change=df.y - df.y.shift(), mean=df.y.rolling(3).mean())",
    *(
        f"df.x.rolling(7, min_periods=2).{name}()"
        for name in ("count", "sum", "mean", "median", "min", "max")
    ),
    *(f"df.y.rolling(6, center=True).{name}()" for name in ("std", "var", "skew", "kurt")),
    "df.y.rolling(99, min_periods=1).quantile(0.3, interpolation='lower')",
    "df.y.rolling(3, closed='left').var(ddof=0)",
    "df.rolling('12min').sum(numeric_only=True)",
    "df.rolling('9min', closed='both').y.count()",
    "df.rolling('9min', closed='neither').y.sum()",
    "df.rolling(pd.Timedelta('18min'), center=True, min_periods=2)[['x', 'n']].max()",
    "df.y.rolling(4).apply(lambda values, k: values[0] * k + values[-1], raw=True, args=(2,))",
    "df.y.rolling('10min').apply(lambda values: values.index[0].minute)",
    "df[['x', 'y']].rolling(3).agg(['sum', 'max'])",
    "df.rolling(3).agg({'x': 'mean', 'n': np.ptp})",
]


@pytest.mark.parametrize("query", QUERIES)
def test_answers_are_those_of_pandas(query, cuts, readings):
    for lazy in cuts:
        check_query(query, lazy, readings, rtol=1e-9)


@pytest.mark.parametrize(
    "query",
    [
        "df.x.shift(-2).ffill().cumsum().cumprod()",
        "df.y.rolling('9min', center=True).mean()",
        "df.y.rolling(3).apply(lambda values: values.sum())",
    ],
)
def test_tasks_can_be_serialized(query, cuts, readings):
    check_query(query, cuts[-1], readings, rtol=1e-9, scheduler="serializing")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cumsum", [1, np.inf, GAP, -np.inf, 2, 3]),
        ("cumsum", [1, 2, np.inf, -np.inf, GAP, 3]),
        ("cumprod", [0, 1, 1e200, 1e200, 2, 3]),
        ("cumprod", [GAP, GAP, np.inf, 0, GAP, 3]),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_infinities_are_carried_as_in_pandas(name, values):
    eager = pd.Series(values)
    check_query(f"df.{name}()", partitioned(eager, [2, 2, 1, 1]), eager)


def test_row_numbers_of_a_file_line_up(lazy_sales, sales):
    check_query("df.assign(total=df.units.cumsum(), last=df.rebate.ffill().shift())", lazy_sales, sales)


@pytest.mark.parametrize(
    "query", ["df.n.shift()", "df.on.shift()", "df.n.diff()", "df.on.cumsum()", "df.n.rolling(2).max()"]
)
def test_divisions_and_dtypes_are_known_beforehand(query, cuts, readings):
    lazy = eval(query, {"df": cuts[1]})
    assert lazy.known_divisions
    assert lazy.divisions == cuts[1].divisions
    assert lazy.dtype == eval(query, {"df": readings}).dtype


@pytest.mark.parametrize("query", ["df.ffill()", "df.shift()", "df.cumsum()", "df.rolling(2).sum()"])
def test_the_frequency_of_the_index_is_kept(query):
    eager = pd.Series([1, GAP, 2, GAP], pd.date_range("2024-01-01", periods=4, freq="h"))
    check_query(query, dd.from_pandas(eager, npartitions=2), eager)


def test_divisions_move_with_fixed_steps_only(cuts):
    lazy = cuts[1]
    assert lazy.shift(2, freq="D").divisions == tuple(at + pd.Timedelta(days=2) for at in lazy.divisions)
    assert not lazy.shift(1, freq="ME").known_divisions


@pytest.mark.parametrize("meta", [None, ("y", "f8")])
def test_overlap_calls_the_function_once_with_exactly_the_rows_asked_for(meta):
    eager, seen = pd.Series(np.arange(8.0), name="y"), []

    def spread(rows, scale):
        seen.append(rows.index.tolist())
        return (rows.shift(-1) - rows.shift(3)) * scale

    got = partitioned(eager, [2, 1, 0, 2, 3]).map_overlap(spread, 3, 1, scale=2, meta=meta)
    assert got.name == "y"
    got = got.compute()
    assert sorted(filter(None, seen)) == [[0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4, 5], [2, 3, 4, 5, 6, 7]]
    assert_same(got, spread(eager, 2))


def test_overlap_by_time_covers_the_other_frames_too(cuts, readings):
    def mixed(one, other, *, third, scale):
        return ((one + other + third) * scale).rolling("20min", center=True).sum()

    want = mixed(readings.y, readings.n, third=readings.small, scale=readings.n.max())
    for lazy in cuts:
        got = lazy.y.map_overlap(
            mixed, pd.Timedelta("10min"), "10min", lazy.n, third=lazy.small, scale=lazy.n.max()
        )
        assert_same(got.compute(scheduler="serializing"), want, rtol=1e-9)


def test_overlap_tells_the_partition_number(cuts):
    def numbered(rows, partition_info):
        return rows * 0 + partition_info["number"]

    assert cuts[1].n.map_overlap(numbered, 1, 0).compute().unique().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        ("df.shift(1.5)", TypeError, "periods must be an integer"),
        ("df.shift(freq='infer')", NotImplementedError, "pass freq"),
        ("df.shift(freq='h', fill_value=0)", ValueError, "no fill_value"),
        ("df.x.diff(axis=1)", ValueError, "a Series has no axis 1"),
        ("df.ffill(limit=0)", ValueError, "limit must be"),
        ("df.day.cumsum()", TypeError, "cumsum"),
        ("df.x.cumsum(dtype='f4')", NotImplementedError, "dtype="),
        ("df.rolling(-1)", ValueError, "window cannot be negative"),
        ("df.rolling(2.5)", ValueError, "number of rows or a length of time"),
        ("df.rolling('1ME')", ValueError, "fixed length of time"),
        ("df.rolling(2, min_periods=3)", ValueError, "min_periods"),
        ("df.rolling(2, step=2)", NotImplementedError, "step=2"),
        ("df.rolling(2).nope", AttributeError, "nope"),
        ("df.reset_index().rolling('1h')", TypeError, "index of timestamps"),
        ("df.partitions[[1, 0]].y.rolling('1min').sum().compute()", ValueError, "ascending order"),
        ("df.map_overlap(3, 1, 1)", TypeError, "expected a function"),
        ("df.map_overlap(lambda rows: rows.dropna(), 1, 0).compute()", ValueError, "one row for each row"),
        ("df.map_overlap(len, 1, 0).compute()", TypeError, "must return a DataFrame or a Series"),
    ],
)
def test_bad_input_names_its_cause(query, error, message, cuts):
    with pytest.raises(error, match=message):
        eval(query, {"df": cuts[1]})
