import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, check_query, evaluate


@pytest.mark.parametrize(
    "query",
    [
        "df",
        "df.price",
        "df['clerk']",
        "df[['shop']]",
        "df[['day', 'n', 'paid']]",
        "df[['shop', 'price', 'n']][['n', 'shop']].shop",
        "df[df.columns[1:3]]",
        "df.assign(total=df.units * df.price)",
        "df.assign(units=df.price, price=df.units)",
        "df.assign(one=1, half=0.5, yes=True, word='x', gap=np.nan, when=pd.Timestamp('2020-01-01'))",
        "df.assign(double=lambda d: d.n * 2, quadruple=lambda d: d.double * 2)",
        "df.assign(most=df.units.max())",
        "df.assign(one=1)[['one']]",
        "df.assign(n=df.n + 1).assign(n=lambda d: d.n * 2).n",
        "df[df.paid]",
        "df[~df.paid].price",
        "df[df.rebate > 0.25]",
        "df[~(df.rebate > 0.25)]",
        "df[df.clerk != 'ann']",
        "df[(df.shop == 'east') | (df.units < 0) & df.paid]",
        "df[df.day >= '2021-03-03']",
        "df[df.n >= 0]",
        "df[df.n < 0]",
        "df[df.n == 59]",
        "df[['shop']][df.units > 2]",
        "df.price[df.paid]",
        "df[df.units == df.units.max()]",
        "(kept := df[df.paid])[kept.units > kept.units.min()]",
        "(kept := df[df.units > 0])[kept.n > kept.n.mean()]",
        "(kept := df[df.paid]).assign(twice=kept.price * 2)",
        "(shifted := df.assign(n=df.n - 50))[shifted.n > 0]",
        "df[df.units != 0].assign(each=lambda d: d.n // d.units)",
        "df.head()",
        "df.head(30)",
        "df.head(1000)",
        "df.clerk.head(3)",
        "df[df.n > 50].n.head(4)",
        "df[df.n < 0].n.head()",
        "(df.n - df.n.max()).head(2)",
        "df.groupby('shop').n.sum().head(2)",
        "len(df)",
        "len(df.clerk)",
        "len(df[df.paid])",
        "len(df[df.n < 0])",
        "len(df.shop.value_counts())",
    ],
)
def test_query(lazy_sales, sales, query):
    check_query(query, lazy_sales, sales)


def test_head_of_no_rows(lazy_sales, sales):
    assert lazy_sales.head(0).shape == sales.head(0).shape


def test_head_can_stay_lazy(lazy_sales, sales):
    assert_same((lazy_sales.head(7, compute=False).n + 1).compute(), sales.head(7).n + 1)


def test_setitem_changes_this_frame_and_no_earlier_one(sales):
    lazy = dd.from_pandas(sales, npartitions=4)
    old_units, eager = lazy.units, sales.copy()
    for df in (lazy, eager):
        df["total"] = df.units * df.price
        df["units"] = df.units + 1
        df["source"] = "till"
    got, got_old_units = shoal.compute(lazy, old_units)
    assert_same(got, eager)
    assert_same(got_old_units, sales.units)


@pytest.mark.parametrize("query", ["df", "df[['shop', 'n']]", "df.assign(ratio=df.n / 2, big=df.n > 2)"])
def test_columns_and_dtypes_need_no_compute_call(lazy_sales, sales, query):
    lazy, eager = evaluate(query, lazy_sales), evaluate(query, sales)
    pd.testing.assert_index_equal(lazy.columns, eager.columns)
    assert_same(lazy.dtypes, eager.dtypes)


@pytest.mark.parametrize("query", ["df", "df.paid", "df.n.sum() > 0"])
def test_a_lazy_value_has_no_truth(lazy_sales, query):
    with pytest.raises((TypeError, ValueError)):
        bool(evaluate(query, lazy_sales))


def test_explain_prints_a_plan_without_the_unused_columns(write, capsys):
    lazy = dd.read_csv(write("wanted,tested,ignored\n1,2,3\n"))
    lazy[lazy.tested > 0].wanted.explain()
    plan = capsys.readouterr().out
    assert "wanted" in plan
    assert "tested" in plan
    assert "ignored" not in plan


def test_an_unused_column_is_never_converted(write):
    assert (
        dd.read_csv(write("a,b\n" + "1,2\n" * 99_999 + "1,oops\n"), dtype={"b": int}).a.sum().compute()
        == 10**5
    )


def test_head_does_not_read_the_whole_file(write):
    path = write("a,b\n" + "1,2\n" * 2_000_000 + "3,4,surplus\n")
    assert_same(dd.read_csv(path).head(), pd.read_csv(path, nrows=5))


@pytest.mark.parametrize(
    "query", ["df.assign(h=df.index.hour)", "df[df.index.hour > 5]", "df.v.groupby(df.index.day).sum()"]
)
def test_values_made_from_the_index_line_up_with_its_rows(query):
    eager = pd.DataFrame({"v": range(96)}, index=pd.date_range("2021", periods=96, freq="h"))
    check_query(query, dd.from_pandas(eager, npartitions=5), eager)
