import numpy as np
import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, check_query, partitioned

VALUES = pd.DataFrame({"n": range(12), "x": np.arange(12) / 4, "word": list("abc") * 4})
NUMBERED = VALUES.set_axis([0, 10, 20, 20, 20, 30, 40, 50, 60, 60, 70, 80])
LETTERED = VALUES.set_axis(list("bcdefghijklm"))
TIMED = VALUES.set_axis(pd.date_range("2020-12-29 18:00", periods=12, freq="18h").to_numpy())
MANY = pd.DataFrame({"n": range(2_000)})


@pytest.fixture(params=["known divisions", "unknown divisions"])
def split(request):
    if request.param == "known divisions":
        return lambda eager: dd.from_pandas(eager, npartitions=4)
    return lambda eager: partitioned(eager, [3, 0, 4, 5])


@pytest.fixture
def many():
    return dd.from_pandas(MANY, npartitions=4)


@pytest.mark.parametrize(
    "query",
    [
        "df.loc[20:60]",
        "df.loc[15:45]",
        "df.loc[:20]",
        "df.loc[60:]",
        "df.loc[:]",
        "df.loc[-5:500]",
        "df.loc[200:300]",
        "df.loc[50:10]",
        "df.loc[20]",
        "df.loc[[10, 60, 80]]",
        "df.loc[[70, 0, 20, 70]]",
        "df.loc[df.n % 2 == 0]",
        "df.loc[lambda df: df.x > 1]",
        "df.loc[df.word == 'a', 'x']",
        "df.loc[df.word == 'a', ['x', 'n']]",
        "df.loc[20:50, 'word']",
        "df.loc[:, 'x':]",
        "df.loc[:, ['word']]",
        "df.x.loc[20:40]",
        "df.x.loc[df.n > 8]",
        "df.loc[10:70].loc[30:].n.sum()",
    ],
)
def test_loc_on_numbers(split, query):
    check_query(query, split(NUMBERED), NUMBERED)


def test_one_label_gives_a_frame_since_a_lazy_result_cannot_know_that_it_is_unique(split):
    assert_same(split(NUMBERED).loc[30].compute(), NUMBERED.loc[[30]])


@pytest.mark.parametrize("query", ["df.loc['d':'h']", "df.loc['a':'cc']", "df.loc[['c', 'k'], 'n']"])
def test_loc_on_text(any_scheduler, split, query):
    check_query(query, split(LETTERED), LETTERED)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize(
    "query",
    [
        "df.loc['2021']",
        "df.loc['2020-12']",
        "df.loc['2021-01-01']",
        "df.loc['2020-12-31':'2021-01-04']",
        "df.loc[:'2020']",
        "df.loc['2021-01-02 12:00':, 'n']",
    ],
)
def test_a_partial_date_stands_for_its_whole_period(split, zone, query):
    eager = TIMED.tz_localize(zone)
    check_query(query, split(eager), eager)


@pytest.mark.parametrize("query", ["df.loc[20:41]", "df[df.paid].loc[10:50, 'price']", "df.loc[[3, 58]]"])
def test_loc_on_row_numbers(lazy_sales, sales, query):
    check_query(query, lazy_sales, sales)


@pytest.mark.parametrize("key", [35, 500, [10, 35], (slice(None), "nope")], ids=str)
def test_a_missing_label_is_a_key_error(split, key):
    with pytest.raises(KeyError):
        split(NUMBERED).loc[key].compute()


def test_known_divisions_spare_the_other_partitions():
    selected = dd.from_pandas(LETTERED, npartitions=4).loc["f":"i"]
    assert (selected.npartitions, selected.divisions) == (2, ("f", "h", "i"))


@pytest.mark.parametrize(
    "query",
    ["df.tail()", "df.tail(0)", "df.tail(40)", "df.tail(99)", "df.clerk.tail(3)", "df[df.n < 9].tail(4)"],
)
def test_tail_reads_as_far_back_as_it_must(lazy_sales, sales, query):
    check_query(query, lazy_sales, sales)


def test_tail_can_stay_lazy(any_scheduler, split):
    assert split(NUMBERED).tail(7, compute=False).n.sum().compute() == NUMBERED.tail(7).n.sum()


@pytest.mark.parametrize("frac", [0, 0.25, 1])
def test_a_sample_is_a_share_of_distinct_rows(many, frac):
    got = many.sample(frac=frac, random_state=1).compute()
    assert len(got) == pytest.approx(frac * len(MANY), rel=0.2 if frac < 1 else 0)
    assert got.index.is_unique
    assert_same(got, MANY.loc[got.index])


@pytest.mark.parametrize("random_state", [None, 5, np.random.RandomState(5)], ids=["none", "seed", "state"])
def test_a_sample_has_the_same_rows_however_it_is_computed(many, random_state):
    sample = many.sample(frac=0.3, random_state=random_state)
    want = sample.compute()
    assert_same(sample.compute(scheduler="serializing"), want)
    assert_same(sample.compute(optimize_graph=False), want)
    assert_same(pd.concat(sample.partitions[i].compute() for i in range(sample.npartitions)), want)
    for query in ("df[df.n % 3 == 0]", "df.n.sum()", "len(df)", "df.head(7)"):
        check_query(query, sample, want)


def test_the_seed_decides_the_sample(many):
    first, again, other = shoal.compute(*(many.n.sample(frac=0.1, random_state=seed) for seed in (1, 1, 2)))
    assert_same(again, first)
    assert set(other) != set(first)


def test_partitions_are_sampled_independently(many):
    rows = many.sample(frac=0.1, random_state=1).n.compute()
    assert len({frozenset(part % 500) for _, part in rows.groupby(rows // 500)}) == 4


def test_a_sample_with_replacement(many):
    got = many.sample(frac=2, replace=True, random_state=1).compute()
    assert len(got) == pytest.approx(2 * len(MANY), rel=0.1)
    assert_same(got, MANY.loc[got.index])


@pytest.mark.parametrize("frac", [-0.1, 1.5])
def test_an_impossible_share_is_refused(many, frac):
    with pytest.raises(ValueError, match="frac"):
        many.sample(frac=frac).compute()


@pytest.mark.parametrize("options", [{}, {"random_state": 3}, {"random_state": 3, "shuffle": True}], ids=str)
def test_random_split_puts_each_row_in_one_piece(any_scheduler, many, options):
    shares = [0.6, 0.3, 0.1]
    pieces = [piece.compute() for piece in many.random_split(shares, **options)]
    assert [len(piece) / len(MANY) for piece in pieces] == pytest.approx(shares, abs=0.08)
    assert_same(pd.concat(pieces).sort_index(), MANY)
    assert pieces[0].index.is_monotonic_increasing != options.get("shuffle", False)


def test_the_seed_decides_the_split(many):
    first, again, other = (
        many.random_split([0.5, 0.5], random_state=seed)[0].compute() for seed in (1, 1, 2)
    )
    assert_same(again, first)
    assert set(other.n) != set(first.n)


def test_shares_must_add_up_to_one(many):
    with pytest.raises(ValueError, match="frac"):
        many.random_split([0.5, 0.2])
