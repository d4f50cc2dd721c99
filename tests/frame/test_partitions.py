import itertools

import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, check_query, partitioned

TENS = pd.DataFrame({"n": range(12), "word": list("abc") * 4}, index=range(0, 120, 10))
HOURLY = pd.DataFrame({"n": range(96)}, index=pd.date_range("2021-01-30", periods=96, freq="h").to_numpy())


@pytest.fixture
def tens():
    return dd.from_pandas(TENS, npartitions=4)


def parts_of(lazy):
    return [lazy.partitions[number].compute() for number in range(lazy.npartitions)]


def check_partitions(lazy, eager):
    """The partitions add up to `eager`, and each lies inside its divisions if those are known."""
    parts = parts_of(lazy)
    assert_same(pd.concat(parts), eager)
    assert_same(lazy.compute(), eager)
    assert len(lazy.divisions) == len(parts) + 1
    if lazy.known_divisions:
        for part, (low, high) in zip(parts, itertools.pairwise(lazy.divisions), strict=True):
            assert (part.index >= low).all()
            assert (part.index <= high if part is parts[-1] else part.index < high).all()
    return [len(part) for part in parts]


@pytest.mark.parametrize(
    ("selection", "numbers"),
    [
        (0, [0]),
        (-1, [3]),
        (slice(1, 3), [1, 2]),
        (slice(None, None, 2), [0, 2]),
        (slice(None, None, -1), [3, 2, 1, 0]),
        ([3, 0, 0], [3, 0, 0]),
    ],
    ids=str,
)
def test_selecting_partitions(any_scheduler, tens, selection, numbers):
    want = pd.concat(TENS.iloc[3 * number : 3 * number + 3] for number in numbers)
    assert check_partitions(tens.partitions[selection], want) == [3] * len(numbers)


def test_get_partition(tens):
    assert_same(tens.word.get_partition(2).compute(), TENS.word.iloc[6:9])
    assert tens.get_partition(1).divisions == (30, 60)


def test_a_partition_that_is_not_there(tens):
    with pytest.raises(IndexError):
        tens.partitions[4]
    with pytest.raises((IndexError, ValueError)):
        tens.get_partition(4)


def test_partitions_keep_their_row_numbers(lazy_sales, sales):
    check_partitions(lazy_sales[lazy_sales.paid], sales[sales.paid])


def test_a_partition_sees_reductions_over_the_whole_frame(tens):
    assert_same((tens.n - tens.n.max()).partitions[0].compute(), (TENS.n - TENS.n.max()).iloc[:3])


def test_divisions_outlive_what_keeps_the_index(tens):
    for lazy in (tens, tens.n, tens[tens.n > 7], tens.assign(m=1), tens.n + 1, tens.persist()):
        assert lazy.known_divisions
        assert lazy.divisions == (0, 30, 60, 90, 110)


def test_clear_divisions(tens):
    cleared = tens.clear_divisions()
    assert (cleared.known_divisions, cleared.divisions) == (False, (None,) * 5)
    assert tens.known_divisions
    assert check_partitions(cleared, TENS) == [3] * 4


def test_a_repeated_label_stays_in_one_partition():
    eager = TENS.set_axis([0, 1, 1, 1, 1, 1, 2, 2, 3, 3, 3, 3])
    lazy = dd.from_pandas(eager, npartitions=4)
    assert lazy.known_divisions
    for count in (2, 7):
        check_partitions(lazy.repartition(npartitions=count), eager)


@pytest.mark.parametrize("count", [1, 2, 5, 13])
def test_repartition_by_count_keeps_the_rows_in_order(lazy_sales, sales, count):
    assert 1 <= len(check_partitions(lazy_sales.repartition(npartitions=count), sales)) <= count


@pytest.mark.parametrize(("count", "sizes"), [(1, [12]), (2, [6, 6]), (4, [3] * 4), (12, [1] * 12)])
def test_repartition_joins_or_splits_neighbours(any_scheduler, count, sizes):
    assert check_partitions(partitioned(TENS, [3] * 4).repartition(count), TENS) == sizes


def test_joining_partitions_keeps_divisions(tens):
    assert tens.repartition(npartitions=2).divisions == (0, 60, 110)


def test_user_functions_see_the_new_partitions(tens):
    assert tens.repartition(npartitions=2).map_partitions(len).compute().tolist() == [6, 6]


def test_repartition_by_size_joins_small_partitions(lazy_sales, sales):
    assert check_partitions(lazy_sales.repartition(partition_size="1MB"), sales) == [len(sales)]


@pytest.mark.parametrize("size", [16_000, "16kB"])
def test_repartition_by_size_splits_large_partitions(size):
    eager = pd.DataFrame({"x": range(8_000)}, dtype="float64")
    sizes = check_partitions(partitioned(eager, [10, 7_990, 0]).repartition(partition_size=size), eager)
    assert max(sizes) * 8 <= 16_000
    assert len(sizes) <= 12


@pytest.mark.parametrize(
    ("divisions", "sizes"),
    [([0, 110], [12]), ([0, 45, 50, 110], [5, 0, 7]), ([0, 30, 110, 110], [3, 8, 1])],
    ids=str,
)
def test_repartition_by_divisions(any_scheduler, tens, divisions, sizes):
    lazy = tens.repartition(divisions=divisions)
    assert lazy.divisions == tuple(divisions)
    assert check_partitions(lazy, TENS) == sizes


def test_wider_divisions_need_force(tens):
    with pytest.raises(ValueError, match="division"):
        tens.repartition(divisions=[-10, 50, 200]).compute()
    assert check_partitions(tens.repartition(divisions=[-10, 50, 200], force=True), TENS) == [5, 7]


@pytest.mark.parametrize("divisions", [[0, 50], [20, 110], [0, 70, 30, 110]], ids=str)
def test_divisions_that_would_lose_rows_are_refused(tens, divisions):
    with pytest.raises(ValueError, match=r"(?i)division"):
        tens.repartition(divisions=divisions, force=True).compute()


@pytest.mark.parametrize(("freq", "sizes"), [("1D", [24] * 4), ("12h", [12] * 8), ("MS", [48, 48])])
def test_repartition_by_frequency(freq, sizes):
    lazy = dd.from_pandas(HOURLY, npartitions=5).repartition(freq=freq)
    assert lazy.known_divisions
    assert check_partitions(lazy, HOURLY) == sizes


@pytest.mark.parametrize(
    "options", [{"divisions": list(HOURLY.index[[0, -1]])}, {"freq": "1D"}], ids=["divisions", "freq"]
)
def test_repartition_by_labels_needs_known_divisions(options):
    with pytest.raises((ValueError, TypeError), match=r"(?i)division"):
        partitioned(HOURLY, [48, 48]).repartition(**options).compute()


@pytest.mark.parametrize(
    "options", [{}, {"npartitions": 0}, {"npartitions": 2, "partition_size": "1MB"}], ids=str
)
def test_repartition_needs_one_valid_goal(tens, options):
    with pytest.raises(ValueError, match="npartitions"):
        tens.repartition(**options)


@pytest.mark.parametrize(
    "query",
    [
        "df.reset_index()",
        "df.reset_index().reset_index()",
        "df[df.paid].reset_index()",
        "df[df.paid].reset_index(drop=True)",
        "df[df.paid].reset_index(drop=True).pipe(lambda df: df[df.units > 2])",
        "df[df.n < 0].reset_index(drop=True)",
        "df.price[df.paid].reset_index()",
        "df.price[df.paid].reset_index(drop=True)",
        "df.groupby(['shop', 'paid']).units.sum().reset_index()",
        "df.shop.value_counts().reset_index()",
    ],
)
def test_reset_index_numbers_rows_through_the_whole_frame(any_scheduler, lazy_sales, sales, query):
    check_query(query, lazy_sales, sales)


def test_a_late_partition_knows_its_new_row_numbers(tens):
    want = TENS[TENS.word != "a"].reset_index()
    check_partitions(tens[tens.word != "a"].reset_index(), want)
