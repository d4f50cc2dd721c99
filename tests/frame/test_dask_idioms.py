"""What programs that were written for Dask do, beyond the methods that have tests of their own."""

import copy
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_index_equal

import shoal.array as da
import shoal.dataframe as dd
from checks import assert_same, check_query

ROWS = pd.DataFrame(
    {"k": [1, 2, 1, 3, 2, 1], "x": [1.5, np.nan, 3.0, -4.0, 5.0, 0.5], "n": range(6)}, list("abcdef")
)
TIMES = pd.Series(np.arange(40.0), pd.date_range("2020-01-01 05:00", periods=40, freq="7h"), name="v")


@pytest.fixture
def lazy():
    return dd.from_pandas(ROWS, npartitions=3)


@pytest.mark.parametrize(
    "query",
    [
        *(f"df.{name}(axis=None)" for name in ("sum", "prod", "min", "mean", "median", "std")),
        "np.max(df)",
        "df.corr('spearman')",
        "df.k.corr(df.x, 'spearman')",
        "df.rename_axis('at').idxmax(axis=1)",
        "df[[]].std(axis=1)",
        "df[[]].count()",
        "divmod(df.n, 4)[1]",
        "np.minimum(df, 2)",
        "np.sqrt(df.n.sum())",
        "df.x + np.arange(6)",
        "df - np.arange(18).reshape(6, 3)",
        "df.sub([1, 2, 3, 4, 5, 6], axis=0)",
        "df.assign(new=list('uvwxyz'))",
        "df[[True, False] * 3]",
        "df.x.where(np.arange(6) > 2, df.n.values)",
        "df.loc[(df.n > 2).values]",
        "df['b':'d']",
        "df.x[['e', 'a']]",
        "df[pd.Series(['n', 'k'])]",
        "df[df.index.str.contains('[bc]')]",
        "df.groupby(lambda label: label < 'c').sum()",
        "df.groupby(np.array([0, 1] * 3)).x.sum()",
        "df.groupby('k').agg(lambda values: values.max() - values.min())",
        "df.groupby('k').n.agg([lambda s: s.iloc[0], 'sum', lambda s: s.mean()])",
        "df.groupby('k').agg(first=('n', lambda s: s.iloc[0]), total=('x', 'sum'))",
        "df.astype({'x': 'double[pyarrow]'}).groupby('k').x.var()",
        "df.astype({'n': 'int64[pyarrow]'}).n.skew()",
        "df.assign(flag=(df.n > 2).astype(object)).groupby('n').flag.value_counts()",
    ],
)
def test_the_answer_is_pandas(lazy, query):
    check_query(query, lazy, ROWS, rtol=1e-12)


def test_a_function_of_groups_takes_keywords(lazy):
    want = ROWS.groupby("k").n.agg(partial(np.std, ddof=1))
    assert_same(lazy.groupby("k").n.agg(np.std, ddof=1).compute(), want)


@pytest.mark.parametrize("values", [[1] * 5, np.ones(7), da.ones(5, chunks=2)], ids=type)
def test_values_without_labels_must_be_as_many_as_the_rows(lazy, values):
    with pytest.raises(ValueError, match="one value for each row"):
        (lazy.x + values).compute()


def test_assigning_through_a_mask(lazy):
    want = ROWS.copy()
    for frame in (lazy, want):
        frame[frame > 4] = 4
        frame[frame.k == 2] = 0
    assert_same(lazy.compute(), want)


def test_a_ufunc_replaces_out(lazy):
    out = lazy.k
    np.negative(lazy.n, out=out)
    assert_same(out.compute(), -ROWS.n)


def test_arrays_and_scalars_give_arrays(lazy):
    np.testing.assert_array_equal((lazy.n.values + lazy.k.max()).compute(), ROWS.n.values + 3)
    np.testing.assert_array_equal(lazy.map_partitions(np.asarray).compute(), ROWS.values)
    np.testing.assert_array_equal(
        (lazy.map_partitions(np.asarray) + 1).sum(axis=1).compute(), (ROWS.values + 1).sum(1)
    )
    np.testing.assert_array_equal(np.asarray(lazy), ROWS.values)


@pytest.mark.parametrize("query", ["index + 1", "-index", "np.sqrt(index)", "index.astype(str).str.zfill(2)"])
def test_functions_of_an_index_give_an_index(query):
    eager = ROWS.set_index("n")
    got, want = (eval(query, {"np": np, "index": each.index}) for each in (dd.from_pandas(eager, 2), eager))
    assert_index_equal(got.compute(), want, exact="equiv")


def test_an_index_of_other_rows_is_set_by_position(lazy):
    other = dd.from_pandas(pd.Series(0, range(10, 16)), npartitions=2)
    assert_same(lazy.set_index(other.index).compute(), ROWS.set_axis(np.arange(10, 16)))


def test_pickles_and_copies(lazy):
    derived = lazy.assign(z=lazy.n * 2)
    for twin in (pickle.loads(pickle.dumps(derived)), copy.deepcopy(derived)):
        assert twin.divisions == derived.divisions
        assert_same(twin.compute(), ROWS.assign(z=ROWS.n * 2))
    assert pickle.loads(pickle.dumps(lazy.n.sum())).compute() == 15


@pytest.mark.parametrize("how", ["left", "right", "inner", "outer"])
def test_sorted_indexes_join_and_align_with_known_divisions(lazy, how):
    other = pd.DataFrame({"w": [7.5, 8.5, 9.5]}, list("bdz"))
    joined = lazy.join(dd.from_pandas(other, 2), how=how)
    assert joined.known_divisions
    assert_same(joined.enforce_runtime_divisions().compute(), ROWS.join(other, how=how))
    assert_same(lazy.x.align(dd.from_pandas(other, 2).w, how)[1].compute(), ROWS.x.align(other.w, how)[1])


def test_concat_options(lazy):
    both = dd.concat([lazy, lazy.loc["b":"d"]], interleave_partitions=True)
    assert_same(both.enforce_runtime_divisions().compute(), pd.concat([ROWS, ROWS["b":"d"]]).sort_index())
    assert_same(dd.concat([lazy, ROWS.iloc[:0, :0]]).compute(), ROWS)
    halves = [pd.Series(pd.Categorical(list(text), ordered=True)) for text in ("ab", "cb")]
    united = dd.concat(halves, ignore_order=True, ignore_index=True).compute()
    assert_same(united, pd.Series(list("abcb"), dtype="category"))


def test_aligned_overlap(lazy):
    def lagged_sum(rows, other):
        return rows.shift(1) + other.shift(1)

    got = dd.map_overlap(lagged_sum, lazy.n, 1, 0, dd.from_pandas(ROWS.k, 2), align_dataframes=True)
    assert_same(got.compute(), lagged_sum(ROWS.n, ROWS.k))


def test_a_sort_function_orders_each_partition(lazy):
    got = lazy.sort_values("k", sort_function=lambda rows, **_: rows.sort_values(["k", "x"]))
    assert_same(got.compute(), ROWS.sort_values(["k", "x"]))


@pytest.mark.parametrize("rule", ["2h", "D", "W", "ME", "5h", "3D"])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_the_divisions_of_bins_hold_after_a_filter(rule, closed):
    lazy = dd.from_pandas(TIMES, 3)
    bins = lazy[lazy > 9].resample(rule, closed=closed).sum()
    assert bins.known_divisions == (rule not in ("5h", "3D"))
    dd.utils.assert_divisions(bins)


@pytest.mark.parametrize("call", ["quantile([0.2, 0.5])", "agg(lambda s, by: s.sum() * by, 3)"])
def test_more_statistics_of_bins(call):
    check_query(f"df.resample('5h').{call}", dd.from_pandas(TIMES, 3), TIMES, rtol=1e-12)


def test_text_picks_periods():
    days = pd.Series(range(70), pd.period_range("2020-01-01", periods=70))
    check_query("df.loc['2020-02']", dd.from_pandas(days, 4), days)


def test_declared_dtypes_are_the_true_ones(lazy):
    flags = dd.from_pandas(pd.Series([True, False, True], [1, 2, 3]), 1)
    renamed = lazy.reset_index().n.rename(dict(enumerate("uvwxyz"))).index
    for each in (lazy.k.map(flags), dd.to_datetime(lazy.n), renamed):
        assert each.dtype == each.compute().dtype


def test_an_accessor_of_ones_own(lazy, monkeypatch):
    monkeypatch.setattr(dd.Series, "doubled", None, raising=False)
    with pytest.warns(UserWarning, match="replaces an attribute"):
        dd.extensions.register_series_accessor("doubled")(lambda series: series * 2)
    assert_same(lazy.n.doubled.compute(), ROWS.n * 2)
