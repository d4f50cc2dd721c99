"""Bins of time, the empty ones included."""

import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, check_query, partitioned

ROWS = 40
SIZES = [0, 1, 9, 0, 2, 28, 0]


@pytest.fixture(scope="module")
def trades():
    """Bursts of rows with long pauses, from just after a month starts until after the clocks change."""
    rng = np.random.default_rng(5)
    hours = np.cumsum([0, *rng.choice([0, 1, 2, 6, 290], ROWS - 1)])
    is_gap = rng.random(ROWS) < 0.25
    return pd.DataFrame(
        {
            "price": pd.Series(rng.normal(50, 9, ROWS)).mask(is_gap),
            "lots": rng.integers(1, 5, ROWS),
            "sold": rng.random(ROWS) < 0.5,
            "fee": pd.Series(rng.integers(1, 4, ROWS), dtype="Int64").mask(is_gap),
            "desk": pd.Series(rng.choice(["a", "b"], ROWS)).mask(is_gap),
        }
    ).set_axis(pd.Index(pd.Timestamp("2024-03-01 05:00") + pd.to_timedelta(hours, "h"), name="time"))


@pytest.fixture(scope="module")
def cuts(trades):
    return [dd.from_pandas(trades, npartitions=3), partitioned(trades, SIZES)]


@pytest.mark.parametrize(
    "query",
    [
        *(f"df.resample('2D').{name}()" for name in ("count", "size", "sum", "min", "max", "nunique")),
        *(f"df.resample('2D').{name}()" for name in ("first", "last")),
        *(f"df.resample('D').{name}(numeric_only=True)" for name in ("mean", "median", "std", "var", "prod")),
        "df.resample('D').price.sem(ddof=0)",
        "df.resample('D').price.quantile(0.25)",
        "df.lots.resample('D').sum(min_count=2)",
        "df.lots.resample('D').size()",
        "df[['lots', 'price']].astype({'lots': object}).resample('D').sum()",
        "df.lots.resample('YS').max()",
        "df.price.resample('W').ohlc()",
        "df.resample('W')[['price', 'lots']].ohlc()",
        "df.lots.resample('W').agg('mean')",
        "df.lots.resample('W').agg(['sum', 'min', 'size'])",
        "df.resample('W').agg({'price': ['mean', 'count'], 'desk': 'last'})",
        "df.resample('W').agg(total=('lots', 'sum'), top=('price', 'max'))",
        "df.reset_index().resample('W', on='time').max()",
        "df[df.lots > 99].lots.resample('7h').sum()",
        "df[df.lots > 99].lots.resample('ME').sum()",
    ],
)
def test_statistics_are_those_of_pandas(query, cuts, trades):
    for lazy in cuts:
        check_query(query, lazy, trades, rtol=1e-9)


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("rule", ["3h", "7h", "D", "3D", "W-TUE", "ME", "2MS", "B"])
def test_bins_are_those_of_pandas(rule, zone, trades):
    eager = trades.lots if zone is None else trades.lots.tz_localize("UTC").tz_convert(zone)
    lazy = partitioned(eager, SIZES)
    for closed, label in ((None, None), ("right", "left"), ("left", "right")):
        check_query(f"df.resample({rule!r}, closed={closed!r}, label={label!r}).sum()", lazy, eager)


@pytest.mark.parametrize("rule", ["6h", "5D", "MS"])
def test_times_may_be_unsorted_or_missing(rule, trades):
    eager = trades.lots.set_axis(trades.index.where(trades.lots > 1)).sample(frac=1, random_state=0)
    got = partitioned(eager, SIZES).resample(rule).sum().compute(scheduler="serializing")
    # pandas forgets the frequency when it drops a NaT.
    assert_same(got, eager.resample(rule).sum().asfreq(rule))


def test_first_and_last_go_by_time_and_then_by_row(trades):
    eager = trades.sample(frac=1, random_state=0)
    check_query("df.price.resample('W').ohlc()", partitioned(eager, SIZES), eager)
    eager = eager.reset_index()
    check_query("df.resample('W', on='time').last()", partitioned(eager, SIZES), eager)


def test_durations_are_binned_from_the_first(trades):
    eager = trades.lots.set_axis(trades.index - pd.Timestamp("2024-03-01"))
    check_query("df.resample('50h').max()", partitioned(eager, SIZES), eager)


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        ("df.reset_index().resample('D')", TypeError, "index of timestamps"),
        ("df.resample('D', on='lots')", TypeError, "'lots' holds int64"),
        ("df.resample('often')", ValueError, "often"),
        ("df.resample('0h')", ValueError, "positive length of time"),
        ("df.resample('D', closed='both')", ValueError, "closed"),
        ("df.resample('D', origin='epoch')", NotImplementedError, "origin="),
        ("df.resample('D').price.quantile([])", ValueError, "one fraction"),
        ("df.resample('D').price.agg('nope')", ValueError, "nope"),
    ],
)
def test_bad_input_names_its_cause(query, error, message, cuts):
    with pytest.raises(error, match=message):
        eval(query, {"df": cuts[0]})
