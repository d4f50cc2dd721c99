import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, check_query, evaluate, partitioned

FIRST = pd.DataFrame({"n": [1, 2, 3, 4], "word": ["a", None, "c", "d"], "paid": [True, False] * 2})
LATER = FIRST.set_axis([10, 11, 12, 13])


def check_concat(pieces, **options):
    lazy = dd.concat(
        [partitioned(piece, [len(piece) // 2, 0, (len(piece) + 1) // 2]) for piece in pieces], **options
    )
    want = pd.concat(pieces, **options)
    assert_same(lazy.compute(), want)
    assert_same(pd.Series(lazy.dtypes), pd.Series(want.dtypes))


@pytest.mark.parametrize("options", [{}, {"join": "inner"}, {"ignore_index": True}], ids=str)
@pytest.mark.parametrize(
    "other",
    [
        "df",
        "df[:0]",
        "df[['paid', 'word', 'n']]",
        "df[['word']]",
        "df.assign(extra=0.5, label='x', when=pd.Timestamp('2021-01-01'))",
        "df.set_axis([7, 7, 5, 9]).rename_axis('key')",
        "df.set_axis(list('wxyz'))",
    ],
)
def test_rows_of_frames_that_differ(other, options):
    check_concat([FIRST, evaluate(other, FIRST)], **options)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("int8", "int64"),
        ("uint8", "int8"),
        ("uint64", "int64"),
        ("int64", "float32"),
        ("float32", "float64"),
        ("int64", "Int8"),
        ("Int64", "float64"),
        ("bool", "boolean"),
        ("int64", "str"),
        ("str", "object"),
        ("category", "int64"),
        ("datetime64[s]", "datetime64[ns]"),
    ],
)
def test_dtypes_are_promoted(left, right):
    check_concat([pd.DataFrame({"value": [0, 1]}).astype(dtype) for dtype in (left, right)])


@pytest.mark.parametrize("ordered", [False, True])
def test_equal_categories_are_kept(ordered):
    dtype = pd.CategoricalDtype(["low", "unused", "high"], ordered)
    check_concat([pd.Series(values, dtype=dtype) for values in (["high", None], ["low", "high"])])


def test_differing_categories_keep_their_values():
    pieces = [pd.Series(values, dtype="category") for values in (["b", "a"], ["c", None, "b"])]
    got = dd.concat([dd.from_pandas(piece, npartitions=2) for piece in pieces]).compute()
    assert_same(got.astype("str"), pd.concat(pieces).astype("str"))


@pytest.mark.parametrize("pieces", ["[df]", "[df.n, df.n]", "[df.n, df.n.rename('m') / 2]", "[df, df.n]"])
def test_series_and_single_frames(pieces):
    check_concat(evaluate(pieces, FIRST))


def test_pandas_frames_may_be_among_the_pieces(any_scheduler):
    lazy = dd.concat([dd.from_pandas(FIRST, npartitions=2), LATER])
    assert lazy.npartitions == 3
    assert_same(lazy.compute(), pd.concat([FIRST, LATER]))


@pytest.mark.parametrize("ignore_index", [False, True])
@pytest.mark.parametrize(
    "query",
    [
        "df",
        "df[df.units > 3].shop",
        "df[df.price.isna()]",
        "df.groupby('shop').n.sum()",
        "df.head(70)",
        "len(df)",
    ],
)
def test_queries_over_joined_rows(lazy_sales, sales, query, ignore_index):
    def joined(library, df):
        return library.concat([df[df.paid], df[["shop", "n", "units"]]], ignore_index=ignore_index)

    check_query(query, joined(dd, lazy_sales), joined(pd, sales))


def test_divisions_are_known_only_if_the_pieces_follow_each_other():
    first, later = (dd.from_pandas(eager, npartitions=2) for eager in (FIRST, LATER))
    assert dd.concat([first, later]).divisions == (0, 2, 10, 12, 13)
    assert not dd.concat([later, first]).known_divisions
    assert_same(dd.concat([later, first]).compute(), pd.concat([LATER, FIRST]))


@pytest.mark.parametrize(
    "pieces",
    ["[df.n, df.price * 2]", "[df[['shop', 'day']], df.units]", "[df[['n']], df[['clerk', 'paid']]]"],
)
def test_columns_of_one_frame_side_by_side(any_scheduler, lazy_sales, sales, pieces):
    got = dd.concat(evaluate(pieces, lazy_sales), axis=1).compute()
    assert_same(got, pd.concat(evaluate(pieces, sales), axis=1))


@pytest.mark.parametrize("join", ["outer", "inner"])
@pytest.mark.parametrize("labels", [[0, 1, 2, 3], [2, 3, 4, 5]], ids=str)
def test_columns_are_aligned_by_known_divisions(join, labels):
    other = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5]}, index=labels)
    pieces = [dd.from_pandas(FIRST, npartitions=2), dd.from_pandas(other, npartitions=3)]
    assert_same(dd.concat(pieces, axis=1, join=join).compute(), pd.concat([FIRST, other], axis=1, join=join))


@pytest.mark.parametrize(("count", "options"), [(0, {}), (2, {"join": "left"}), (2, {"axis": 2})], ids=str)
def test_bad_arguments(count, options):
    with pytest.raises(ValueError):
        dd.concat([dd.from_pandas(FIRST, npartitions=2)] * count, **options)
