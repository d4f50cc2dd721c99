import pytest
from keyed import check, written

TIMED = "df.dropna(subset='t').sort_values(['t', 'n'])[['n', 't', 'x']]"


@pytest.mark.parametrize(
    "text",
    [
        "df.x.rolling(4, min_periods=2).cov(df.n)",
        "df.x.rolling(20, min_periods=3, center=True).corr(df.n * df.k)",
        "df.x.rolling(3).cov(ddof=0)",
        "df[['n', 'x']].rolling(4, min_periods=2).cov()",
        "df[['n', 'x']].rolling(5).corr(df.k)",
        "df[['n', 'x']].rolling(3).cov(df[['x', 'k']])",
        "df[['n', 'x']].rolling(3).cov(df[['x', 'k', 'b']], pairwise=True)",
        "df[['n', 's']].rolling(3).cov(numeric_only=True)",
        f"{TIMED}.set_index('t').rolling('2D').cov()",
        f"{TIMED}.rolling('2D', on='t').sum()",
        f"{TIMED}.rolling('1D', on='t', closed='both').x.mean()",
        f"{TIMED}.rolling('3D', on='t', center=True)[['x']].max()",
        f"{TIMED}.rolling('2D', on='t').n.apply(lambda w: w.iloc[0])",
        f"{TIMED}.rolling('2D', on='t').agg({{'n': 'min', 'x': 'count'}})",
        f"{TIMED}.pipe(lambda d: d.assign(total=d.rolling('2D', on='t').n.sum()))",
        "df[['n', 's', 'x']].rolling(3, on='s').sum()",
    ],
)
def test_windows_are_pandas(text):
    check(text, rtol=1e-7)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("df.rolling(2, on='absent')", KeyError, "absent"),
        ("df.rolling('1D', on='n')", TypeError, "'n' holds int64"),
        ("df[['t', 'n']].dropna().rolling('1D', on='t').sum().compute()", ValueError, "ascending order"),
        ("df.x.rolling(2).cov([1, 2])", ValueError, "DataFrame or Series"),
    ],
)
def test_bad_arguments_are_named(text, error, message):
    with pytest.raises(error, match=message):
        written(text)
