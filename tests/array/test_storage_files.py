"""HDF5 files and stacks of .npy files."""

import os
import pickle

import dask.array
import h5py
import numpy as np
import pytest
from array_checks import assert_same
from numpy.testing import assert_array_equal

import shoal.array as da

VALUES = np.arange(35.0).reshape(7, 5)


def test_hdf5_keeps_the_rest_of_the_file_and_may_read_it(tmp_path):
    path, x = tmp_path / "x.h5", da.from_array(VALUES, (3, 2))
    da.to_hdf5(path, {"/a": x, "/group/total": x.sum(), "/none": x[:0]})
    x.to_hdf5(path, "/b", compression="gzip")
    with h5py.File(path) as file:
        da.from_array(file["a"])[::-1].to_hdf5(path, "/a")
    with h5py.File(path) as file:
        assert (file["a"].chunks, file["b"].compression, file["none"].shape) == ((3, 2), "gzip", (0, 5))
        assert file["group/total"][()] == VALUES.sum()
        assert_array_equal(file["a"], VALUES[::-1])
        assert_array_equal(file["b"], VALUES)


def test_a_failed_hdf5_write_changes_nothing(tmp_path):
    path, x = tmp_path / "x.h5", da.from_array(VALUES, 3)
    x.to_hdf5(path, "/a")
    before = path.read_bytes()
    with pytest.raises(ZeroDivisionError):
        x.map_blocks(lambda _: 1 // 0, dtype="f8").to_hdf5(path, "/a")
    with pytest.raises(TypeError, match="Shapes"):
        x[1:].to_hdf5(path, "/a")
    with pytest.raises(ValueError, match="a path and an array"):
        da.to_hdf5(path, x)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["x.h5"])


@pytest.mark.parametrize("mmap_mode", ["r", None])
@pytest.mark.parametrize(("writer", "reader"), [(da, da), (da, dask.array), (dask.array, da)])
def test_npy_stacks_are_dasks(tmp_path, writer, reader, mmap_mode):
    writer.to_npy_stack(str(tmp_path / "stack"), writer.from_array(VALUES, (3, 2)), axis=1)
    x = reader.from_npy_stack(str(tmp_path / "stack"), mmap_mode)
    assert x.chunks == ((7,), (2, 2, 1))
    assert_array_equal(x[1::2, 1:].compute(), VALUES[1::2, 1:])


def test_a_stack_is_rewritten_from_itself_but_never_mixed(tmp_path):
    da.to_npy_stack(tmp_path, da.from_array(VALUES, 3))
    da.to_npy_stack(tmp_path, da.from_npy_stack(tmp_path) + 1)
    with pytest.raises(ValueError, match="earlier write"):
        da.to_npy_stack(tmp_path, da.from_array(VALUES, 4))
    assert_same(da.from_npy_stack(tmp_path), VALUES + 1)
    (tmp_path / "1.npy").unlink()
    with pytest.raises(FileNotFoundError, match=r"1\.npy"):
        da.from_npy_stack(tmp_path)


def test_a_stacks_pickle_names_only_a_dtype(tmp_path):
    (tmp_path / "info").write_bytes(pickle.dumps({"dtype": os.getcwd}))
    with pytest.raises(ValueError, match="not allowed"):
        da.from_npy_stack(tmp_path)
