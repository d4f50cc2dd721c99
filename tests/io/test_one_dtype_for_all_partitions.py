"""A dtype that comes from values must not depend on where the partitions are cut."""

import datetime
from decimal import Decimal

import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, check_query

TIMES = pd.DataFrame({"t": pd.to_datetime(["2020-01-01", "2020-02-01", "2020-03-01", None]), "n": range(4)})


@pytest.mark.parametrize(
    "query", ["df.t.dt.year.astype(str)", "df.n.where(df.n < 3).astype(str)", "df.t.dt.year.dropna()"]
)
def test_one_gap_makes_every_partition_float(query):
    check_query(query, dd.from_pandas(TIMES, npartitions=2), TIMES)


def test_csv_prints_every_partition_alike(tmp_path):
    lazy = dd.from_pandas(TIMES, npartitions=2)
    lazy.assign(year=lazy.t.dt.year).to_csv(tmp_path / "out.csv", single_file=True)
    assert (tmp_path / "out.csv").read_text() == TIMES.assign(year=TIMES.t.dt.year).to_csv()


def test_one_value_has_one_folder(tmp_path):
    lazy = dd.from_pandas(TIMES, npartitions=2)
    lazy.assign(year=lazy.t.dt.year).to_parquet(tmp_path / "out", partition_on="year")
    assert dd.read_parquet(tmp_path / "out", filters=[("year", "==", 2020)]).n.compute().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 2.5, 3.5],
        [Decimal("1.5"), Decimal("2.5"), Decimal("100.25"), Decimal(3)],
        [None, None, datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)],
    ],
    ids=["numbers", "decimals", "dates"],
)
def test_parquet_files_share_one_schema(tmp_path, values):
    parts = dd.from_map(lambda at: pd.DataFrame({"value": values[at : at + 2]}), [0, 2])
    parts.to_parquet(tmp_path / "out", write_index=False)
    assert pd.read_parquet(tmp_path / "out").value.tolist() == values


def test_a_nullable_first_file_does_not_truncate_later_floats(tmp_path):
    frames = [pd.DataFrame({"a": pd.array([1, None])}), pd.DataFrame({"a": [2.7, 3.9]})]
    for number, frame in enumerate(frames):
        frame.to_parquet(tmp_path / f"{number}.parquet")
    assert_same(dd.read_parquet(tmp_path).compute(), pd.concat(frames, ignore_index=True))


def test_appending_what_the_old_type_cannot_hold_is_refused(tmp_path):
    lazy = dd.from_pandas(TIMES, npartitions=2)
    lazy.to_parquet(tmp_path / "out")
    for changed in (lazy.assign(n=lazy.n / 2), lazy.assign(t=lazy.t.dt.tz_localize("UTC"))):
        with pytest.raises(ValueError, match="cannot append"):
            changed.to_parquet(tmp_path / "out", append=True)


def test_a_meta_of_another_sort_names_the_column():
    wrong = dd.from_pandas(TIMES, npartitions=2).map_partitions(
        lambda rows: rows, meta={"t": "M8[us]", "n": "str"}
    )
    with pytest.raises(ValueError, match="'n'"):
        wrong.compute()
