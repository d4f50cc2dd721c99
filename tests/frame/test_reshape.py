import pytest
from keyed import check, written


@pytest.mark.parametrize(
    "text",
    [
        "df.pivot_table(index='s', columns='b', values='x')",
        "df.pivot_table(index='b', columns='c', values=['n', 'x'], aggfunc='count')",
        "lib.pivot_table(df, index=['k', 'b'], columns='s', values='n', aggfunc='sum', fill_value=0)",
        "lib.get_dummies(df)",
        "lib.get_dummies(df, columns=['k'], prefix='key', drop_first=True, dtype='int8')",
        "lib.get_dummies(df.s, dummy_na=True)",
        "lib.get_dummies(df.c)",
        "df[['f', 'x', 'b']].corr()",
        "df[['s', 'n', 'x']].cov(numeric_only=True, min_periods=28)",
        "df.x.corr(df.f)",
        "(df.x + 1e9).cov(df.n)",
    ],
)
def test_tables_are_pandas(text):
    check(text, rtol=1e-7)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("df.pivot_table('k', 'absent', 'n')", KeyError, "absent"),
        ("lib.get_dummies(df, columns='s')", TypeError, "list of labels"),
        ("df.corr()", ValueError, "numeric_only"),
        ("df.x.corr(df.n, method='kendall')", NotImplementedError, "kendall"),
    ],
)
def test_bad_arguments_are_named(text, error, message):
    with pytest.raises(error, match=message):
        written(text)
