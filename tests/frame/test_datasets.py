import pandas as pd
import pytest

import shoal
from checks import assert_same, check_query, run_python

THREE_DAYS = {"start": "2000-01-01", "end": "2000-01-04", "freq": "1min"}


def three_days(**options):
    return shoal.datasets.timeseries(**THREE_DAYS, **options)


def test_the_default_is_a_reading_a_second_and_a_partition_a_day():
    lazy = shoal.datasets.timeseries()
    assert lazy.divisions == tuple(pd.date_range("2000-01-01", "2000-01-31"))
    assert lazy.dtypes.astype(str).to_dict() == {"name": "str", "id": "int64", "x": "float64", "y": "float64"}
    assert list(lazy.columns) == ["name", "id", "x", "y"]
    assert len(lazy.partitions[29]) == 86_400


@pytest.mark.parametrize(("partition_freq", "count"), [("1D", 3), ("6h", 12)])
def test_the_index_runs_up_to_the_end_inside_the_divisions(partition_freq, count):
    lazy = three_days(partition_freq=partition_freq)
    index = lazy.compute().index
    assert index.name == "timestamp"
    assert index.tolist() == pd.date_range(**THREE_DAYS, inclusive="left").tolist()
    assert lazy.npartitions == count
    assert [lazy.partitions[i].compute().index[0] for i in range(count)] == list(lazy.divisions[:-1])


def test_the_distributions():
    readings = three_days(seed=1).compute()
    assert readings.name.nunique() == 26
    assert "Alice" in set(readings.name)
    assert (readings.id.mean(), readings.id.var()) == pytest.approx((1_000, 1_000), rel=0.1)
    for column in (readings.x, readings.y):
        assert column.between(-1, 1).all()
        assert column.quantile([0.1, 0.5, 0.9]).tolist() == pytest.approx([-0.8, 0, 0.8], abs=0.07)
    assert abs(readings.x.corr(readings.y)) < 0.07
    # No partition repeats another's numbers.
    assert readings.x.is_unique


@pytest.mark.parametrize("seed", [None, 0, 42])
@pytest.mark.parametrize(
    "query",
    [
        "df.y",
        "df[['x', 'name']]",
        "df[df.name == 'Alice'].id",
        "df.loc['2000-01-02 10:00':'2000-01-03 02:00']",
        "df.head(3)",
        "df.tail(3)",
        "df.groupby('name').id.sum()",
    ],
)
def test_every_query_sees_the_same_data(any_scheduler, seed, query):
    lazy = three_days(seed=seed)
    check_query(query, lazy, lazy.compute(optimize_graph=False))


def test_the_seed_decides_the_data():
    assert_same(three_days(seed=1).compute(), three_days(seed=1).persist().compute())
    totals = shoal.compute(*(three_days(seed=seed).x.sum() for seed in (1, 2, None, None)))
    assert len(set(totals)) == 4


def test_a_seed_gives_the_same_data_in_another_process():
    program = f"import shoal; print(shoal.datasets.timeseries(**{THREE_DAYS}, seed=7).compute().x.sum())"
    assert float(run_python(program)) == three_days(seed=7).compute().x.sum()


def test_chosen_columns():
    readings = three_days(dtypes={"size": float, "kind": "category", "count": int, "who": str}).compute()
    want = {"size": "float64", "kind": "category", "count": "int64", "who": "str"}
    assert readings.dtypes.astype(str).to_dict() == want
