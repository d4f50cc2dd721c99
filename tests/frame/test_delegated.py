import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_index_equal

import shoal.dataframe as dd
from checks import assert_same, check_query, evaluate, partitioned

NUMBERS = "df[['units', 'price', 'rebate']]"
ARITHMETIC = ("add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow")


@pytest.fixture(scope="module")
def uneven(sales):
    return partitioned(sales, [0, 1, 25, 0, 2, 32, 0])


@pytest.mark.parametrize(
    "name", [*ARITHMETIC, *(f"r{name}" for name in ARITHMETIC), "divide", "eq", "ne", "lt", "le", "gt", "ge"]
)
def test_named_operators(uneven, sales, name):
    for query in (
        f"df.rebate.{name}(df.n)",
        f"df.rebate.{name}(df.n[df.paid], fill_value=2)",
        f"df.rebate.{name}(3, fill_value=1)",
        f"df[['n', 'rebate']].{name}(df.price, axis=0)",
        f"df[['n', 'rebate']].{name}([2, 3])",
        f"df[['n', 'rebate']].{name}(df[['rebate', 'price']])",
    ):
        check_query(query, uneven, sales, rtol=1e-12)


@pytest.mark.parametrize(
    "query",
    [
        "df[['n', 'rebate']].add(df[['rebate', 'price']], fill_value=1)",
        "df.rebate.combine_first(df.price)",
        "df.rebate[df.paid].combine_first(df.price[df.n > 9])",
        "df[['rebate']].combine_first(df[['rebate', 'clerk']][df.paid])",
        "df.n[df.paid].combine(df.units, max, fill_value=0)",
        f"{NUMBERS}.combine({NUMBERS} * 2, np.minimum)",
        "df.price[df.paid].align(df.rebate[df.n > 9], join='inner')[1]",
        "df.price[df.paid].align(df.rebate, fill_value=0)[0]",
        "df[['n']].align(df[['price']], axis=1)[0]",
        "df.price.case_when([(df.paid, 0), (lambda s: s > 20, df.n)])",
        "df.units.combine(3, max)",
        "df.shop.map(list).explode()",
        "df.assign(letter=df.shop.map(list)).explode('letter')",
        "df.eval('units * price')",
        "df.eval('price - price.mean()')",
        "df.eval('total = units.abs() * price')",
        "df.melt('shop', ['n', 'price'], var_name='what')",
        "df[['n', 'shop']].melt()",
        "df.n.dot(df.price)",
        f"df.n.dot({NUMBERS})",
        f"{NUMBERS}.dot(pd.Series([1, 2, 3], ['price', 'units', 'rebate']))",
        f"{NUMBERS}.dot({NUMBERS}.mean())",
        "df.add_prefix('a_').add_suffix('_z')",
        "df.n.add_prefix('row ')",
        "df.add_suffix('!', axis=0)",
        "df.rename_axis('row').rename_axis(columns='field')",
        "df.iloc[:, 2]",
        "df.iloc[:, [-1, 0]]",
        "df.iloc[:, 1:3]",
        "df[['n']].squeeze()",
        "df.copy().pop('n')",
        "df.units.idxmax()",
        "df.rebate.idxmin()",
        "df.groupby('shop').n.sum().idxmax()",
        "df.groupby(['shop', 'paid']).n.sum().idxmax()",
        "df.idxmin(numeric_only=True)",
        f"{NUMBERS}.idxmax(axis=1)",
        "df.rebate.mode()",
        "df.clerk.mode(dropna=False)",
        "df[['units', 'shop', 'day', 'n']].mode()",
        "df.rebate.skew()",
        "df.rebate.kurt(skipna=False)",
        "df.skew(numeric_only=True)",
        f"{NUMBERS}.kurtosis()",
        f"{NUMBERS}.skew(axis=1)",
        "(df.n * 0 + 0.1).skew()",
        "(df.n * 0 + 0.1).kurt()",
        "df.price[df.n < 3].kurt()",
        "df.price[df.n < 0].skew()",
        "df.n.is_monotonic_increasing",
        "df.n.is_monotonic_decreasing",
        "(df.n % 26).is_monotonic_increasing",
        "df.price.nbytes",
        f"{NUMBERS}.memory_usage(index=False)",
        "df.empty",
        "df[df.n < 0].n.empty",
        "df[[]].empty",
        "df.index.nunique()",
        "df.index.is_monotonic_increasing",
        "df.index.to_frame(name='row')",
        "df.groupby(['shop', 'paid']).n.sum().index.to_frame(index=False)",
    ],
)
def test_the_answer_is_pandas(lazy_sales, sales, query):
    check_query(query, lazy_sales, sales, rtol=1e-9)


@pytest.mark.parametrize(
    "query",
    [
        "df.index.map(lambda label: label % 3)",
        "df.index.rename('row')",
        "df.index.map(lambda label: label // 7).unique()",
        "df.groupby('day').n.sum().index.shift(2, freq='h')",
        "df.groupby('day').n.sum().index.day",
    ],
)
def test_methods_that_give_an_index(uneven, sales, query):
    assert_index_equal(evaluate(query, uneven).compute(), evaluate(query, sales))


@pytest.mark.parametrize("column", ["units", "rebate", "clerk", "day"])
def test_unique_keeps_the_order_of_first_occurrence(lazy_sales, sales, column):
    assert_same(lazy_sales[column].unique().compute(), pd.Series(sales[column].unique(), name=column))


def test_approximate_statistics_are_exact(uneven, sales):
    assert uneven.price.median_approximate().compute() == sales.price.median()
    assert uneven[["clerk", "paid"]].nunique_approx().compute() == len(
        sales[["clerk", "paid"]].drop_duplicates()
    )


def test_biased_moments(uneven, sales):
    scores = (sales.price - sales.price.mean()) / sales.price.std(ddof=0)
    assert uneven.price.skew(bias=True).compute() == pytest.approx((scores**3).mean())
    assert uneven.price.kurtosis(fisher=False, bias=True).compute() == pytest.approx((scores**4).mean())


def test_memory_usage_per_partition(uneven):
    assert uneven.n.memory_usage_per_partition(index=False).compute().tolist() == [0, 8, 200, 0, 16, 256, 0]


def test_eval_reads_the_callers_variables(uneven, sales):
    rate = 1.2
    assert_same(uneven.eval("price * @rate").compute(), sales.price * rate)


def test_to_timestamp():
    eager = pd.Series(range(5), pd.period_range("2020-01", periods=5, freq="M"))
    got = dd.from_pandas(eager, npartitions=2).to_timestamp().compute()
    pd.testing.assert_series_equal(got, eager.to_timestamp(), check_freq=False)


def test_iteration(uneven, sales):
    lazy, eager = uneven[["n", "shop"]], sales[["n", "shop"]]
    assert list(lazy.itertuples()) == list(eager.itertuples())
    assert [(at, *row) for at, row in lazy.iterrows()] == list(eager.itertuples(name=None))
    assert [(label, list(column)) for label, column in lazy.items()] == list(eager.to_dict("list").items())
    assert list(lazy.shop.items()) == list(eager.shop.items())


def test_text_views(uneven, sales):
    assert uneven.to_string(3) == sales.head(3).to_string()
    assert uneven.to_html() == sales.head().to_html()
    uneven.info(text := io.StringIO(), verbose=True, memory_usage=True)
    lines = [line.split() for line in text.getvalue().splitlines()]
    assert ["3", "rebate", str(sales.rebate.count()), "float64"] in lines
    assert lines[-1][:2] == ["memory", "usage:"]


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        ("df.n.add(1, level=0)", NotImplementedError, "level"),
        ("df.n.add(1, axis=1)", ValueError, "no axis"),
        ("df.iloc[3]", NotImplementedError, "only columns"),
        ("df.eval('n if paid else 0')", NotImplementedError, "syntax"),
        ("df.rebate.idxmax(skipna=False)", ValueError, "NA"),
        ("df[df.n < 0].n.idxmax()", ValueError, "empty"),
        ("df.shop.skew()", TypeError, "skew"),
        ("df.melt('nowhere')", KeyError, "nowhere"),
    ],
)
def test_bad_calls(uneven, query, error, message):
    with pytest.raises(error, match=message):
        evaluate(query, uneven).compute()


@pytest.mark.parametrize("labels", [[3, 0, 2, 1], [7, 2, 5, 0]])
def test_pairs_whose_labels_lie_in_different_partitions(labels):
    one, other = pd.Series([1, np.nan, 3, np.nan], [3, 0, 2, 1]), pd.Series([5, 6, 7, np.nan], labels)
    lazy = partitioned(one, [1, 3]), partitioned(other, [3, 1])
    assert_same(lazy[0].combine_first(lazy[1]).compute(), one.combine_first(other))
    assert_same(lazy[0].align(lazy[1])[1].compute(), one.align(other)[1])
    assert_same(dd.concat(lazy, axis=1).compute(), pd.concat([one, other], axis=1))


def test_current_divisions(sales):
    lazy = partitioned(sales, [10, 0, 50])
    assert lazy.compute_current_divisions() == lazy.compute_current_divisions("n") == (0, 10, 10, 59)
    known = lazy.compute_current_divisions(set_divisions=True).enforce_runtime_divisions()
    assert_same(known.loc[5:12].compute(), sales.loc[5:12])
    with pytest.raises(ValueError, match="not sorted"):
        lazy.compute_current_divisions("price")


def test_wrong_divisions_are_found_at_run_time(sales):
    lazy = dd.from_delayed(partitioned(sales, [10, 50]).to_delayed(), divisions=(0, 5, 59))
    with pytest.raises(RuntimeError, match="partition 0 has labels from 0 to 9"):
        lazy.enforce_runtime_divisions().compute()
