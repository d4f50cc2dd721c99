"""Reading and writing on S3."""

import gzip
import io
import multiprocessing
import os
import pickle
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import shoal
import shoal.dataframe as dd
from shoal._files import find, open_file
from shoal._writing import begin_parts, commit_writes, write_part
from shoal.distributed import Client

ROWS = pd.DataFrame({"n": range(12), "x": np.arange(12) / 4, "city": ["Oslo", "São Paulo", "a/b %"] * 4})


def frame(rows=ROWS, npartitions=3):
    return dd.from_pandas(rows, npartitions=npartitions)


def read_parquet(s3, key="data", **options):
    return dd.read_parquet(f"{s3.url}/{key}", storage_options=s3.options, **options)


def to_parquet(s3, rows=ROWS, npartitions=3, **options):
    return frame(rows, npartitions).to_parquet(f"{s3.url}/data", storage_options=s3.options, **options)


@pytest.mark.parametrize(
    ("write", "read", "key", "options"),
    [
        ("to_csv", dd.read_csv, "out/p-*.csv", {"index": False}),
        ("to_csv", dd.read_csv, "p-*.csv.gz", {"index": False}),
        ("to_csv", dd.read_csv, "p-*.csv.zip", {"index": False}),
        ("to_csv", dd.read_csv, "one.csv", {"index": False, "single_file": True}),
        ("to_csv", partial(dd.read_csv, comment="#"), "p-*.csv.gz", {"index": False}),
        ("to_parquet", dd.read_parquet, "a folder/", {}),
        ("to_json", dd.read_json, "out", {}),
        ("to_json", partial(dd.read_json, blocksize=100), "out/*.json", {}),
        ("to_json", dd.read_json, "out/*.json.gz", {}),
        ("to_orc", dd.read_orc, "out", {"write_index": False}),
        ("to_hdf", partial(dd.read_hdf, key="rows"), "one.h5", {"key": "rows"}),
        ("to_hdf", partial(dd.read_hdf, key="rows"), "p-*.h5", {"key": "rows"}),
    ],
)
def test_round_trips(s3, write, read, key, options):
    with shoal.config.set(scheduler="serializing"):
        paths = getattr(frame(), write)(f"{s3.url}/{key}", storage_options=s3.options, **options)
        assert_frame_equal(read(f"{s3.url}/{key}", storage_options=s3.options).compute(), ROWS)
    assert paths == [f"{s3.url}/{key}" for key in s3.objects()]


def test_fixed_widths_and_paths(s3):
    s3.put("t.txt", "a  b\n1  2\n3  4\n")
    rows = dd.read_fwf(f"{s3.url}/t.txt", 6, storage_options=s3.options, include_path_column=True).compute()
    assert rows.to_dict("list") == {"a": [1, 3], "b": [2, 4], "path": [f"{s3.url}/t.txt"] * 2}


def test_partitioned_parquet(s3):
    to_parquet(s3, partition_on="city")
    # What consoles and Hadoop leave behind.
    for key in ("data/", "data/city=Oslo/", "data/city=Rome/", "data/_SUCCESS"):
        s3.put(key, "")
    rows = read_parquet(s3).compute().sort_index()
    assert_frame_equal(rows, ROWS.astype({"city": "category"}))
    assert read_parquet(s3, "data/city=Oslo").columns.tolist() == ["n", "x"]
    assert read_parquet(s3, "data/city=O*/*.parquet").city.compute().tolist() == ["Oslo"] * 4
    assert read_parquet(s3, filters=[("city", "==", "a/b %")]).n.compute().tolist() == [2, 5, 8, 11]


def test_parts_are_given_one_schema(s3):
    to_parquet(s3, pd.DataFrame({"v": pd.Series([None, None, b"a", b"b"], dtype=object)}), 2)
    assert [pa.parquet.read_schema(io.BytesIO(data)).field("v").type for data in s3.objects().values()] == [
        pa.binary()
    ] * 2


def test_parquet_fetches_a_row_group_in_one_request_and_skips_the_rest(s3):
    rows = pd.DataFrame({"n": range(200_000), "x": np.random.default_rng(0).random(200_000), "k": 7})
    s3.put("data", rows.to_parquet(row_group_size=50_000))
    lazy = read_parquet(s3)
    s3.requests.clear()
    assert_frame_equal(lazy[lazy.n >= 150_000].compute(), rows[150_000:])
    assert len(s3.requests) == 1


def test_patterns(s3):
    for key in ("a/10.csv", "a/2.csv", "a/.3.csv", "a/b/4.csv", "ab/5.csv", "c/6.csv", "c/[x].csv"):
        s3.put(key, "n\n")
    s3.put("a/.hidden/7.csv", "n\n")

    def keys(pattern):
        return [file.path.removeprefix(f"{s3.url}/") for file in find(f"{s3.url}/{pattern}", s3.options)]

    assert keys("a/*.csv") == ["a/2.csv", "a/10.csv"]
    assert keys("a/**/?.csv") == ["a/2.csv", "a/b/4.csv"]
    assert keys("c/[x].csv") == ["c/[x].csv"]
    s3.requests.clear()
    assert keys("a*/[2-9].csv") == ["a/2.csv", "ab/5.csv"]
    assert not any("prefix=c" in request for request in s3.requests)
    with pytest.raises(FileNotFoundError, match="no file matches"):
        keys("*.csv")
    with pytest.raises(FileNotFoundError, match=r"a/1\.csv: there is no such file"):
        keys("a/1.csv")
    with pytest.raises(IsADirectoryError):
        keys("a")


def test_more_keys_than_fit_in_a_page(s3):
    for number in range(1_050):
        s3.put(f"many/{number}.csv", f"{number}\n")
    rows = dd.read_csv(f"{s3.url}/many/*.csv", names=["n"], storage_options=s3.options)
    assert rows.npartitions == 1_050
    assert rows.partitions[995:].n.compute().tolist() == [*range(995, 1_050)]
    assert len(find(f"{s3.url}/many", s3.options, "**")) == 1_050


def test_throttling_and_broken_answers_are_retried(s3):
    faults = [s3.fail(f"^{method} ", times=2) for method in ("HEAD", "GET", "PUT", "COPY", "POST")]
    to_parquet(s3)
    faults.append(s3.fail(r"^GET .*\.parquet", status=None, times=2))
    assert_frame_equal(read_parquet(s3).compute(), ROWS)
    assert [fault.injected for fault in faults] == [2] * 6


def _write_bytes(s3, content):
    write, (name,) = begin_parts(f"{s3.url}/big-*", 1, "", "replace", None, s3.options)
    part = shoal.delayed(write_part)(write.commit, name, lambda path: Path(path).write_bytes(content))
    return commit_writes(write, [part], compute=True)


def test_a_large_file_goes_up_in_parts_and_comes_down_in_ranges(s3):
    content = os.urandom(17 << 20)
    s3.fail("partNumber=2", times=1)
    assert _write_bytes(s3, content) == [f"{s3.url}/big-0"]
    assert sum("partNumber" in request for request in s3.requests) == 4
    (file,) = pickle.loads(pickle.dumps(find(f"{s3.url}/big-0", s3.options)))
    with open_file(file) as opened:
        assert opened.read() == content
        for position in (5, 9 << 20, 300_000, len(content) - 3, len(content) + 1):
            opened.seek(position)
            assert opened.read(100_000) == content[position : position + 100_000]


def test_a_failed_multipart_upload_is_aborted(s3):
    s3.put("big-0", "old")
    s3.fail("partNumber=2", status=400)
    with pytest.raises(OSError, match="400"):
        _write_bytes(s3, bytes(9 << 20))
    assert (s3.objects(), s3.open_uploads()) == ({"big-0": b"old"}, 0)


def test_csv_in_blocks(s3):
    rows = pd.DataFrame({"n": range(150_000), "text": "two\nlines"})
    s3.put("t.csv", rows.to_csv(index=False))
    lazy = dd.read_csv(f"{s3.url}/t.csv", blocksize="500kB", storage_options=s3.options)
    assert lazy.npartitions > 3
    assert_frame_equal(lazy.compute(), rows)


def test_a_failed_upload_leaves_the_old_objects(s3):
    to_parquet(s3)
    before = s3.objects()
    s3.fail(r"^PUT .*part\.1", status=403)
    with pytest.raises(PermissionError, match=f"{s3.url}/data"):
        to_parquet(s3, ROWS[:4], 2, overwrite=True)
    assert s3.objects() == before


def test_a_failed_append_adds_nothing(s3):
    to_parquet(s3)
    before = s3.objects()
    s3.fail(r"^COPY .*part\.4", status=403)
    with pytest.raises(PermissionError):
        to_parquet(s3, append=True)
    assert s3.objects() == before


@pytest.mark.parametrize("request_", [r"^COPY .*part\.1", "^POST .*delete"])
def test_a_commit_that_stops_halfway_is_detected(s3, request_):
    to_parquet(s3)
    s3.fail(request_, status=403)
    with pytest.raises(PermissionError):
        to_parquet(s3, ROWS[:4], 2, overwrite=True)
    s3.faults.clear()
    with pytest.raises(OSError, match="has not finished") as caught:
        read_parquet(s3)
    kept = str(caught.value).rpartition(f"{s3.url}/")[2]
    assert_frame_equal(read_parquet(s3, kept).compute(), ROWS[:4])
    to_parquet(s3, ROWS[:6], 2, overwrite=True)
    assert_frame_equal(read_parquet(s3).compute(), ROWS[:6])


def test_overwrite_and_append(s3):
    to_parquet(s3)
    with pytest.raises(ValueError, match="left from an earlier write"):
        to_parquet(s3, npartitions=2)
    doubled = read_parquet(s3).assign(n=lambda rows: rows.n * 2).repartition(npartitions=1)
    doubled.to_parquet(f"{s3.url}/data", overwrite=True, storage_options=s3.options)
    to_parquet(s3, npartitions=1, append=True)
    assert [*s3.objects()] == ["data/part.0.parquet", "data/part.1.parquet"]
    assert read_parquet(s3).n.compute().tolist() == [*ROWS.n * 2, *ROWS.n]
    for stranger in ("data/customers.parquet", "data/notes/1.txt"):
        s3.put(stranger, "mine")
        with pytest.raises(ValueError, match="not part of the dataset"):
            to_parquet(s3, overwrite=True)


def test_adding_to_single_files(s3):
    for key in ("a", "b"):
        frame().n.to_csv(
            f"{s3.url}/t.gz", True, mode="a", header=False, index=False, storage_options=s3.options
        )
        frame().to_hdf(f"{s3.url}/t.h5", key, storage_options=s3.options)
    assert gzip.decompress(s3.objects()["t.gz"]).split() == [b"%d" % n for n in ROWS.n] * 2
    assert len(dd.read_hdf(f"{s3.url}/t.h5", "*", storage_options=s3.options)) == 24


def test_nothing_is_written_until_computed(s3):
    task = to_parquet(s3, compute=False)
    assert not s3.objects()
    assert task.compute() == [f"{s3.url}/{key}" for key in s3.objects()]
    assert_frame_equal(read_parquet(s3).compute(), ROWS)


@pytest.mark.parametrize("content", ["n\n2\n", "n\n", ""])
def test_an_object_that_changed_is_refused(s3, content):
    s3.put("t.csv", "n\n1\n")
    rows = dd.read_csv(f"{s3.url}/*.csv", storage_options=s3.options)
    s3.put("t.csv", content)
    with pytest.raises(OSError, match="changed after it was opened"):
        rows.compute()


def test_damaged_objects(s3):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("t.csv", "n\n1\n")
    for key, content in {"t.gz": gzip.compress(b"n\n1\n" * 99), "t.zip": archive.getvalue()}.items():
        s3.put(key, content[:-12])
        with pytest.raises(OSError, match=f"{s3.url}/{key}"):
            dd.read_csv(f"{s3.url}/{key}", storage_options=s3.options).compute()
    for content in (b"", ROWS.to_parquet()[:-5]):
        s3.put("data", content)
        with pytest.raises(ValueError, match="cannot be read as Parquet"):
            read_parquet(s3)


def test_with_a_client(s3):
    with Client(n_workers=2) as client:
        frame().map_partitions(lambda rows: rows).to_parquet(f"{s3.url}/data", storage_options=s3.options)
        assert_frame_equal(read_parquet(s3).map_partitions(lambda rows: rows).compute(), ROWS)
        (file,) = find(f"{s3.url}/data/*0.parquet", s3.options)
        assert client.submit(lambda: open_file(file).read(4)).result() == b"PAR1"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_fork(s3):
    s3.put("t", "bytes")
    (file,) = find(f"{s3.url}/t", s3.options)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(open_file(file).read() != b"bytes"), daemon=True
    )
    child.start()
    child.join(20)
    assert child.exitcode == 0


def test_files_need_neither_pandas_nor_pyarrow():
    program = (
        "import sys, shoal._writing, shoal._stores; sys.exit(bool({'pandas', 'pyarrow'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
