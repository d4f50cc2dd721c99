import pandas as pd
import pytest
from keyed import LAZY_LEFT, LAZY_RIGHT, check, in_any_order, written

import shoal.dataframe as dd
from checks import assert_same

HOWS = ["inner", "left", "right", "outer"]
KEYS = [
    "other, on='k', indicator=True",
    "other, on=['s', 't']",
    "other, left_on='k', right_on='m', suffixes=(None, '_r')",
    "other[['m']], left_on='n', right_index=True",
    "other, left_index=True, right_index=True",
]


@pytest.mark.parametrize(
    "text",
    [
        *(f"df.merge({keys}, how={how!r})" for keys in KEYS for how in HOWS),
        "df.merge(other, on='f', how='left_anti').reset_index(drop=True)",
        "df.merge(other, on='k', how='right_anti', indicator='origin').reset_index(drop=True)",
        "df[['n', 'x']].merge(other[['x']], how='cross')",
        "df[['k', 's', 'n']].merge(other)",
        "df.merge(other, on='c', how='outer')",
        "df.merge(RIGHT, on='f')",
        "lib.merge(RIGHT.m, df, left_on='m', right_on='n')",
        "df.merge(other.m, left_on='n', right_on='m', how='left')",
        "df.merge(other, left_on='k', right_on='f')",
        "df.merge(other.astype({'k': 'float64'}), on='k')",
        "df.merge(other.astype({'k': 'Int64'}), on='k', how='outer')",
        "df.merge(other.astype({'s': object}), on='s')",
        "df.merge(other.astype({'c': 'str'}), on='c', how='left')",
        "df.merge(other.astype({'t': 'M8[ns]'}), on='t', how='outer')",
        "df.merge(other, left_on='k', right_index=True, how='left')",
        "df[['n']].merge(other, left_index=True, right_on='m')",
        "df.merge(other.rename_axis('row'), on='row', how='outer')",
        "df.merge(other.rename(columns={'m': 'row'}), on='row')",
        "df.merge(other[other.m < 0], on='k', how='left')",
        "df.join(other, rsuffix='_r')",
        "df.join(other.m, on='k')",
        "df.join(other.groupby(['k', 's']).m.sum(), on=['k', 's'])",
        "df.groupby(['k', 'b'])[['n']].sum().join(other.groupby('k').m.sum())",
    ],
)
def test_joins_give_pandas_rows(text):
    check(text, view=in_any_order)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("df[['n']].join([other.m, other[['x']]])", "df[['n']].join(other.m).join(other.x)"),
        ("df.merge(other, on='f', how='leftsemi')", "df[df.f.isin(other.f)].reset_index(drop=True)"),
        ("df.merge(other, on='k', how='outer', broadcast=True)", "df.merge(other, on='k', how='outer')"),
        (
            "df.astype({'s': 'category'}).merge(other.astype({'s': 'category'}), on='s')",
            "df.merge(other, on='s')",
        ),
    ],
)
def test_dask_options_and_unknown_categories(text, expected):
    check(text, expected, view=in_any_order)


def test_the_order_is_repeatable_and_npartitions_is_kept():
    joined = LAZY_LEFT.merge(LAZY_RIGHT, on="k", npartitions=2)
    assert joined.npartitions == 2
    assert_same(joined.compute(), joined.compute(scheduler="sync"))


def test_a_csv_key_that_widens_late_is_compared_in_its_true_dtype(tmp_path):
    (tmp_path / "a.csv").write_text("k\n" + "1\n" * 60_000 + "2.5\n")
    joined = dd.read_csv(tmp_path / "a.csv").merge(pd.DataFrame({"k": [2.5], "v": [7]}), on="k")
    assert joined.compute().to_dict("list") == {"k": [2.5], "v": [7]}


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("df.merge(other, left_on='k', right_on='s')", ValueError, "int64 and str"),
        ("df.merge(other, left_on='t', right_on='k')", ValueError, "trying to merge"),
        ("df.merge(other, on='absent')", KeyError, "absent"),
        ("df.merge(other, on='k', how='sideways')", ValueError, "how must be"),
        ("df.merge(other, left_on='k')", ValueError, "right_on"),
        ("df.merge(other, left_on=['k', 's'], right_on='k')", ValueError, "len"),
        ("df[['n']].merge(other[['m']])", ValueError, "No common columns"),
        ("df.merge(other, left_on=df.k, right_on='k')", NotImplementedError, "must be a label"),
        ("df.merge([1], on='k')", TypeError, "not a list"),
        ("df.join(other)", ValueError, "overlap"),
    ],
)
def test_bad_joins_fail_when_written(text, error, message):
    with pytest.raises(error, match=message):
        written(text)
