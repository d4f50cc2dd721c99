"""Writing in place."""

import threading
import time

import h5py
import numpy as np
import pytest
import zarr
from array_checks import assert_same, lazy
from numpy.testing import assert_array_equal

import shoal
import shoal.array as da
from shoal.distributed import Client

VALUES = np.arange(1, 61).reshape(10, 6)


class Chunked:
    """Rewrites whole chunks, slowly, so that two writes to one of them lose values."""

    chunks = (4, 5)

    def __init__(self, shape):
        self.values = np.zeros(shape, int)

    def __setitem__(self, index, block):
        touched = np.zeros(self.values.shape, bool)
        touched[index] = True
        rows, columns = np.indices(touched.shape)
        pieces = rows // 4 * 100 + columns // 5
        rewritten, copy = np.isin(pieces, pieces[touched]), self.values.copy()
        time.sleep(0.005)
        copy[index] = block
        self.values[rewritten] = copy[rewritten]


@pytest.mark.parametrize(
    "region", [np.s_[:10, :6], np.s_[3:13, 7:13], np.s_[1:21:2, 2:20:3], np.s_[:10, [0, 9, 2, 3, 7, 8]]]
)
def test_writes_never_share_a_chunk(region):
    target, wanted = Chunked((22, 20)), np.zeros((22, 20), int)
    wanted[region] = VALUES
    da.store(da.from_array(VALUES, (3, 2)), target, lock=False, regions=region, num_workers=8)
    assert_array_equal(target.values, wanted)


def test_arrays_that_meet_inside_a_chunk_take_turns():
    target, x = Chunked(VALUES.shape), da.from_array(VALUES, 2)
    regions = [np.s_[at : at + 1, :] for at in range(10)]
    da.store([x[own] for own in regions], [target] * 10, lock=False, regions=regions, num_workers=8)
    assert_array_equal(target.values, VALUES)


@pytest.mark.parametrize("region", [np.s_[1, 2:, ...], np.s_[-1, -10:], np.s_[0, 9::-1, ::-1]])
def test_regions_and_stored_arrays(region, any_scheduler):
    for compute in (True, False):
        target, wanted = np.zeros((2, 12, 6)), np.zeros((2, 12, 6))
        wanted[region] = VALUES
        x = lazy(VALUES, np.random.default_rng(0))
        stored = x.store(target, regions=region, compute=compute, return_stored=True)
        assert (target.any(), stored.chunks) == (compute, x.chunks)
        assert_same(stored, VALUES.astype(float))
        assert_array_equal(target, wanted)


def test_delayed_writes_targets_and_scalars(shared_memory_scheduler):
    target, scalar, x = Chunked(VALUES.shape), np.zeros(()), da.from_array(VALUES, 3)
    writes = da.store(
        [x, x.sum()], [shoal.delayed(lambda: target)(), scalar], lock=threading.Lock(), compute=False
    )
    assert not target.values.any()
    writes.compute()
    assert_array_equal(target.values, VALUES)
    assert scalar == VALUES.sum()


def test_with_a_client_every_kind_of_target_is_written(tmp_path):
    on_disk = zarr.create_array(tmp_path / "x.zarr", shape=(10, 6), chunks=(2, 2), shards=(4, 4), dtype=int)
    in_memory = zarr.create_array({}, shape=(10, 6), chunks=(4, 4), dtype=int)
    with Client(n_workers=2, dashboard_address=None), h5py.File(tmp_path / "x.h5", "w") as file:
        x = (da.from_array(VALUES, 3) + 0).persist()
        for target in (
            on_disk,
            in_memory,
            np.zeros((10, 6)),
            file.create_dataset("x", (10, 6), int, chunks=(4, 4)),
        ):
            x.store(target)
            assert_array_equal(target[:], VALUES)
        stored = da.from_array(file["x"], 4)
        for value in (1, 2):
            file["x"][0] = value
            assert_array_equal(stored.compute(), file["x"][:])
        assert_array_equal(stored.compute(scheduler="serializing"), file["x"][:])
        with pytest.raises(RuntimeError, match="scheduler='threads'"):
            x.store(np.zeros((10, 6)), compute=False).compute()


@pytest.mark.parametrize(
    ("targets", "regions"), [([np.zeros((9, 6))], None), ([np.zeros((20, 6))], np.s_[:11, :]), ([], None)]
)
def test_mismatches_fail_before_any_write(targets, regions):
    with pytest.raises(ValueError):
        da.store([da.from_array(VALUES, 3)], targets, regions=regions, compute=False)
