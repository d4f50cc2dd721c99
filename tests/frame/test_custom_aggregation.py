import pytest

import shoal
from checks import assert_same, evaluate, partitioned
from shoal.dataframe import Aggregation

MEAN = Aggregation(
    "mean",
    chunk=lambda values: (values.count(), values.sum()),
    agg=lambda counts, sums: (counts.sum(), sums.sum()),
    finalize=lambda count, total: total / count,
)


@pytest.mark.parametrize(
    "query",
    [
        "df.groupby('shop').price.agg(how)",
        "df.groupby(['clerk', 'paid'], dropna=False)[['price', 'rebate']].agg(how)",
        "df.groupby('clerk', sort=False).price.agg(['min', how, 'median'])",
        "df.groupby(['shop', 'day']).agg({'price': [how, 'max'], 'units': how})",
        "df.groupby('clerk', dropna=False).agg({'n': 'sum', 'rebate': how})",
        "df.groupby(df.n % 3).agg(cost=('price', how), rows=('n', 'size'))",
        "df.groupby('shop').price.agg(how) * 2",
        "df[df.n < 0].groupby('shop').price.agg(how)",
    ],
)
def test_an_aggregation_gives_what_the_named_statistic_does(lazy_sales, sales, query):
    got = eval(query, {"df": lazy_sales, "how": MEAN}).compute()
    assert_same(got, eval(query, {"df": sales, "how": "mean"}), rtol=1e-12)


@pytest.mark.parametrize(("split_every", "merges"), [(2, 6), (4, 3), (False, 1)])
def test_chunk_sees_each_partition_and_agg_follows_split_every(sales, split_every, merges):
    chunks, aggs = [], []
    total = Aggregation(
        "total",
        lambda values: chunks.append(len(values.obj)) or values.sum(),
        lambda sums: aggs.append(None) or sums.sum(),
    )
    got = partitioned(sales, [10] * 6).groupby("shop").n.agg(total, split_every=split_every)
    assert_same(got.compute(), sales.groupby("shop").n.sum())
    assert (chunks, len(aggs)) == ([10] * 6, merges)


def test_an_aggregation_can_be_pickled(any_scheduler, sales):
    distinct = Aggregation(
        "distinct",
        lambda values: values.apply(set),
        lambda sets: sets.apply(lambda group: set().union(*group)),
        lambda sets: sets.map(len),
    )
    got = partitioned(sales, [0, 20, 40]).groupby("shop").units.agg(distinct)
    assert_same(got.compute(), sales.groupby("shop").units.nunique())


@pytest.mark.parametrize(
    ("aggregation", "message"),
    [
        (Aggregation("odd", lambda values: 1, sum), "chunk step of the aggregation 'odd'"),
        (Aggregation("odd", MEAN.chunk, MEAN.agg), "'odd' ends with 2 Series"),
    ],
)
def test_a_faulty_aggregation_is_named(sales, aggregation, message):
    with pytest.raises((TypeError, ValueError), match=message):
        partitioned(sales, [60]).groupby("shop").n.agg(aggregation).compute()


@pytest.mark.parametrize(
    ("groups", "statistic"),
    [
        ("df.groupby('shop')", "df.max()"),
        ("df.groupby('shop')", "df.agg({'price': 'min', 'shop': 'count'})"),
        ("df.groupby([df.n % 2, 'clerk'], dropna=False)", "df.units.sum()"),
        ("df.groupby('shop', sort=False)[['n', 'units']]", "df.sum()"),
        ("df.n.groupby(df.paid)", "df.get_group(True)"),
    ],
)
def test_a_persisted_groupby_outlives_its_source(sales, groups, statistic):
    source = [sales[:9], sales[9:]]
    lazy = shoal.dataframe.from_delayed([shoal.delayed(lambda at: source[at])(at) for at in (0, 1)], sales)
    (kept,) = shoal.persist(evaluate(groups, lazy))
    source.clear()
    assert_same(evaluate(statistic, kept).compute(), evaluate(statistic, evaluate(groups, sales)))


@pytest.mark.parametrize(
    "query",
    [
        "df.groupby('shop').get_group('east')",
        "df.groupby(['shop', 'paid']).price.get_group(('east', True))",
        "df.groupby(df.n % 7)[['n']].get_group(3)",
        "df.groupby('rebate', dropna=False).get_group(np.nan)",
    ],
)
def test_get_group(lazy_sales, sales, query):
    got, want = evaluate(query, lazy_sales).compute(), evaluate(query, sales)
    assert_same(got, want, rtol=1e-12)


def test_get_group_of_an_unknown_key(lazy_sales):
    with pytest.raises(KeyError, match="south"):
        lazy_sales.groupby("shop").get_group("south").compute()
