import numpy as np
import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, check_query, evaluate, partitioned

RTOL = 1e-11
REDUCTIONS = ["sum", "mean", "min", "max", "count", "std", "var", "median", "nunique"]
NUMBERS = "[['units', 'price', 'rebate']]"

EDGE_CASES = {
    "no floats": pd.Series([], dtype=float),
    "no integers": pd.Series([], dtype=int),
    "one value": pd.Series([2.5]),
    "all missing": pd.Series([np.nan] * 5),
    "missing at first": pd.Series([np.nan, np.nan, np.nan, 1.0, 4.0]),
    "infinite": pd.Series([1.0, np.inf, 2.0, 3.0, 4.0]),
    "both infinities": pd.Series([-np.inf, 1.0, 2.0, 3.0, np.inf]),
    "signed zeros": pd.Series([0.0, -0.0, 0.0]),
    "overflows int8": pd.Series([100, 120, 127, -3], dtype="int8"),
    "unsigned": pd.Series([200, 255, 0, 1], dtype="uint8"),
    "beyond float precision": pd.Series([2**60 + 1, 3, -(2**59)]),
    "nullable": pd.Series([4, None, 1, 9, None], dtype="Int64"),
}


@pytest.mark.parametrize("method", [*REDUCTIONS, "describe", "value_counts"])
@pytest.mark.parametrize("column", ["units", "price", "rebate", "paid"])
def test_numeric_series(lazy_sales, sales, column, method):
    check_query(f"df.{column}.{method}()", lazy_sales, sales, RTOL)


@pytest.mark.parametrize("method", ["min", "max", "count", "nunique", "value_counts"])
@pytest.mark.parametrize("column", ["shop", "clerk", "day"])
def test_text_and_date_series(lazy_sales, sales, column, method):
    check_query(f"df.{column}.{method}()", lazy_sales, sales)


@pytest.mark.parametrize("method", REDUCTIONS)
def test_frame(lazy_sales, sales, method):
    check_query(f"df{NUMBERS}.{method}()", lazy_sales, sales, RTOL)
    check_query(f"df[['n', 'units']].{method}()", lazy_sales, sales, RTOL)
    check_query(f"df[df.n < 0]{NUMBERS}.{method}()", lazy_sales, sales, RTOL)


@pytest.mark.parametrize("method", ["sum", "mean", "min", "max", "std", "var", "median"])
@pytest.mark.parametrize(
    "template", ["df.rebate.{}(skipna=False)", f"df{NUMBERS}.{{}}(skipna=False)", "df.{}(numeric_only=True)"]
)
def test_skipna_and_numeric_only(lazy_sales, sales, template, method):
    check_query(template.format(method), lazy_sales, sales, RTOL)


@pytest.mark.parametrize(
    "query",
    [
        "df.price.std(ddof=0)",
        "df.rebate.var(ddof=2)",
        "df.price.var(ddof=60)",
        f"df{NUMBERS}.std(ddof=0)",
        "df.count()",
        "df.nunique()",
        "df[['n', 'shop']].max()",
        "df.shop.sum()",
        "df.price.quantile()",
        "df.units.quantile(0.37)",
        "df.rebate.quantile([0.9, 0, 1, 0.25])",
        f"df{NUMBERS}.quantile(0.1)",
        f"df{NUMBERS}.quantile([0.1, 0.5])",
        f"df{NUMBERS}.describe()",
        "df[['shop', 'price', 'paid', 'n']].describe()",
        f"df{NUMBERS}.describe(percentiles=[0.05, 0.999])",
        f"df[df.n < 0]{NUMBERS}.describe()",
        "df.clerk.describe()",
        "df[['shop', 'clerk']].describe()",
        "df.clerk.nunique(dropna=False)",
        "df.rebate.nunique(dropna=False)",
        "df.clerk.value_counts(dropna=False)",
        "df.rebate.value_counts(dropna=False)",
        "df.units.value_counts(sort=False)",
        "df.units.value_counts(ascending=True)",
        "df.clerk.value_counts(normalize=True)",
        "df[df.n < 0].shop.value_counts()",
        "(df.units % 3).value_counts()",
        "df.shop.value_counts().max()",
    ],
)
def test_query(lazy_sales, sales, query):
    check_query(query, lazy_sales, sales, RTOL)


@pytest.mark.parametrize("method", [*REDUCTIONS, "value_counts"])
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(case, method):
    eager = EDGE_CASES[case]
    check_query(f"df.{method}()", dd.from_pandas(eager, npartitions=3), eager, RTOL)


@pytest.mark.parametrize("query", ["df.min()", "df.max()", "df.nunique()", "df.value_counts()"])
def test_categories_keep_their_own_order(query):
    eager = pd.Series(pd.Categorical(["mid", "low", None, "mid"], ["low", "mid", "high"], ordered=True))
    check_query(query, dd.from_pandas(eager, npartitions=2), eager)


@pytest.mark.parametrize("query", ["df.shop.mean()", "df.shop.std()", "df.mean()", "df.day.sum()"])
def test_a_reduction_that_makes_no_sense_is_refused(lazy_sales, query):
    with pytest.raises(TypeError):
        evaluate(query, lazy_sales).compute()


def test_a_quantile_outside_the_unit_interval_is_refused(lazy_sales):
    with pytest.raises(ValueError):
        lazy_sales.price.quantile(50).compute()


def test_variance_far_from_zero_does_not_cancel():
    eager = pd.Series(1e9 + np.random.default_rng(0).random(5000))
    check_query("df.var()", partitioned(eager, [1, 4000, 999]), eager, rtol=1e-6)


def test_a_long_float32_sum_does_not_drift():
    eager = pd.Series(np.full(300_000, 0.1, "float32"))
    check_query("df.sum()", dd.from_pandas(eager, npartitions=2), eager, rtol=1e-5)


@pytest.mark.parametrize("shape", ["heavy tail", "few values", "sorted", "constant"])
def test_quantiles_of_many_rows_are_exact(shape):
    rng, rows = np.random.default_rng(1), 200_001
    values = {
        "heavy tail": rng.standard_cauchy(rows),
        "few values": rng.integers(-2, 3, rows),
        "sorted": np.arange(rows) ** 2,
        "constant": np.full(rows, 0.1),
    }
    eager = pd.Series(values[shape])
    lazy = dd.from_pandas(eager, npartitions=7)
    check_query("df.quantile([0, 1e-6, 0.25, 0.5, 0.777777, 1])", lazy, eager, rtol=1e-14)


def test_many_results_in_one_compute(any_scheduler, lazy_sales, sales):
    queries = ["df.price.sum()", "df[df.paid].price.sum()", "df[~df.paid]", "df.groupby('shop').n.max()"]
    queries += ["df.price.describe()", "df.clerk.value_counts()", "df.n + 1", "df.n + 1.0", "df.n + 1"]
    (got,) = shoal.compute({"results": [evaluate(query, lazy_sales) for query in queries]})
    for result, query in zip(got["results"], queries, strict=True):
        assert_same(result, evaluate(query, sales), RTOL)


@pytest.mark.parametrize(
    "query", ["df.groupby('k').o.sum()", "df[df.k == 1].o.sum()", "df[df.k == 1].groupby('k').o.prod()"]
)
def test_objects_that_are_all_missing_give_the_identity(query):
    eager = pd.DataFrame({"k": [1, 2, 1, 2, 2], "o": pd.Series([None, None, None, "a", "b"], dtype=object)})
    check_query(query, dd.from_pandas(eager, npartitions=3), eager)
