import pytest
from keyed import LAZY_LEFT, LEFT, check, written

from checks import assert_same


@pytest.mark.parametrize(
    "text",
    [
        "df.groupby('s').n.cumsum()",
        "df.groupby(['k', 'b'])[['x', 'n']].cumprod()",
        "df.groupby('c', dropna=False).cumcount()",
        "df.groupby('k')[['n', 's']].shift(-2)",
        "df.groupby('k').n.shift(1, fill_value=0)",
        "df.groupby('b').ffill(limit=1)",
        "df.x.groupby(df.n % 3).bfill()",
        "df.groupby('t').x.transform('mean')",
        "df.groupby('k').transform('size')",
        "df.groupby('s').n.transform(lambda s, by: s - s.min() * by, 2)",
        "df.groupby('f')[['n', 'x']].transform(lambda g: g / g.max())",
        "df.assign(total=df.groupby('k').n.cumsum())",
        "df[df.n > df.groupby('k').n.transform('median')]",
        "df[df.n < 0].groupby('k').n.cumsum()",
    ],
)
def test_answers_for_each_row_are_in_row_order(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        "df.groupby('s').n.apply(list)",
        "df.groupby('s', dropna=False, sort=False).apply(lambda g: g.n.iloc[0] + g.shape[1])",
        "df.groupby(['k', 'b']).n.apply(lambda s: str(s.name[0]))",
        "df.groupby('c').apply(lambda g, by: pd.Series({'a': g.n.sum() * by, 'z': g.x.max()}), by=2)",
        "df.groupby('k').apply(lambda g: g.head(2))",
        "df.groupby('k').apply(lambda g: g.n * 2)",
        "df.groupby('k').apply(lambda g: g.x.value_counts())",
        "df.reset_index().groupby('s', group_keys=False).n.apply(lambda s: s - s.min())",
        "df.groupby('k', group_keys=False).apply(lambda g: g.iloc[1:])",
        "df.groupby('k').n.apply(lambda s: s.sum()).reset_index()",
        "df.groupby('s').n.idxmax()",
        "df.groupby(['k', 'b'], sort=False)[['n']].idxmin()",
        "df.groupby('k', as_index=False).n.idxmax()",
    ],
)
def test_answers_for_each_group_are_in_pandas_order(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        "df.groupby('s', as_index=False).n.sum()",
        "df.groupby(['k', 'b'], as_index=False).size()",
        "df.groupby('k', as_index=False).agg(most=('n', 'max'), k=('k', 'count'))",
        "df.groupby('k', as_index=False).agg({'n': ['min', 'max']})",
        "df.groupby('b', as_index=False).k.count()",
        "df.groupby('c', observed=False).n.agg(['sum', 'prod', 'max', 'nunique'])",
        "df.groupby(['c', 'k'], observed=False).size()",
        "df.groupby(['b', 'c'], observed=False, dropna=False, as_index=False).x.count()",
    ],
)
def test_keys_as_columns_and_unobserved_groups(text):
    check(text)


def test_functions_see_each_real_group_once():
    seen = []
    LAZY_LEFT.groupby("s").n.apply(lambda values: seen.append(values.tolist()) or 0).compute()
    assert sorted(seen) == sorted(LEFT.groupby("s").n.apply(list))


def test_meta_names_the_result():
    doubled = LAZY_LEFT.groupby("k").n.transform(lambda s: s * 2, meta=("twice", "i8"))
    assert_same(doubled.compute(), (LEFT.n * 2).rename("twice"))
    sizes = LAZY_LEFT.groupby("k").apply(len, meta=("rows", "i8"))
    assert_same(sizes.compute(), LEFT.groupby("k").size().rename("rows"))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("df.groupby('k').n.transform('absent')", ValueError, "absent"),
        ("df.groupby('k').n.transform(abs, meta={'n': 'i8'})", TypeError, "meta says DataFrame"),
        ("df.groupby('k').apply(lambda g: g[['n']], meta={'x': 'f8'}).compute()", ValueError, "not meta's"),
        ("df.groupby('k').apply(3)", TypeError, "expected a function"),
        ("df.groupby('k', as_index=False).apply(len)", NotImplementedError, "as_index"),
        ("df.groupby('k').n.shift(freq='D')", NotImplementedError, "freq"),
        ("df.groupby('c', observed=False, sort=False)", NotImplementedError, "sort=False"),
    ],
)
def test_bad_arguments_are_named(text, error, message):
    with pytest.raises(error, match=message):
        written(text)
