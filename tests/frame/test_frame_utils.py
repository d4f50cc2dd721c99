import numpy as np
import pandas as pd
import pytest
from keyed import LAZY_LEFT, LEFT

import shoal
import shoal.dataframe as dd
from checks import assert_same, evaluate
from shoal.dataframe import utils


@pytest.mark.parametrize(
    "text", ["df", "df.s", "df.index", "df.x.mean()", "df.t.max()", "df.x[df.n < 0].max()"]
)
def test_assert_eq_takes_lazy_and_pandas_operands(text):
    assert dd.assert_eq(evaluate(text, LAZY_LEFT), evaluate(text, LEFT))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("df.reset_index(drop=True)", {"check_index": False}),
        ("df.astype({'n': 'int32'})", {"check_dtype": False}),
        ("df.rename_axis('other')", {"check_names": False}),
        ("df.assign(x=df.x + 1e-3)", {"atol": 0.01}),
    ],
)
def test_assert_eq_overlooks_only_what_it_is_told_to(text, options):
    assert dd.assert_eq(evaluate(text, LAZY_LEFT), LEFT, **options)
    with pytest.raises(AssertionError):
        dd.assert_eq(evaluate(text, LAZY_LEFT), LEFT)


def test_assert_eq_takes_rows_in_any_order():
    assert dd.assert_eq(LAZY_LEFT.shuffle("k"), LEFT)
    assert dd.assert_eq(pd.Series([[2], [1]]), pd.Series([[1], [2]]), check_index=False)
    with pytest.raises(AssertionError):
        dd.assert_eq(LAZY_LEFT.sort_values("n"), LEFT, sort_results=False)


@pytest.mark.parametrize(
    ("one", "other"), [(LAZY_LEFT.n.sum(), 3), (LAZY_LEFT.n, 3), (np.nan, "a"), (10**9, 10**9 + 1)]
)
def test_assert_eq_tells_values_apart(one, other):
    with pytest.raises(AssertionError):
        dd.assert_eq(one, other)


def test_assert_eq_checks_divisions():
    rows = pd.Series([1, 2, 3])
    wrong = dd.from_delayed([shoal.delayed(rows)], meta=rows, divisions=(0, 1))
    assert dd.assert_eq(wrong, rows, check_divisions=False)
    with pytest.raises(AssertionError, match="divisions"):
        dd.assert_eq(wrong, rows)


def test_made_up_rows_have_the_dtypes():
    more = LEFT.assign(z=LEFT.t.dt.tz_localize("UTC"), d=LEFT.t.diff(), p=LEFT.t.dt.to_period("D"))
    for rows in (more.astype({"k": "Int8", "f": object}), LEFT.set_index(["s", "t"]).c):
        example = utils.meta_nonempty(rows)
        assert len(example.dropna()) == 2
        assert_same(example.iloc[:0], utils.make_meta(rows))


def test_check_meta_names_the_column():
    assert utils.check_meta(LEFT, LEFT.astype({"n": float})) is LEFT
    with pytest.raises(ValueError, match="'n' in the result of load holds int64"):
        utils.check_meta(LEFT, LEFT.astype({"n": float}), "load", numeric_equal=False)
    with pytest.raises(ValueError, match="columns"):
        utils.check_meta(LEFT, LEFT[["n"]])


def test_categories_can_be_forgotten():
    meta = utils.clear_known_categories(utils.make_meta(LEFT))
    assert utils.has_known_categories(LAZY_LEFT.c)
    assert not utils.has_known_categories(meta.c)
    assert_same(LAZY_LEFT.map_partitions(lambda part: part, meta=meta).compute(), LEFT)


def test_kinds_are_told_apart():
    tests = [utils.is_dataframe_like, utils.is_series_like, utils.is_index_like]
    for rows in (LEFT, LAZY_LEFT):
        assert np.array_equal(
            [[test(each) for test in tests] for each in (rows, rows.n, rows.index)], np.eye(3)
        )


def test_valid_divisions():
    assert all(map(utils.valid_divisions, [[1, 2, 2], ("a", "b")]))
    assert not any(map(utils.valid_divisions, [[1, 1, 2], [2, 1], [1], [None, None], 3]))


@pytest.mark.parametrize("divisions", [[0, 10, 29], [-5, 3, 4, 99]])
def test_repartition_takes_pandas_and_lazy_frames(divisions):
    rows = LEFT.reset_index()
    for cut in (
        dd.repartition(rows, divisions),
        dd.repartition(dd.from_pandas(rows, 4), divisions, force=True),
    ):
        assert cut.divisions == tuple(divisions)
        assert dd.assert_eq(cut, rows, sort_results=False)
    assert dd.repartition(rows[:0], divisions).divisions == tuple(divisions)


@pytest.mark.parametrize(
    ("values", "columns", "want"),
    [
        (np.arange(5), "a", pd.Series(range(5), name="a")),
        (np.arange(5), ["a"], pd.DataFrame({"a": range(5)})),
        (np.eye(5), None, pd.DataFrame(np.eye(5))),
        (np.ones(5, "i8,f4"), ["f1"], pd.DataFrame({"f1": np.ones(5, "f4")})),
    ],
)
def test_from_array(values, columns, want):
    rows = dd.from_array(values, 2, columns)
    assert rows.divisions == (0, 2, 4, 4)
    assert_same(rows.compute(), want)


def test_the_demo_has_monthly_partitions():
    rows = dd.demo.make_timeseries(freq="1D", dtypes={"a": float}, seed=1)
    assert (rows.npartitions, list(rows.columns), len(rows)) == (11, ["a"], 335)


def test_nbytes_counts_the_values():
    assert LAZY_LEFT[["n", "x", "b"]].nbytes.compute() == 30 * 17


def test_analyze_counts_the_tasks_of_one_run():
    def slow(part):
        return part

    rows = dd.from_pandas(LEFT, 3).map_partitions(slow, meta=LEFT)
    steps = rows.analyze()
    assert steps.tasks["slow"] >= 3
    assert rows.analyze().tasks.to_dict() == steps.tasks.to_dict()
    assert (steps.seconds >= steps.longest).all()
    with pytest.raises(NotImplementedError, match="filename"):
        LAZY_LEFT.analyze("plan.png")
