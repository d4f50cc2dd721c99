import pytest
from keyed import check, written


@pytest.mark.parametrize(
    "text",
    [
        "df.pivot_table(index='s', values='x')",
        "df.pivot_table(columns='s', values=['x', 'n'])",
        "df[['s', 'k', 'x', 'n']].pivot_table(index='s', columns='k')",
        "df.pivot_table(index='s', columns='b', values='n', aggfunc='size', fill_value=0)",
        "df.pivot_table(index='s', aggfunc='size')",
        "df.pivot_table(index='f', columns='b', values='n', aggfunc=['sum', 'max'])",
        "df.pivot_table(index='t', columns='b', aggfunc={'n': 'sum', 'x': 'mean'})",
        "df.pivot_table(index='s', columns='k', values='x', dropna=False)",
        "df.pivot_table(index='c', columns='b', values='n', aggfunc='sum', observed=False)",
        "df.pivot_table(index='s', columns='b', values='n', sort=False)",
        "df[df.n < 0].pivot_table(index='s', columns='k', values='x')",
        "lib.get_dummies(df.s.astype(object))",
        "lib.get_dummies(df.k.astype('Int64'))",
        "lib.get_dummies(df.k.astype('int32'), dummy_na=True, drop_first=True)",
        "lib.get_dummies(df[df.n < 0].s)",
        "df.melt('k', ['b', 'n'])",
        "df.melt('k', ['n', 'x'], ignore_index=False)",
        "df[['k']].melt('k')",
        "df.groupby('k')[['n', 'x']].agg(['min', 'max']).melt()",
        "df.groupby('k')[['n', 'x']].agg(['min', 'max']).melt(col_level=1)",
        "df[['k', 'x']].assign(z=0.1).corr()",
        "df.assign(x=df.x / df.k)[['x', 'n']].corr()",
        "df[['k', 'x']].astype(object).cov()",
        "df[['k', 'n']].cov(ddof=0)",
        "df[df.n < 1][['k', 'n']].cov()",
        "df[['s']].corr(numeric_only=True)",
        "df.x.cov(df.n, ddof=0)",
        "df.x.autocorr()",
        "df.n.autocorr(-16)",
        "df.mode(dropna=False)",
        "df[df.n < 0].mode()",
    ],
)
def test_tables_are_pandas(text):
    check(text, rtol=1e-9)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("df.pivot_table('k', 'b', 'n', margins=True)", NotImplementedError, "margins"),
        ("df.pivot_table('k', 'b', aggfunc={'n': ['sum']})", NotImplementedError, "one statistic"),
        ("df.pivot_table(values='n')", ValueError, "no keys"),
        ("df.x.autocorr(0.5)", TypeError, "integer"),
    ],
)
def test_bad_arguments_are_named(text, error, message):
    with pytest.raises(error, match=message):
        written(text)
