import pandas as pd
import pytest
from keyed import LAZY_LEFT, LEFT, check
from pandas.testing import assert_index_equal

import shoal.dataframe as dd
from checks import assert_same, evaluate, partitioned


@pytest.mark.parametrize(
    "labels",
    [
        "df.index + 1",
        "df.index.rename('other')",
        "df.index.astype('str')",
        "df.t",
        "df.n.cumsum()",
        "df.sort_values('n').index",
        "df.groupby(['n', 's'], dropna=False).size().index",
        "range(30)",
        "list('abc' * 10)",
        "pd.date_range('2024-01-01', periods=30, name='day')",
        "pd.Series(range(30, 0, -1), name='down')",
    ],
)
@pytest.mark.parametrize("rows", ["df", "df.x"])
def test_assigned_labels_go_by_position(rows, labels):
    want = evaluate(rows, LEFT).copy()
    want.index = evaluate(labels, LEFT)
    for lazy in (LAZY_LEFT, dd.from_pandas(LEFT, 1, sort=False)):
        got = evaluate(rows, lazy).copy()
        got.index = evaluate(labels, lazy)
        assert got.npartitions == lazy.npartitions
        assert_same(got.compute(), want)


def test_divisions_follow_the_labels():
    lazy = dd.from_pandas(LEFT.reset_index(), 3)
    divisions = lazy.divisions
    lazy.index = lazy.index.rename("number")
    assert lazy.divisions == divisions
    lazy.index = lazy.n
    assert not lazy.known_divisions


@pytest.mark.parametrize("labels", ["range(29)", "range(31)", "df.n[df.n > 3]"])
def test_labels_must_be_as_many_as_the_rows(labels):
    lazy = LAZY_LEFT.copy()
    lazy.index = evaluate(labels, lazy)
    with pytest.raises(ValueError, match="as many labels"):
        lazy.compute()


@pytest.mark.parametrize("labels", ["df", "3"])
def test_other_values_are_no_labels(labels):
    with pytest.raises(TypeError, match="index"):
        LAZY_LEFT.copy().index = evaluate(labels, LAZY_LEFT)


@pytest.mark.parametrize(
    "method", ["drop_duplicates()", "diff()", "cumsum()", "cummax()", "ffill()", "bfill()"]
)
def test_methods_that_give_an_index(method):
    eager = LEFT.set_index("f")
    got = evaluate(f"df.index.{method}", partitioned(eager, [0, 4, 26])).compute()
    assert_index_equal(got, pd.Index(evaluate(f"df.index.to_series().{method}", eager)))


@pytest.mark.parametrize(
    "method", ["nlargest(3)", "nsmallest(3)", "rolling(2).sum()", "cov(df.n)", "autocorr()"]
)
def test_methods_of_the_series_of_labels(method):
    check(f"df.index.{method}", f"df.index.to_series().{method}", rtol=1e-9)


def test_a_shuffle_brings_equal_labels_together():
    parts = [set(part.compute()) for part in LAZY_LEFT.index.shuffle(npartitions=3).partitions]
    assert sorted(label for part in parts for label in part) == sorted(set(LEFT.index))
