import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import check_query

RTOL = 1e-11
AGGREGATES = ["sum", "mean", "min", "max", "count", "std", "var", "size", "nunique", "median"]


@pytest.mark.parametrize("aggregate", AGGREGATES)
@pytest.mark.parametrize("selection", [".units", "['rebate']", ".paid", "[['price', 'units']]"])
def test_aggregate(lazy_sales, sales, selection, aggregate):
    check_query(f"df.groupby('shop'){selection}.{aggregate}()", lazy_sales, sales, RTOL)


@pytest.mark.parametrize("aggregate", AGGREGATES)
def test_groups_of_one_row_and_groups_with_no_values(lazy_sales, sales, aggregate):
    check_query(f"df.groupby('n').rebate.{aggregate}()", lazy_sales, sales, RTOL)


@pytest.mark.parametrize("aggregate", AGGREGATES)
def test_no_rows(lazy_sales, sales, aggregate):
    check_query(f"df[df.n < 0].groupby('shop').price.{aggregate}()", lazy_sales, sales)


@pytest.mark.parametrize("options", ["", "dropna=False", "sort=False", "sort=False, dropna=False"])
@pytest.mark.parametrize(
    "keys",
    [
        *("'units'", "'rebate'", "'paid'", "'clerk'", "'day'", "['shop']", "['shop', 'paid']"),
        *("['clerk', 'rebate', 'day']", "df.shop", "df.n % 4", "df.units > df.n", "['shop', df.n // 25]"),
    ],
)
def test_keys(lazy_sales, sales, keys, options):
    check_query(f"df.groupby({keys}, {options}).price.sum()", lazy_sales, sales, RTOL)


@pytest.mark.parametrize(
    "query",
    [
        "df.groupby('shop').size()",
        "df.groupby('shop').count()",
        "df.groupby('shop').mean(numeric_only=True)",
        "df[['shop', 'units', 'price']].groupby('shop').sum()",
        "df.groupby('shop')[['clerk', 'day']].min()",
        "df.groupby('shop').clerk.max()",
        "df.groupby('shop').clerk.nunique()",
        "df.groupby('shop').clerk.nunique(dropna=False)",
        "df.groupby('units').units.sum()",
        "df.groupby('shop').price.std(ddof=0)",
        "df.groupby('shop').rebate.var(ddof=2)",
        "df.groupby('shop').rebate.describe()",
        "df.groupby('paid')[['units', 'price']].describe()",
        "df.price.groupby(df.shop).mean()",
        "(df.units * df.price).groupby([df.shop, df.paid]).max()",
        "df.groupby('shop').price.agg('mean')",
        "df.groupby('shop').price.agg(['max', 'size', 'median', 'nunique'])",
        "df.groupby('shop').price.agg(low='min', high='max')",
        "df.groupby('shop')[['units', 'rebate']].agg('sum')",
        "df.groupby('shop')[['units', 'rebate']].agg(['count', 'std'])",
        "df.groupby('shop').agg({'price': 'mean', 'n': 'max'})",
        "df.groupby(['shop', 'paid']).aggregate({'price': ['min', 'var'], 'clerk': 'count'})",
        "df.groupby('shop').agg(top=('price', 'max'), staff=pd.NamedAgg('clerk', 'nunique'))",
        "df[df.paid].assign(total=lambda d: d.units * d.price).groupby('clerk').total.sum()",
        "df.groupby('shop').price.sum().max()",
        "(sums := df.groupby('shop').units.sum())[sums > sums.min()]",
        "df.groupby('shop').agg({'price': 'mean', 'n': 'max'}).n + 1",
    ],
)
def test_query(lazy_sales, sales, query):
    check_query(query, lazy_sales, sales, RTOL)


@pytest.mark.parametrize(
    "keys",
    [
        pd.Series([0.0, -0.0, np.nan, -np.nan, np.inf, 1.5]),
        pd.Series([-(2**63), 2**63 - 1, 0, -1, 0, -(2**63)]),
        pd.Series([2**64 - 1, 1, 2**63, 1, 0, 0], dtype="uint64"),
        pd.Series(["", None, "a", "a\0", "é", ""]),
        pd.Series([2, None, 1, 2, None, 1], dtype="Int64"),
        pd.Series(pd.Categorical(["lo", "hi", None, "hi", "lo", "lo"], ["lo", "unused", "hi"])),
        pd.Series(["b", "a", None, "b", "a", "c"], dtype=object),
        pd.Series(pd.to_datetime(["2021-01-02", None, "2021-01-01"] * 2).tz_localize("Asia/Tokyo")),
    ],
    ids=lambda keys: str(keys.dtype),
)
@pytest.mark.parametrize("dropna", [True, False])
def test_key_types(any_scheduler, keys, dropna):
    eager = pd.DataFrame({"key": keys, "bit": 2 ** np.arange(6)})
    check_query(f"df.groupby('key', dropna={dropna}).bit.sum()", dd.from_pandas(eager, npartitions=3), eager)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "float32", "Int64"])
def test_value_types(dtype):
    eager = pd.DataFrame({"key": list("abab"), "value": pd.Series([1, 2, 3, 6], dtype=dtype)})
    query = "df.groupby('key').value.agg(['sum', 'mean', 'min', 'count', 'var'])"
    check_query(query, dd.from_pandas(eager, npartitions=2), eager)


def test_variance_far_from_zero_does_not_cancel():
    eager = pd.DataFrame({"key": [0, 1] * 50, "value": 1e9 + np.arange(100) % 7 / 8})
    check_query("df.groupby('key').value.var()", dd.from_pandas(eager, npartitions=7), eager, rtol=1e-5)


@pytest.mark.parametrize("keys", ["'number'", "'word'", "['word', 'small']", "'word', sort=False"])
def test_very_many_groups(keys):
    numbers = pd.Series(np.random.default_rng(2).integers(-30_000, 30_000, 100_000))
    eager = pd.DataFrame({"number": numbers, "word": numbers.astype(str), "small": numbers.index % 3})
    lazy = dd.from_pandas(eager, npartitions=5)
    check_query(f"df.groupby({keys}).small.agg(['sum', 'size'])", lazy, eager)


def test_an_unknown_aggregate_is_named(lazy_sales):
    with pytest.raises((AttributeError, ValueError), match="avrage"):
        lazy_sales.groupby("shop").price.agg("avrage").compute()
