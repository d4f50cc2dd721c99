"""xarray on lazy arrays."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import shoal
import shoal.array as da


@pytest.fixture
def eager():
    values = np.random.default_rng(0).gamma(2, 3, (26, 4, 5))
    values[3, 1, 2] = values[0, 0, 0] = np.nan
    coords = {
        "time": pd.date_range("2020-01-01", periods=26, freq="MS"),
        "lat": np.linspace(-50, 50, 4),
        "lon": range(5),
    }
    return xr.DataArray(values, dims=list(coords), coords=coords, name="rain", attrs={"units": "mm"})


def along_time(function, x, **options):
    whole = x.chunk(time=-1) if x.chunks else x
    return xr.apply_ufunc(function, whole, input_core_dims=[["time"]], dask="parallelized", **options)


OPERATIONS = {
    "anomaly": lambda x: x.groupby("time.month") - x.groupby("time.month").mean(),
    "group_first": lambda x: x.groupby("time.year").first(),
    "group_bins": lambda x: x.groupby_bins("lat", 2).std(),
    "resample": lambda x: x.resample(time="YS").sum(),
    "rolling": lambda x: x.rolling(time=3).mean(),
    "rolling_centred": lambda x: x.rolling(time=11, lon=2, center=True, min_periods=2).max(),
    "coarsen": lambda x: x.coarsen(time=4, boundary="trim").mean(),
    "weighted": lambda x: x.weighted(np.cos(np.deg2rad(x.lat))).mean(["lat", "lon"]),
    "ufunc": lambda x: along_time(np.ptp, x, kwargs={"axis": -1}, output_dtypes=[float]),
    "ufunc_of_two": lambda x: along_time(
        lambda v: (v[0], v[-1]), x, output_core_dims=[[], []], vectorize=True
    )[1],
    "select": lambda x: x.sel(lat=slice(0, 60)).isel(time=[5, 1, 20], lon=[0, 3]),
    "points": lambda x: x.isel(lat=xr.DataArray([0, 3, 1], dims="p"), lon=xr.DataArray([4, 0, 2], dims="p")),
    "reindex": lambda x: x.reindex(lon=[4, 9, 0]),
    "where": lambda x: x.where(x > 3).fillna(0).clip(1, 9).round(1),
    "shift": lambda x: x.shift(time=2).roll(lon=1).diff("lat"),
    "concat": lambda x: xr.concat([x, x * 2], "run").stack(place=["lat", "lon"]).transpose(),
    "scalar": lambda x: x.mean(),
    "count": lambda x: x.count("time"),
    "argmax": lambda x: x.argmax("time"),
    "cumsum": lambda x: x.cumsum("time"),
    "median": lambda x: x.median("time"),
    "quantile": lambda x: (x.chunk(time=-1) if x.chunks else x).quantile([0.2, 0.5], "time"),
    "dot": lambda x: xr.dot(x, x, dim="lat"),
    "correlation": lambda x: xr.corr(x, x**2, "time"),
    "like": lambda x: xr.zeros_like(x),
    "interp": lambda x: x.interp(lat=[-10.0, 20.0]),
    "unify": lambda x: xr.unify_chunks(x, x.chunk(time=5) if x.chunks else x)[0],
    "shuffle": lambda x: (
        x.groupby("time.month").shuffle_to_chunks().drop_vars("month") if x.chunks else x.sortby("time.month")
    ),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operations_stay_lazy(eager, name):
    result = OPERATIONS[name](eager.chunk(time=7, lat=3))
    assert isinstance(result.data, da.Array)
    xr.testing.assert_allclose(result.compute(), OPERATIONS[name](eager))


def test_zarr_round_trip_with_regions_and_appends(eager, tmp_path):
    path, dataset = tmp_path / "rain.zarr", eager.to_dataset()
    chunked = dataset.chunk(time=5)
    writes = chunked.isel(time=slice(18)).to_zarr(path, consolidated=False, compute=False)
    assert xr.open_zarr(path, consolidated=False).rain.isnull().all()
    writes.compute()
    chunked.isel(time=slice(18, None)).to_zarr(path, consolidated=False, append_dim="time")
    chunked.isel(time=slice(5, 15)).to_zarr(path, consolidated=False, region="auto")
    opened = xr.open_zarr(path, consolidated=False)
    assert isinstance(opened.rain.data, da.Array)
    assert opened.rain.data.chunksize == (5, 4, 5)
    assert "shoal.array" in repr(opened)
    xr.testing.assert_identical(opened.compute(), dataset)


def test_times_and_netcdf(eager, tmp_path):
    dataset = eager.to_dataset().assign(seen=("lon", pd.date_range("2020", periods=5)))
    encoding = {"seen": {"units": "days since 2020-01-01", "dtype": "i4"}}
    dataset.chunk(lon=2).to_netcdf(tmp_path / "rain.nc", engine="scipy", encoding=encoding)
    with xr.open_dataset(tmp_path / "rain.nc", chunks={"time": "auto", "lon": 3}) as opened:
        assert isinstance(opened.seen.data, da.Array)
        xr.testing.assert_equal(opened.compute(), dataset)


def test_compute_persist_and_delayed_take_xarray_objects(eager, any_scheduler):
    def objects(x):
        dataset = x.assign_coords(peak=x.max("time")).to_dataset().assign_attrs(title="t")
        return [x, x.variable, x.sum(), dataset, dataset.rain, xr.DataTree.from_dict({"a/b": dataset})]

    lazy = objects(eager.chunk(time=7))
    (computed,), (persisted,) = shoal.compute(lazy), shoal.persist(lazy)
    passed = shoal.delayed(list)(lazy).compute()
    for wanted, got, kept, argument in zip(objects(eager), computed, persisted, passed, strict=True):
        assert not any(dict(own.chunksizes) for own in (got, argument) if not isinstance(own, xr.DataTree))
        for own in (got, kept.compute(), argument):
            xr.testing.assert_allclose(own, wanted)
            assert own.attrs == wanted.attrs
    assert isinstance(computed[-1]["a/b"].rain.data, np.ndarray)
    assert all(isinstance(own.data, da.Array) for own in (lazy[0], persisted[0], lazy[0].persist()))
    assert shoal.compute(eager)[0] is eager


def test_map_blocks_calls_the_function_on_each_block(eager, any_scheduler):
    def centred(block, by):
        return (block - block.mean("time")).assign_coords(top=block.lat * by).to_dataset(name="anomaly")

    x = eager.chunk(time=13, lat=3)
    halves = [eager[:13], eager[13:]]
    wanted = xr.concat([centred(half, 2) for half in halves], "time")
    for result in (x.map_blocks(centred, [2]), xr.map_blocks(centred, x, [2], template=centred(x, 2))):
        assert result.anomaly.chunks == x.chunks
        xr.testing.assert_allclose(result.compute(), wanted)
    with pytest.raises(ValueError, match="other values of 'lon'"):
        x.map_blocks(lambda block: block.assign_coords(lon=-block.lon), template=x).compute()
    with pytest.raises(ValueError, match="2 blocks along 'time'"):
        x.map_blocks(lambda block: block.sum("time"))


def test_dasks_arrays_stay_dasks(eager):
    pytest.importorskip("dask.array")
    theirs = eager.chunk(time=7, chunked_array_type="dask").chunk(lat=2)
    assert type(theirs.data).__module__.startswith("dask")
    assert theirs.chunks == ((7, 7, 7, 5), (2, 2), (5,))


@pytest.mark.parametrize(
    ("imports", "library"),
    [
        ("import shoal, xarray as xr", "dask"),
        (
            "import shoal.array; assert not {'xarray', 'pandas'} & {*sys.modules}; import xarray as xr",
            "shoal",
        ),
        ("sys.modules['dask'] = None; import xarray as xr", "shoal"),
    ],
)
def test_which_library_chunks(imports, library):
    program = f"""import sys; {imports}
x = xr.DataArray([1.0, 2, 3], dims="t").chunk(2).rolling(t=2).sum()
assert type(x.data).__module__.startswith({library!r}) and x.compute()[2] == 5
assert ("shoal.array" in sys.modules) == {library == "shoal"}
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("imports", ["import dask.array, xarray as xr", "import xarray as xr, dask.array"])
def test_where_shoal_stands_in_for_dask(imports):
    program = f"""import shoal; shoal.install(); {imports}
x = xr.DataArray([[1, 2], [3, 4]], dims=["a", "b"]).chunk(1).chunk(a=2)
assert isinstance(x.data, shoal.array.Array) and x.chunks == ((2,), (1, 1))
assert x.isel(a=[1, 0], b=[1, 0]).compute().values.tolist() == [[4, 3], [2, 1]]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
