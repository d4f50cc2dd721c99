"""Arrays. One function serves Shoal and Dask. Inputs in memory are made before the timing."""

import importlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench import datasets, tasks
from bench.clusters import DASK_ON_LOOPBACK, require_loopback_only
from bench.datasets import GRID, MONTHS, scratch_folder
from bench.workload import SHOAL, Bounds, Items, Library, Workload
from bench.workloads.spill import BUDGET, PEAK_MEGABYTES
from bench.workloads.writing import writer

LAZY = {SHOAL: "shoal.array", "dask": "dask.array"}
# Along each axis of a square.
BLOCKS = 4
TINY_CHUNK = 100
SLEEPING_CHUNK = 1_000
RECHUNK_BLOCKS = 80

Run = Callable[[Any, Any], Any]


def _side(values: int) -> int:
    return max(BLOCKS, math.isqrt(values))


def _vector(values: int) -> Any:
    from bench.array_generators import uniform

    return uniform(values)


def _square(values: int) -> Any:
    from bench.array_generators import uniform

    return uniform(_side(values), _side(values))


def _computed(run: Run) -> Run:
    return lambda da, argument: run(da, argument).compute()


def _lazy(run: Run) -> tuple[Library, ...]:
    return tuple(Library(name, module, _computed(run)) for name, module in LAZY.items())


def _in_memory(make: Callable[[int], Any], run: Run, **others: Run) -> tuple[Library, ...]:
    """The lazy engines, NumPy, which takes the same function unless it is given its own, and any others."""

    @contextmanager
    def plain(_: Any, values: int) -> Iterator[Any]:
        yield make(values)

    @contextmanager
    def chunked(da: Any, values: int) -> Iterator[Any]:
        array = make(values)
        yield da.from_array(array, chunks="auto" if array.ndim == 1 else -(-len(array) // BLOCKS))

    eager = (Library(name, name, own, plain) for name, own in ({"numpy": run} | others).items())
    return *(replace(engine, setup=chunked) for engine in _lazy(run)), *eager


def _answering(answer: Callable[[Any], object], *engines: Library) -> tuple[Library, ...]:
    return tuple(replace(engine, answer=answer) for engine in engines)


def _moments(values: Any) -> list[float]:
    """Sums that depend on where each value is."""
    import numpy as np

    rows = np.nansum(np.square(values, dtype="float64").reshape(len(values), -1), axis=1)
    return [float(rows.sum()), float(rows @ np.arange(len(rows)))]


def _elementwise(xp: Any, x: Any) -> Any:
    return (xp.sin(x) ** 2 + 3 * x * xp.exp(-x)).sum()


def _elementwise_by_numexpr(numexpr: Any, x: Any) -> Any:
    # Its own sum runs on one thread.
    return numexpr.evaluate("sin(x)**2 + 3*x*exp(-x)", {"x": x}).sum()


def _transpose(_: Any, x: Any) -> Any:
    return ((x + x.T) - x.mean(axis=0)).std()


def _transpose_by_numexpr(numexpr: Any, x: Any) -> Any:
    return numexpr.evaluate("(x + t) - mean", {"x": x, "t": x.T, "mean": x.mean(axis=0)}).std()


# Engines draw different numbers, so each answers whether its own result is within six standard errors.
def _normal_mean(xp: Any, values: int) -> Any:
    return abs(xp.random.default_rng(0).normal(10, 2, size=values).mean() - 10) < 6 * 2 / values**0.5


def _tiny_chunks(da: Any, chunks: int) -> Any:
    values = chunks * TINY_CHUNK
    return abs(da.random.random(values, chunks=TINY_CHUNK).sum() - values / 2) < 6 * (values / 12) ** 0.5


def _anomaly(xp: Any, temperatures: Any) -> Any:
    years = temperatures.reshape(-1, MONTHS, *GRID)
    # Summed as float32, the mean would depend on the order of the terms.
    climate = xp.nanmean(years, axis=0, dtype="float64").astype("float32")
    return (years - climate).reshape(-1, *GRID)


def _zarr_lazily(da: Any, source: str, scratch: Path) -> None:
    _anomaly(da, da.from_zarr(source)).to_zarr(str(scratch / "anomaly.zarr"))


def _zarr_at_level_1(da: Any, source: str, scratch: Path) -> None:
    """With the compression that Shoal gives floats by default."""
    codec = importlib.import_module("zarr.codecs").ZstdCodec(level=1)
    _anomaly(da, da.from_zarr(source)).to_zarr(str(scratch / "anomaly.zarr"), compressors=codec)


def _zarr_eagerly(zarr: Any, source: str, scratch: Path) -> None:
    stored = zarr.open_array(source, mode="r")
    anomaly = _anomaly(importlib.import_module("numpy"), stored[:])
    zarr.create_array(scratch / "anomaly.zarr", data=anomaly, chunks=stored.chunks)


def _read_anomaly(scratch: Path) -> object:
    import zarr

    return _moments(zarr.open_array(scratch / "anomaly.zarr", mode="r")[:])


def _zarr_engines() -> Iterator[Library]:
    def after_importing_zarr(engine: Library) -> Library:
        def setup(module: Any, source: str) -> Any:
            importlib.import_module("zarr")
            return engine.setup(module, source)

        return replace(engine, setup=setup)

    yield writer(SHOAL, LAZY[SHOAL], _zarr_lazily, _read_anomaly)
    yield after_importing_zarr(writer("dask", LAZY["dask"], _zarr_lazily, _read_anomaly))
    yield after_importing_zarr(writer("dask-level-1", LAZY["dask"], _zarr_at_level_1, _read_anomaly))
    yield writer("numpy", "zarr", _zarr_eagerly, _read_anomaly)


def _laplacian(block: Any) -> Any:
    import numpy as np

    return sum(np.roll(block, shift, axis) for shift in (-1, 1) for axis in (0, 1)) - 4 * block


def _stencil(_: Any, x: Any) -> Any:
    return x.map_overlap(_laplacian, depth=1, boundary="periodic", dtype=x.dtype)


def _rows(block_info: Any = None) -> Any:
    import numpy as np

    own = block_info[None]
    return np.random.default_rng(own["chunk-location"]).random(own["chunk-shape"])


def _column_ranges(columns: Any) -> Any:
    return (columns.max(axis=0) - columns.min(axis=0))[None]


def _rechunk(settings: dict[str, str], da: Any, prepared: tuple[int, str]) -> Any:
    values, scratch = prepared
    width = max(1, round(_side(values) / RECHUNK_BLOCKS))
    config = importlib.import_module(da.__package__.partition(".")[0]).config
    with config.set(settings | {"temporary-directory": scratch}):
        rows = da.map_blocks(_rows, chunks=((width,) * RECHUNK_BLOCKS, (width * RECHUNK_BLOCKS,)), dtype="f8")
        columns = rows.rechunk((-1, width))
        return columns.map_blocks(_column_ranges, chunks=(1, width), dtype="f8").sum().compute()


@contextmanager
def _with_scratch(_: Any, values: int) -> Iterator[tuple[int, str]]:
    with scratch_folder() as scratch:
        yield values, scratch


def _sleeps(da: Any, blocks: int) -> Any:
    return da.arange(blocks * SLEEPING_CHUNK, chunks=SLEEPING_CHUNK).map_blocks(tasks.sleep_and_increment)


def _with_default_client(engine: Library) -> Library:
    @contextmanager
    def setup(_: Any, blocks: int) -> Iterator[int]:
        if engine.name != SHOAL:
            require_loopback_only()
        options = {} if engine.name == SHOAL else DASK_ON_LOOPBACK
        with importlib.import_module(f"{engine.name}.distributed").Client(**options) as client:
            client.run(tasks.load, engine.module)
            yield blocks

    return replace(engine, setup=setup, answer=_moments, has_peak=False)


WORKLOADS = [
    Workload(
        "array/elementwise",
        _in_memory(_vector, _elementwise, numexpr=_elementwise_by_numexpr),
        Items(100_000_000),
        speedup=Bounds(3, 6),
    ),
    Workload(
        "array/transpose",
        _in_memory(_square, _transpose, numexpr=_transpose_by_numexpr),
        Items(10_000**2),
        speedup=Bounds(2, 3),
    ),
    Workload(
        "array/random",
        _answering(int, *_lazy(_normal_mean), Library("numpy", "numpy", _normal_mean)),
        Items(400_000_000),
        expected=lambda _: 1,
        speedup=Bounds(3, 6),
    ),
    Workload(
        "array/zarr", tuple(_zarr_engines()), datasets.TEMPERATURES, speedup_over={"dask": Bounds(1.5, 3)}
    ),
    Workload(
        "array/stencil",
        _answering(_moments, *_in_memory(_square, _stencil, numpy=lambda _, x: _laplacian(x))),
        Items(10_000**2),
        speedup_over={"dask": Bounds(1.5, 3)},
    ),
    Workload(
        "array/matmul",
        _answering(_moments, *_in_memory(_square, lambda _, x: x @ x)),
        Items(8_000**2),
        speedup_over={"numpy": Bounds(0.9, 1)},
    ),
    Workload(
        "array/tiny-chunks",
        _answering(int, *_lazy(_tiny_chunks)),
        Items(200_000),
        expected=lambda _: 1,
        speedup_over={"dask": Bounds(50, 200)},
    ),
    Workload(
        "array/rechunk",
        (
            Library(SHOAL, LAZY[SHOAL], partial(_rechunk, {"memory-limit": BUDGET}), _with_scratch),
            # Dask's threads have no budget.
            Library("dask", LAZY["dask"], partial(_rechunk, {}), _with_scratch),
        ),
        Items(5 * 2**30 // 8),
        peak_megabytes=Bounds(PEAK_MEGABYTES),
    ),
    Workload(
        "array/sleeps",
        tuple(map(_with_default_client, _lazy(_sleeps))),
        Items(1_000),
        speedup_over={"dask": Bounds(8)},
    ),
]
