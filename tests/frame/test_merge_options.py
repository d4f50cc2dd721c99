import pytest
from keyed import check, written
from pandas.errors import MergeError


@pytest.mark.parametrize("how", ["inner", "left", "right", "outer"])
@pytest.mark.parametrize(
    "keys",
    [
        "other, on='k', indicator=True",
        "other, on=['s', 't']",
        "other, on='c'",
        "other, left_on='k', right_on='f'",
        "other[['m']], left_on='n', right_index=True",
        "other, left_index=True, right_index=True",
    ],
)
def test_sort_gives_pandas_order(keys, how):
    check(f"df.merge({keys}, how={how!r}, sort=True)")


def test_other_joins_sort_too():
    check("df.join(other.m, on='k', sort=True)")
    check("df[['n']].merge(other[['m']], how='cross', sort=True)")
    check(
        "df.merge(other, on='k', how='leftsemi', sort=True)",
        "df[df.k.isin(other.k)].sort_values('k', kind='stable', ignore_index=True)",
    )


@pytest.mark.parametrize(
    "keys",
    [
        "left_on='n', right_on='m', validate='1:1'",
        "left_on='n', right_on='k', validate='one_to_many'",
        "left_on='k', right_index=True, validate='m:1'",
        "on='s', validate='m:m'",
    ],
)
def test_valid_keys_pass(keys):
    check(f"df.merge(other, {keys}, sort=True)")


@pytest.mark.parametrize(
    ("text", "side"),
    [
        ("df.merge(other, left_on='k', right_on='m', validate='1:1')", "left"),
        ("df.merge(other, left_on='n', right_on='k', validate='m:1')[['b']]", "right"),
        ("df[df.f.isna()].merge(other, left_on='f', right_on='x', validate='1:m')", "left"),
        ("df.merge(other[other.m < 0], on='k', validate='1:m')", "left"),
        ("df.join(other.m, validate='1:1').count()", "left"),
    ],
)
def test_repeated_keys_fail_when_computed(text, side):
    merged = written(text)
    with pytest.raises(MergeError, match=f"not unique in the {side}"):
        merged.compute()


def test_an_unknown_rule_fails_when_written():
    with pytest.raises(ValueError, match="validate must be"):
        written("df.merge(other, on='k', validate='some')")
