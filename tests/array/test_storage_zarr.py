"""Zarr, against zarr-python in both directions."""

import os
import signal
import subprocess
import sys

import numcodecs
import numpy as np
import pytest
import zarr
from array_checks import assert_same, lazy
from numpy.testing import assert_array_equal
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, GzipCodec, TransposeCodec

import shoal
import shoal.array as da
from shoal.distributed import Client

VALUES = np.random.default_rng(0).normal(size=(11, 9, 4)) * 50
V2 = {"zarr_format": 2}
NATIVE = {
    "default": ("f8", {}),
    "v2": ("f4", V2),
    "blosc": ("i4", {"compressors": BloscCodec(cname="lz4", shuffle="bitshuffle")}),
    "v2-blosc": ("i2", V2 | {"compressors": numcodecs.Blosc()}),
    "v2-blosc-bytes": ("i1", V2 | {"compressors": numcodecs.Blosc("zstd", shuffle=-1)}),
    "gzip-crc": ("i8", {"compressors": [GzipCodec(), Crc32cCodec()]}),
    "v2-zlib": ("f2", V2 | {"compressors": numcodecs.Zlib()}),
    "raw": ("?", {"compressors": None}),
    "v2-bool": ("?", V2),
    "shards": ("f8", {"shards": (4, 6, 4), "fill_value": np.nan}),
    "transposed": ("f8", {"filters": [TransposeCodec(order=(2, 0, 1))]}),
    "v2-f-order": ("f8", V2 | {"order": "F", "chunk_key_encoding": {"name": "v2", "separator": "/"}}),
    "big-endian": ("c16", {"serializer": BytesCodec(endian="big")}),
    "v2-big-endian": (">i4", V2 | {"fill_value": 7}),
    "v2-big-complex": (">c8", V2 | {"fill_value": complex(np.nan, -np.inf)}),
    "v2-no-fill": ("f8", V2 | {"fill_value": None}),
}
DELEGATED = {
    "dates": ("M8[s]", {}),
    "v2-text": ("U5", V2),
    "strings": ("T", {}),
    "v2-delta": ("i4", V2 | {"filters": [numcodecs.Delta("i4")], "compressors": numcodecs.LZ4()}),
}
KINDS = pytest.mark.parametrize("kind", NATIVE | DELEGATED)


def example(kind):
    dtype, options = (NATIVE | DELEGATED)[kind]
    values = VALUES + 1j * VALUES[::-1] if "c" in dtype else VALUES if "f" in dtype else VALUES.astype(int)
    return values.astype(dtype), {"chunks": (4, 3, 4), **options}


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.zarr"


@KINDS
def test_reads_what_zarr_python_writes(path, kind):
    values, options = example(kind)
    stored = zarr.create_array(path, shape=values.shape, dtype=values.dtype, **options)
    stored[:7, 1:] = values[:7, 1:]
    x, wanted = da.from_zarr(path), stored[:]
    assert x.chunksize == stored.chunks
    assert x.dtype.name == wanted.dtype.name
    for index in (..., np.s_[1:10:5, ::-2, 1], np.s_[4:8, 3:6], np.s_[3:3], np.s_[5, 2:8, 1:3]):
        assert_array_equal(x[index].compute(), wanted[index])


@KINDS
def test_zarr_python_reads_what_is_written(path, kind):
    values, options = example(kind)
    da.from_array(values, ((1, 7, 3), 5, -1)).to_zarr(path, **options)
    stored = zarr.open_array(path)
    assert_array_equal(stored[:], values)
    wanted = zarr.create_array({}, shape=values.shape, dtype=values.dtype, **options)
    # Floats have a quicker level of zstd by default.
    ours, theirs = (
        repr(own.metadata.to_dict()).replace("'level': 1", "'level': 0") for own in (stored, wanted)
    )
    assert ours == theirs


@pytest.mark.parametrize("kind", NATIVE)
def test_common_arrays_are_read_without_zarr_python(path, kind, monkeypatch):
    values, options = example(kind)
    zarr.create_array(path, data=values, **options)
    monkeypatch.setitem(sys.modules, "zarr", None)
    assert_array_equal(da.from_zarr(path).compute(), values)


def test_plain_use_imports_no_other_library(path):
    program = f"""
import sys, shoal.array as da
da.full((5, 5), 2.0, chunks=2).to_zarr({str(path)!r}, shards=(4, 4), attributes=dict(unit="K"))
assert da.from_zarr({str(path)!r}).sum().compute() == 50
assert not {{"zarr", "pandas", "h5py"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert dict(zarr.open_array(path).attrs) == {"unit": "K"}


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_no_axes_or_no_values(path, version, shape):
    values = np.full(shape, 2.5)
    zarr.create_array(path, data=values, zarr_format=version)
    assert_same(da.from_zarr(path), values)
    assert_same(
        da.to_zarr(da.from_zarr(path) + 1, path, mode="w", zarr_format=version, return_stored=True),
        values + 1,
    )
    assert_array_equal(zarr.open_array(path)[...], values + 1)


@pytest.mark.parametrize("seed", range(8))
def test_any_chunks_are_written_and_read(path, seed):
    rng = np.random.default_rng(seed)
    stored = {"chunks": tuple(rng.integers(1, 13, 3))} if seed % 2 else {}
    lazy(VALUES, rng).to_zarr(path, **stored)
    assert_array_equal(zarr.open_array(path)[:], VALUES)
    x = da.from_zarr(path, chunks=(5, None, 3))
    assert x.chunksize == (5, 9, 3)
    assert_same(x, VALUES)


def test_many_tasks_write_whole_chunks(path):
    values = np.arange(1500 * 1100.0).reshape(1500, 1100)
    da.from_array(values, (333, 777)).to_zarr(path, chunks=(190, 210))
    assert_array_equal(zarr.open_array(path)[:], values)


def test_chunks_of_the_fill_value_are_left_out_unless_asked_for(path):
    x = da.from_array(np.array([0.0, 0.0, -0.0, 0.0, 1.0]), 2)
    x.to_zarr(path)
    assert sorted(os.listdir(path / "c")) == ["1", "2"]
    x.to_zarr(path, overwrite=True, config={"write_empty_chunks": True})
    assert sorted(os.listdir(path / "c")) == ["0", "1", "2"]


@pytest.mark.parametrize("kind", ["default", "v2-blosc", "gzip-crc", "raw", "shards", "v2-delta"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_corrupt_chunk_is_named(path, kind, kept):
    values, options = example(kind)
    name = zarr.create_array(path, data=values, **options).metadata.encode_chunk_key((1, 0, 0))
    content = (path / name).read_bytes()
    (path / name).write_bytes(content[: int(len(content) * kept)])
    # numcodecs does not always notice that blosc's data is cut short.
    for source in [path] if "blosc" in kind else [path, zarr.open_array(path)]:
        with pytest.raises(ValueError, match=r"x\.zarr.* the block \[.*\] is corrupt"):
            da.from_zarr(source)[4:, 1].compute()
    assert_same(da.from_zarr(path)[:4], values[:4])


def test_what_is_not_an_array_is_not_read(path):
    with pytest.raises(FileNotFoundError, match="no Zarr array"):
        da.from_zarr(path)
    zarr.open_group(path).create_array("a", data=VALUES)
    with pytest.raises(ValueError, match="component="):
        da.from_zarr(path)
    with pytest.raises(ValueError, match="version 3"):
        da.from_zarr(path, "a", zarr_format=2)
    (path / "a/zarr.json").write_text("{")
    with pytest.raises(ValueError, match="not Zarr metadata"):
        da.from_zarr(path, "a")


def test_an_array_is_replaced_by_one_made_from_it(path):
    da.from_array(VALUES, 2).to_zarr(path, **V2)
    old = da.from_zarr(path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        old.to_zarr(path)
    (old[::-1] + 1).rechunk(-1).to_zarr(path, overwrite=True)
    assert_array_equal(zarr.open_array(path)[:], VALUES[::-1] + 1)
    assert sorted(os.listdir(path)) == ["c", "zarr.json"]
    assert os.listdir(path.parent) == [path.name]
    with pytest.raises(OSError, match=r"\.zarray"):
        old.compute()


def fail_late(block, block_id):
    if block_id[0] == 2:
        raise ZeroDivisionError
    return block


def test_a_failed_or_killed_write_changes_nothing(path):
    da.from_array(VALUES, 4).to_zarr(path)
    before = files(path)
    with pytest.raises(ZeroDivisionError):
        da.from_zarr(path).map_blocks(fail_late, dtype="f8").to_zarr(path, mode="w")
    assert os.listdir(path.parent) == [path.name]
    program = f"""
import os, shoal.array as da
def die(block, block_id):
    return os.kill(os.getpid(), 9) if block_id == (2,) else block
da.full(3 << 19, 1.0, chunks=1 << 19).map_blocks(die, dtype="f8").to_zarr({str(path)!r}, overwrite=True)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -signal.SIGKILL
    assert files(path) == before


@pytest.mark.parametrize(
    ("is_array", "name"),
    [(False, "notes.txt"), (False, "2024/1"), (True, "1-notes.txt"), (True, "c/0/a=b/1")],
)
def test_other_files_are_never_overwritten(path, is_array, name):
    if is_array:
        zarr.create_array(path, data=VALUES)
    (path / name).parent.mkdir(parents=True, exist_ok=True)
    (path / name).write_text("precious")
    before = files(path)
    with pytest.raises(ValueError, match="will not overwrite"):
        da.to_zarr(VALUES, path, overwrite=True)
    assert files(path) == before


@pytest.mark.parametrize("version", [2, 3])
def test_components_get_their_groups(path, version):
    da.to_zarr(VALUES, path, "raw/a", zarr_format=version)
    da.to_zarr(VALUES + 1, path, "raw/b", mode="r+")
    da.to_zarr(VALUES + 2, path, "raw/a", mode="w")
    assert sorted(dict(zarr.open_group(path, mode="r").members(None))) == ["raw", "raw/a", "raw/b"]
    assert_same(da.from_zarr(path, "raw/a") - da.from_zarr(path / "raw/b"), np.ones_like(VALUES))
    for component, options in [
        (None, {}),
        ("raw/a/x", {}),
        ("../y", {}),
        ("z", {"zarr_format": 5 - version}),
    ]:
        with pytest.raises(ValueError, match=r"Zarr|component"):
            da.to_zarr(VALUES, path, component, overwrite=True, **options)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"mode": "r"}, ValueError),
        ({"mode": "r+"}, FileNotFoundError),
        ({"region": np.s_[:2,]}, ValueError),
        ({"chunks": (2, 2, 2), "shards": (3, 4, 4)}, ValueError),
        ({"chunks": (2, 2)}, ValueError),
        ({"shards": (11, 9, 4), **V2}, ValueError),
        ({"zarr_format": 4}, ValueError),
        ({"compresion": "gzip"}, TypeError),
        ({"attributes": {"a": object()}}, TypeError),
    ],
)
def test_bad_arguments_leave_nothing(path, options, error):
    with pytest.raises(error):
        da.to_zarr(VALUES, path, **options)
    assert not os.listdir(path.parent)


def test_writes_can_wait(tmp_path):
    x = da.from_array(VALUES, 5)
    first, late = (x.to_zarr(tmp_path / "a", compute=False) for _ in range(2))
    stored = x.to_zarr(tmp_path / "b", compute=False, return_stored=True) + 1
    assert not (tmp_path / "a").exists()
    assert not (tmp_path / "b").exists()
    nothing, values = shoal.compute(first, stored)
    assert nothing is None
    assert_array_equal(values, VALUES + 1)
    assert_same(da.from_zarr(tmp_path / "a") + da.from_zarr(tmp_path / "b"), VALUES * 2)
    with pytest.raises(FileExistsError):
        late.compute()


def test_a_region_that_cuts_chunks_loses_nothing(path):
    stored = zarr.create_array(path, shape=(20, 9, 4), chunks=(6, 9, 4), dtype="f8", fill_value=-1)
    da.from_array(VALUES, (1, 2, 4)).to_zarr(stored, region=np.s_[5:16,])
    assert_array_equal(stored[:], np.pad(VALUES, [(5, 4), (0, 0), (0, 0)], constant_values=-1))


def test_store_objects(path):
    for store in (zarr.storage.MemoryStore(), zarr.storage.LocalStore(path)):
        da.from_array(VALUES, 5).to_zarr(store, "a")
        with pytest.raises(FileExistsError):
            da.to_zarr(VALUES, store, "a")
        (da.from_zarr(store, "a") * 2).to_zarr(store, "a", overwrite=True)
        assert_same(da.from_zarr(zarr.open_group(store)["a"]), VALUES * 2)


def test_with_a_client(tmp_path):
    with Client(n_workers=1, threads_per_worker=2):
        for kind in ("shards", "dates"):
            values, options = example(kind)
            da.from_array(values, 5).map_blocks(np.copy).to_zarr(tmp_path / kind, "a", **options)
            assert_same(da.from_zarr(tmp_path / kind, "a").map_blocks(np.copy), values)


def test_on_s3(s3):
    url, options = f"{s3.url}/data.zarr", {"component": "a", "storage_options": s3.options}
    da.from_array(VALUES, (4, 9, 4)).to_zarr(url, **options)
    (da.from_zarr(url, **options) + 1).to_zarr(url, overwrite=True, shards=(8, 9, 4), **options)
    names = ["a/c/0/0/0", "a/c/1/0/0", "a/zarr.json", "zarr.json"]
    assert list(s3.objects()) == [f"data.zarr/{name}" for name in names]
    assert_same(da.from_zarr(url, **options)[2:9], VALUES[2:9] + 1)
    s3.fail("COPY .*/a/c/1/", 403)
    with pytest.raises(PermissionError):
        da.from_array(VALUES, (4, 9, 4)).to_zarr(url, overwrite=True, **options)
    with pytest.raises(OSError, match="has not finished"):
        da.from_zarr(url, **options)
