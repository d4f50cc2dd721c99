"""The same programs on threads, processes, Ray and Dask. Most values are too large for a report."""

import collections
import json
import operator

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import shoal
import shoal.array as da
import shoal.bag as db
import shoal.dataframe as dd
from checks import assert_same

pytestmark = pytest.mark.usefixtures("any_executor")
ROWS = 300_000


@pytest.fixture(scope="module")
def trips():
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "rider": random.integers(0, ROWS, ROWS),
            "dock": random.choice([f"dock {number}" for number in range(40)], ROWS),
            "minutes": random.integers(1, 90, ROWS),
            "fare": np.where(random.random(ROWS) < 0.02, np.nan, random.random(ROWS) * 20),
            "start": pd.date_range("2024-01-01", periods=ROWS, freq="min"),
        }
    )


@pytest.fixture(scope="module")
def lazy(trips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trips")
    for part in range(6):
        trips[part * ROWS // 6 : (part + 1) * ROWS // 6].to_parquet(folder / f"{part}.parquet", index=False)
    return lambda: dd.read_parquet(folder)


QUERIES = {
    "filter": lambda df: df[df.fare > df.fare.mean()],
    "describe": lambda df: df[["minutes", "fare"]].describe(),
    "median": lambda df: df.fare.quantile([0.1, 0.5]),
    "few groups": lambda df: df.groupby("dock").agg({"fare": ["mean", "std"], "minutes": "max"}),
    "many groups": lambda df: df.groupby("rider").minutes.sum(),
    "distinct": lambda df: df.rider.drop_duplicates(),
    "sort": lambda df: df.sort_values(["dock", "start"], ascending=[True, False]),
    "index": lambda df: df.set_index("start").loc["2024-02-01":"2024-03-01"].minutes.resample("D").sum(),
    "window": lambda df: df.minutes.rolling(70_000).sum(),
    "running total": lambda df: df[df.index > 120_000].minutes.cumsum(),
    "transform": lambda df: df.groupby("dock").minutes.transform("sum"),
    "apply": lambda df: df.groupby("dock").minutes.apply(lambda own: own.max() - own.iloc[0]),
    "categories": lambda df: df.astype({"dock": "category"}).sort_values("start", ascending=False).dock,
    "objects": lambda df: df[df.minutes < 9].dock.map(str.split),
}


@pytest.mark.parametrize("name", QUERIES)
def test_a_frame_gives_the_answer_of_pandas(name, lazy, trips):
    got, want = QUERIES[name](lazy()).compute(), QUERIES[name](trips)
    assert_same(got.sort_index() if name == "apply" else got, want, rtol=1e-9)


@pytest.mark.parametrize("broadcast", [None, False])
@pytest.mark.parametrize("how", ["inner", "left", "outer"])
def test_joins(how, broadcast, lazy, trips):
    riders = pd.DataFrame({"rider": np.arange(0, 2 * ROWS, 3)}).assign(age=lambda own: own.rider % 70)
    got = (
        lazy()
        .merge(dd.from_pandas(riders, npartitions=3), on="rider", how=how, broadcast=broadcast)
        .compute()
    )
    want = trips.merge(riders, on="rider", how=how)
    assert_same(*(each.sort_values(["rider", "start"], ignore_index=True) for each in (got, want)))


@pytest.mark.parametrize("partitions", [5, 600])
def test_a_shuffle_brings_keys_together_in_their_order(partitions, trips):
    rows = trips[["dock", "start"]][:30_000]
    shuffled = dd.from_pandas(rows, npartitions=partitions).shuffle("dock").persist()
    assert shuffled.npartitions == partitions
    assert shuffled.map_partitions(lambda part: part.dock.nunique()).compute().sum() == 40
    assert_same(
        shuffled.compute().sort_values("dock", kind="stable"), rows.sort_values("dock", kind="stable")
    )


def test_a_sort_within_a_small_memory_budget(lazy, trips):
    with shoal.config.set({"memory-limit": "20MB"}):
        got = lazy().sort_values(["minutes", "start"]).compute()
    assert_same(got, trips.sort_values(["minutes", "start"]))


def test_head_reads_on_past_empty_partitions(lazy, trips):
    assert_same(lazy()[lambda df: df.start > "2024-06-01"].head(), trips[trips.start > "2024-06-01"].head())


def test_a_persisted_frame_answers_many_questions(lazy, trips):
    kept, want = lazy()[lambda df: df.minutes > 30].persist(), trips[trips.minutes > 30]
    assert len(kept) == len(want)
    assert_same(kept.dtypes, want.dtypes)
    assert_same(kept.groupby("dock").fare.median().compute(), want.groupby("dock").fare.median())
    assert_same(kept.compute(), want)
    assert_same(kept.tail(3), want.tail(3))
    assert kept.minutes.sum().compute(scheduler="threads") == want.minutes.sum()


def test_csv_whose_first_rows_mislead(tmp_path):
    pd.DataFrame({"n": range(40_000), "note": "plain"}).to_csv(tmp_path / "0.csv", index=False)
    pd.DataFrame({"n": np.arange(40_000) / 2, "note": "two\nlines"}).to_csv(tmp_path / "1.csv", index=False)
    want = pd.concat([pd.read_csv(tmp_path / f"{part}.csv") for part in range(2)], ignore_index=True)
    got = dd.read_csv(tmp_path / "*.csv", blocksize=100_000)[lambda df: df.n > 5].compute()
    assert_same(got.reset_index(drop=True), want[want.n > 5].reset_index(drop=True))


def test_row_numbers_run_through_a_filtered_file(tmp_path, trips):
    trips[["minutes"]].to_csv(tmp_path / "all.csv", index=False)
    got = dd.read_csv(tmp_path / "all.csv", blocksize=200_000)[lambda df: df.minutes > 20]
    assert_same(got.compute(), trips[["minutes"]][trips.minutes > 20])
    assert_same(got.persist().compute(), trips[["minutes"]][trips.minutes > 20])


def test_writing_and_reading_back(lazy, trips, tmp_path):
    lazy().assign(long=lambda df: df.minutes // 45).to_parquet(tmp_path / "out", partition_on=["long"])
    lazy()[["rider"]].repartition(npartitions=2).to_csv(tmp_path / "one.csv", single_file=True, index=False)
    back = pd.read_parquet(tmp_path / "out").sort_values("start", ignore_index=True)
    assert_same(back[trips.columns], trips)
    assert_same(pd.read_csv(tmp_path / "one.csv"), trips[["rider"]])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one.csv", "out"]


def test_a_function_on_partitions_shares_a_large_argument(lazy, trips):
    table = np.arange(ROWS) * 2

    def look_up(part, table):
        return part.assign(rider=table[part.rider])

    assert_same(lazy().map_partitions(look_up, table).compute(), look_up(trips, table))


def test_delayed_calls_run_once_and_may_change_their_arguments(tmp_path):
    @shoal.delayed
    def load(number):
        with (tmp_path / "loads").open("a") as log:
            log.write(f"{number}\n")
        return np.full(50_000, number)

    shards = [load(number) for number in range(9)]
    total = shoal.delayed(operator.iadd)(shoal.delayed(sum)(shards), 1)
    got, sizes = shoal.compute(total, {"sizes": [shard.size for shard in shards]})
    assert_array_equal(got, np.full(50_000, 37))
    assert sizes == {"sizes": [50_000] * 9}
    assert sorted((tmp_path / "loads").read_text().split()) == list("012345678")


def test_an_exception_keeps_its_type_and_its_line():
    def refuse(number):
        raise LookupError(f"no {number}")

    with pytest.raises(LookupError, match="no 3") as caught:
        shoal.delayed(abs)(shoal.delayed(refuse)(3)).compute()
    assert caught.traceback[-1].name == "refuse"


def test_bags(tmp_path):
    records = [{"user": number % 700, "words": ["a", f"w{number % 13}"]} for number in range(30_000)]
    for part in range(3):
        (tmp_path / f"{part}.json").write_text("\n".join(map(json.dumps, records[part::3])))
    bag = db.read_text(tmp_path / "*.json").map(json.loads).persist()
    words = collections.Counter(word for record in records for word in record["words"])
    assert dict(bag.pluck("words").flatten().frequencies()) == words
    users = collections.Counter(record["user"] for record in records)
    assert dict(bag.groupby(lambda own: own["user"]).map(lambda pair: (pair[0], len(pair[1])))) == users
    assert dict(bag.foldby("user", lambda count, _: count + 1, 0, operator.add, 0)) == users
    assert (
        bag.filter(lambda own: own["user"] == 2).take(2)
        == tuple(r for r in records[::3] if r["user"] == 2)[:2]
    )
    assert bag.to_dataframe().user.sum().compute() == sum(record["user"] for record in records)
    assert bag.count().compute(scheduler="synchronous") == len(records)


def test_arrays(tmp_path):
    values = np.random.default_rng(2).random((600, 400))
    x = da.from_array(values, chunks=(200, 200))
    assert_allclose((x - x.mean(axis=0)).rechunk((600, 50)).T.compute(), (values - values.mean(axis=0)).T)
    assert_allclose((x @ x.T).compute(), values @ values.T)
    assert x[x > 0.5].argmin().compute() == values[values > 0.5].argmin()
    rolled = x.map_overlap(lambda block: np.roll(block, 1, 0), depth=1, boundary="periodic").persist()
    rolled.to_zarr(tmp_path / "rolled.zarr")
    assert_array_equal(da.from_zarr(tmp_path / "rolled.zarr").compute(), np.roll(values, 1, 0))
    assert_array_equal((x * 1j).persist().compute(), values * 1j)


def test_xarray():
    days = pd.date_range("2020-01-01", periods=400)
    warmth = xr.DataArray(np.random.default_rng(3).random((400, 300)), {"time": days}, ("time", "place"))
    lazy = warmth.chunk(time=100, chunked_array_type="shoal")
    xr.testing.assert_allclose(
        lazy.groupby("time.month").mean().compute(), warmth.groupby("time.month").mean()
    )
