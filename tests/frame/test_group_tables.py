import pandas as pd
import pytest
from keyed import LAZY_LEFT, LEFT, check, written

import shoal.dataframe as dd
from checks import assert_same

TIMED = "df.dropna(subset='t').sort_values(['t', 'n'])"
GROUPINGS = [
    "df.groupby('k')",
    "df.groupby('s', sort=False)",
    "df.groupby(['f', 'b'], dropna=False)",
    "df.groupby('c')",
    "df.astype({'s': 'category'}).groupby('s')",
    "df.astype({'s': object}).groupby(['s', 'row'], sort=False)",
]
METHODS = [
    "head(2)",
    "x.tail(-1)",
    "n.transform('ngroup')",
    "ngroup(ascending=False)",
    "x.quantile([0.9, 0.25])",
    "x.agg(list)",
    "t.unique()",
    "agg({'n': ['sum', list], 'x': 'max'})",
    "x.rolling(2, min_periods=1).sum()",
]


def spelt(result):
    """Arrays and lists in cells as text, which shows their dtypes too."""
    if result.ndim == 1:
        return result.map(repr) if result.dtype == object else result
    return result.apply(spelt)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("method", METHODS)
def test_any_keys_give_pandas_answer(grouping, method):
    check(f"{grouping}.{method}", view=spelt, rtol=1e-9)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("method", ["cov()", "corr()"])
def test_matrices_by_group(grouping, method):
    check(f"{grouping}[['n', 'x']].{method}", rtol=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "df.groupby('k').tail(3)",
        "df.groupby('s')[['n', 'x']].head(-2)",
        "df.groupby('k', as_index=False).head(0)",
        "df.assign(group=df.groupby('s').ngroup())",
        "df.groupby('k').transform('ngroup')",
        "df.groupby('s')[['n', 'x']].quantile([0.5, 0.1, 0.5])",
        "df[['k', 's', 'n']].groupby('k').quantile([0.5], numeric_only=True)",
        "df.groupby('b', as_index=False).x.quantile([0.2, 0.8])",
        "df.groupby('c', observed=False).x.quantile([0.2, 0.8])",
        "df.groupby('k')[['s', 'n']].agg(list)",
        "df.groupby('k', as_index=False).agg(names=('s', list), kinds=('b', set), total=('n', 'sum'))",
        "df.groupby('k').s.agg(['unique', 'count'])",
        "df.groupby('b').c.unique()",
        "df[['k', 's', 'n', 'x']].groupby('k').corr(numeric_only=True, min_periods=3)",
        "df[['k', 'n', 'b']].groupby('k').cov(ddof=0)",
        "df.assign(z=0.1, w=df.x + 1e9).groupby('b')[['z', 'w', 'n']].corr()",
        "df.reset_index().pipe(lambda d: d.groupby('s').x.corr(d.n))",
        "df.reset_index().pipe(lambda d: d.x.groupby(d.k).cov(d.f + d.n))",
        "df.groupby('s')[['n', 'x']].rolling(3, center=True).mean()",
        "df[['k', 'n', 'x']].groupby('k', group_keys=False).rolling(2).n.max()",
        "df.groupby('k').n.rolling(2).agg(['sum', 'min'])",
        "df.groupby('k').n.rolling(2).apply(lambda w: w.iloc[0] - w.iloc[-1])",
        "df.groupby('b')[['n', 'x']].rolling(3).cov()",
        f"{TIMED}.set_index('t').groupby('b').n.rolling('2D').sum()",
        f"{TIMED}.groupby('b').rolling('2D', on='t').n.sum()",
        f"{TIMED}.groupby('b').rolling('2D', on='t')[['n']].sum()",
        f"{TIMED}.reset_index().groupby('b')[['t', 'x']].rolling('2D', on='t').sum()",
    ],
)
def test_options_give_pandas_answer(text):
    check(text, view=spelt, rtol=1e-6)


@pytest.mark.parametrize("method", [*METHODS, "x.corr(df.n)"])
def test_no_groups_give_no_rows(method):
    assert not len(written(f"df[df.n < 0].groupby('k').{method}").compute())


def test_lists_go_with_an_aggregation():
    total = dd.Aggregation("total", lambda part: part.sum(), lambda parts: parts.sum())
    got = LAZY_LEFT.groupby("s", sort=False).n.agg([total, "list"]).compute()
    assert_same(got, LEFT.groupby("s", sort=False).n.agg(total="sum", list=list))


@pytest.mark.parametrize(
    "name",
    ["sum", "prod", "mean", "median", "count", "first", "var", "nunique", "size", "value_counts", "unique"],
)
def test_the_ways_to_shuffle_change_nothing(name):
    method = getattr(LAZY_LEFT.groupby("k").n, name)
    got = method(split_every=2, split_out=2, shuffle_method="tasks").compute()
    assert_same(got, method().compute())
    with pytest.raises(ValueError, match="shuffle_method"):
        method(shuffle_method="post")


def test_first_can_leave_the_groups_unsorted():
    check("df.groupby('k').x.first(sort=False)", "df.groupby('k', sort=False).x.first()")


def test_rows_keep_their_divisions():
    lazy = dd.from_pandas(pd.DataFrame({"k": [1, 2, 1, 1, 2, 2]}), 3)
    for rows in (lazy.groupby("k").head(1), lazy.groupby("k").ngroup()):
        assert rows.divisions == lazy.divisions
        dd.utils.assert_divisions(rows)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("df.groupby('k').head(1.5)", TypeError, "integer"),
        ("df.groupby('k').x.quantile([])", ValueError, "at least one"),
        ("df.groupby('k').x.quantile([0.5, 2])", ValueError, "2"),
        ("df.groupby('k').corr()", ValueError, "numeric_only"),
        ("df.groupby('k')[['x', 'n']].corr(method='kendall')", NotImplementedError, "kendall"),
        ("df.groupby('k', as_index=False)[['x', 'n']].cov()", NotImplementedError, "as_index"),
        ("df.groupby('c', observed=False).ngroup()", NotImplementedError, "observed"),
        ("df.groupby('c', observed=False).n.agg(list)", NotImplementedError, "observed"),
        ("df.groupby('k').n.rolling(2).cov(df.x)", NotImplementedError, "other="),
        ("df.groupby('k').n.rolling('1D')", TypeError, "index of timestamps"),
    ],
)
def test_bad_arguments_are_named(text, error, message):
    with pytest.raises(error, match=message):
        written(text)
