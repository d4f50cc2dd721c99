"""Keywords of Dask's readers and writers that pandas lacks."""

import os

import fsspec
import numpy as np
import pandas as pd
import pyarrow.dataset
import pytest

import shoal.dataframe as dd
from checks import assert_same

ROWS = pd.DataFrame({"k": list("abab"), "x": [1.0, np.nan, 3.0, 4.0]}, pd.Index([5, 6, 7, 8], name="at"))


@pytest.fixture
def lazy():
    return dd.from_pandas(ROWS, npartitions=2)


@pytest.mark.parametrize("partition_on", [None, "k"])
def test_pyarrow_finds_every_row_through_the_metadata_file(lazy, tmp_path, partition_on):
    (tmp_path / "notes.txt").touch()
    for rows in (lazy.assign(x=0.0), lazy):
        rows.to_parquet(tmp_path, write_metadata_file=True, partition_on=partition_on)
    found = pyarrow.dataset.parquet_dataset(tmp_path / "_metadata").to_table().to_pandas()
    assert_same(found.x.sort_index(), ROWS.x)


def test_an_append_cannot_write_the_metadata_file(lazy, tmp_path):
    lazy.to_parquet(tmp_path)
    with pytest.raises(NotImplementedError, match="append cannot write _metadata"):
        lazy.to_parquet(tmp_path, append=True, write_metadata_file=True)


def test_reading_parquet(lazy, tmp_path):
    lazy.to_parquet(tmp_path, write_metadata_file=True)
    (tmp_path / "part.0.parquet.crc").touch()
    assert_same(dd.read_parquet(sorted(tmp_path.iterdir())).compute(), ROWS)
    assert_same(dd.read_parquet(tmp_path, index=False).compute(), ROWS.reset_index())
    assert_same(dd.read_parquet(tmp_path, categories=["k"]).compute(), ROWS.astype({"k": "category"}))
    assert_same(dd.read_parquet(tmp_path, filters=[("x", "is", None)]).compute(), ROWS[ROWS.x.isna()])
    assert_same(dd.read_parquet(tmp_path, parquet_file_extension=".1.parquet").compute(), ROWS.iloc[2:])


def test_a_filesystem_object(lazy, tmp_path):
    memory = fsspec.filesystem("memory")
    lazy.to_parquet(tmp_path, filesystem=memory)
    assert not os.listdir(tmp_path)
    assert_same(dd.read_parquet(tmp_path, filesystem=memory).compute(), ROWS)
    memory.rm(str(tmp_path), recursive=True)


def test_csv_keywords(lazy, tmp_path):
    path = tmp_path / "rows.csv"
    lazy.to_csv(path, single_file=True, mode="x")
    with pytest.raises(FileExistsError):
        lazy.to_csv(path, single_file=True, mode="x")
    rows = dd.read_csv(path, blocksize=20, include_path_column=True, converters={"path": os.path.basename})
    assert rows.npartitions == 2
    assert_same(rows.compute(), ROWS.reset_index().assign(path=pd.Categorical(["rows.csv"] * 4)))
