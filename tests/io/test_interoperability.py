"""DuckDB and Dask read what Shoal writes, and the reverse."""

import pandas as pd
import pytest
from io_cases import COLUMNS, assert_same_rows, through_pandas, with_index

import shoal.dataframe as dd
from checks import assert_same, partitioned

EVERY_DTYPE = pd.DataFrame({"n": range(6), **COLUMNS})
KEYED = pd.DataFrame({"n": range(6), "key": ["a/b", "plain", "é ="] * 2, "year": [2020, 2021] * 3})


@pytest.fixture
def duckdb():
    with pytest.importorskip("duckdb").connect() as connection:
        yield connection


@pytest.fixture
def dask_frames():
    # Otherwise Dask turns every object column into text.
    with pytest.importorskip("dask").config.set({"dataframe.convert-string": False}):
        yield pytest.importorskip("dask.dataframe")


@pytest.fixture
def written(tmp_path):
    """The same frame in a folder that Shoal wrote, and in one that pandas wrote."""
    ours, theirs = tmp_path / "shoal", tmp_path / "pandas"
    partitioned(EVERY_DTYPE, [3, 3]).to_parquet(ours, write_index=False)
    theirs.mkdir()
    for number, part in enumerate([EVERY_DTYPE[:3], EVERY_DTYPE[3:]]):
        part.to_parquet(theirs / f"part.{number}.parquet", index=False)
    return ours, theirs


def test_duckdb_reads_every_dtype(duckdb, written):
    got, want = (duckdb.read_parquet(f"{folder}/*.parquet").order("n").df() for folder in written)
    assert_same(got, want)


def test_dask_reads_every_dtype(dask_frames, written):
    got, want = (dask_frames.read_parquet(folder).compute().reset_index(drop=True) for folder in written)
    assert_same(got, want)


@pytest.mark.parametrize("kind", ["default", "unnamed with repeats", "text"])
def test_an_index_crosses_to_dask_and_back(dask_frames, tmp_path, kind):
    eager = with_index(kind)
    partitioned(eager, [3, 3]).to_parquet(tmp_path / "shoal")
    assert_same(dask_frames.read_parquet(tmp_path / "shoal").compute(), eager)
    dask_frames.from_pandas(eager, npartitions=2, sort=False).to_parquet(tmp_path / "dask")
    assert_same(dd.read_parquet(tmp_path / "dask").compute(), eager)


def test_both_read_hive_folders(duckdb, dask_frames, tmp_path):
    partitioned(KEYED, [3, 3]).to_parquet(tmp_path, partition_on=["year", "key"], write_index=False)
    assert_same_rows(duckdb.read_parquet(f"{tmp_path}/**/*.parquet", hive_partitioning=True).df(), KEYED)
    assert_same_rows(dask_frames.read_parquet(tmp_path).compute(), KEYED)


def test_reading_what_dask_wrote(dask_frames, tmp_path):
    eager = EVERY_DTYPE.loc[:, EVERY_DTYPE.dtypes.map(str) != "object"]
    dask_frames.from_pandas(eager, npartitions=2).to_parquet(tmp_path, write_metadata_file=True)
    assert_same(dd.read_parquet(tmp_path).compute(), through_pandas(eager))


def test_reading_what_duckdb_wrote(duckdb, tmp_path):
    path = tmp_path / "table.parquet"
    duckdb.sql(
        "SELECT i AS n, nullif(i, 2)::INTEGER AS gappy, 'w' || i % 2 AS word, i::DECIMAL(9, 2) AS price, "
        "DATE '2020-02-28' + i::INTEGER AS day, TIMESTAMP '2020-01-01' + to_hours(i) AS moment, "
        "[i, i + 1] AS pair, {'half': i / 2} AS nested FROM range(5) AS numbers(i)"
    ).write_parquet(str(path))
    assert_same(dd.read_parquet(path).compute(), pd.read_parquet(path))


def test_reading_hive_folders_that_duckdb_wrote(duckdb, tmp_path):
    duckdb.from_df(KEYED).write_parquet(str(tmp_path / "out"), partition_by=["year", "key"])
    assert_same_rows(dd.read_parquet(tmp_path / "out").compute(), KEYED)
