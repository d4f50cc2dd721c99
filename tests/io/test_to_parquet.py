import os

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from io_cases import (
    CODECS,
    COLUMNS,
    INDEXES,
    MISSING_FOLDER,
    assert_same_rows,
    contents,
    through_pandas,
    with_column,
    with_index,
)

import shoal
import shoal.dataframe as dd
from checks import assert_same, partitioned

VISITS = pd.DataFrame({"n": range(12), "shop": list("abc") * 4, "year": [2020] * 5 + [2021] * 7})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def visits():
    return dd.from_pandas(VISITS, npartitions=3)


def assert_holds(folder, want):
    assert_same(dd.read_parquet(folder).compute(), want)
    assert_same(pd.read_parquet(folder), want)


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_dtype_survives(out, kind):
    eager = with_column(kind)
    partitioned(eager, [3, 3]).to_parquet(out)
    assert_holds(out, through_pandas(eager))
    assert pq.read_table(out)["value"].to_pylist() == pa.Table.from_pandas(eager)["value"].to_pylist()


@pytest.mark.parametrize("kind", INDEXES)
def test_an_index_survives(out, kind):
    eager = with_index(kind)
    partitioned(eager, [2, 0, 4]).to_parquet(out)
    assert_holds(out, through_pandas(eager))


def test_row_numbers_survive_a_filter(out, write):
    lazy = dd.read_csv(write(VISITS.to_csv(index=False)), blocksize=40)
    lazy[lazy.shop != "b"].to_parquet(out)
    assert_holds(out, VISITS[VISITS.shop != "b"])


def test_write_index_false_stores_the_columns_alone(out):
    eager = with_index("text")
    partitioned(eager, [2, 4]).to_parquet(out, write_index=False)
    assert pq.read_schema(out / "part.0.parquet").names == list(eager.columns)
    assert_holds(out, eager.reset_index(drop=True))


def test_each_partition_is_a_numbered_file(any_scheduler, out, visits):
    visits.to_parquet(out)
    assert sorted(contents(out)) == ["part.0.parquet", "part.1.parquet", "part.2.parquet"]
    assert_same(pd.read_parquet(out / "part.1.parquet"), VISITS[4:8])


def test_a_frame_without_rows_keeps_its_columns(out, visits):
    visits[visits.n < 0].to_parquet(out, write_index=False)
    assert_holds(out, VISITS[:0])


def test_missing_parent_folders_are_made(out, visits):
    dd.to_parquet(visits, str(out / "a" / "b"))
    assert_holds(out / "a" / "b", VISITS)


@pytest.mark.parametrize("options", [{}, *({"compression": codec} for codec in CODECS)], ids=str)
def test_compression(tmp_path, out, visits, options):
    def codec(path):
        return pq.read_metadata(path).row_group(0).column(0).compression

    visits.to_parquet(out, **options)
    VISITS.to_parquet(tmp_path / "pandas.parquet", **options)
    assert codec(out / "part.0.parquet") == codec(tmp_path / "pandas.parquet")
    assert_holds(out, VISITS)


def test_statistics_are_written_for_readers_to_prune_by(out, visits):
    visits.to_parquet(out, write_index=False)
    statistics = pq.read_metadata(out / "part.1.parquet").row_group(0).column(0).statistics
    assert (statistics.min, statistics.max) == (4, 7)


def test_name_function(out, visits):
    visits.to_parquet(out, name_function=lambda number: f"visits-{number:02}.parquet")
    assert sorted(contents(out)) == ["visits-00.parquet", "visits-01.parquet", "visits-02.parquet"]
    assert_holds(out, VISITS)


def test_a_name_function_that_repeats_itself_is_refused(out, visits):
    with pytest.raises(ValueError, match="name_function"):
        visits.to_parquet(out, name_function=lambda _: "same.parquet")


def test_compute_false_writes_nothing_until_computed(any_scheduler, tmp_path, out, visits):
    pending = visits.to_parquet(out, compute=False)
    assert not contents(tmp_path)
    _, total = shoal.compute(pending, visits.n.sum())
    assert total == VISITS.n.sum()
    assert_holds(out, VISITS)


@pytest.mark.parametrize("keys", ["shop", ["year"], ["year", "shop"]], ids=str)
def test_partition_on_makes_the_folders_that_pandas_makes(any_scheduler, tmp_path, out, visits, keys):
    def folders(root):
        return {os.path.dirname(name) for name in contents(root)}

    visits.to_parquet(out, partition_on=keys, write_index=False)
    VISITS.to_parquet(tmp_path / "pandas", partition_cols=keys)
    assert folders(out) == folders(tmp_path / "pandas")
    assert not set(pq.read_schema(next(out.rglob("*.parquet"))).names) & set(pd.Series(keys))
    assert_same_rows(dd.read_parquet(out).compute(), VISITS)
    assert_same_rows(pd.read_parquet(out), VISITS)


@pytest.mark.parametrize("key", ["a/b", "..", "../../up", "/", "", "x=y", "a%2Fb", "é +\\", None], ids=repr)
def test_any_partition_value_is_one_folder_inside_the_dataset(tmp_path, key):
    out = tmp_path / "a" / "b" / "out"
    eager = pd.DataFrame({"n": [0, 1], "key": ["plain", key]})
    dd.from_pandas(eager, npartitions=1).to_parquet(out, partition_on="key", write_index=False)
    assert [(tmp_path / name).parent.parent for name in contents(tmp_path)] == [out, out]
    assert (out / f"key={MISSING_FOLDER}").exists() == (key is None)
    assert_same_rows(dd.read_parquet(out).compute(), eager)
    as_text = ds.partitioning(pa.schema({"key": pa.string()}), flavor="hive")
    assert_same_rows(ds.dataset(out, partitioning=as_text).to_table().to_pandas(), eager)


def test_append_continues_the_numbering_and_leaves_old_files_alone(out, visits):
    visits.to_parquet(out, write_index=False)
    before = contents(out)
    visits.partitions[:2].to_parquet(out, write_index=False, append=True)
    assert sorted(contents(out)) == [f"part.{number}.parquet" for number in range(5)]
    assert before.items() <= contents(out).items()
    assert_holds(out, pd.concat([VISITS, VISITS[:8]], ignore_index=True))


def test_append_starts_a_dataset_and_adds_to_its_folders(out, visits):
    for offset in (0, 100):
        visits.assign(n=visits.n + offset).to_parquet(
            out, partition_on="year", write_index=False, append=True
        )
    assert_same_rows(dd.read_parquet(out).compute(), pd.concat([VISITS, VISITS.assign(n=VISITS.n + 100)]))


@pytest.mark.parametrize("change", [{"extra": 1}, {"year": "text"}], ids=str)
def test_appending_other_columns_is_refused(out, visits, change):
    visits.to_parquet(out, write_index=False)
    before = contents(out)
    with pytest.raises(ValueError, match=next(iter(change))):
        visits.assign(**change).to_parquet(out, write_index=False, append=True)
    assert contents(out) == before


@pytest.mark.parametrize("earlier", [{}, {"partition_on": "shop"}], ids=str)
def test_overwrite_leaves_only_the_new_files(tmp_path, out, visits, earlier):
    visits.to_parquet(out, **earlier)
    (out / "_SUCCESS").touch()
    visits.partitions[0].to_parquet(out, overwrite=True)
    assert list(tmp_path.rglob("*.parquet")) == [out / "part.0.parquet"]
    assert_holds(out, VISITS[:4])


def test_overwrite_the_dataset_that_is_being_read(any_scheduler, out, visits):
    visits.to_parquet(out)
    stored = dd.read_parquet(out)
    stored.assign(n=stored.n - stored.n.max()).repartition(npartitions=2).to_parquet(out, overwrite=True)
    assert_holds(out, VISITS.assign(n=VISITS.n - VISITS.n.max()))


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"partition_on": "shpo"}, "shpo"),
        ({"compression": "squeeze"}, "(?i)squeeze"),
        ({"append": True, "overwrite": True}, "overwrite"),
        ({"write_indx": False}, "write_indx"),
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(tmp_path, out, visits, options, culprit):
    with pytest.raises((KeyError, ValueError, TypeError, NotImplementedError), match=culprit):
        visits.to_parquet(out, **options)
    assert not contents(tmp_path)
