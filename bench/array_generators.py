"""Seeded arrays, in memory and in Zarr."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.datasets import GRID, MONTHS

SEED = 1


def uniform(*shape: int) -> Any:
    return np.random.default_rng(SEED).random(shape)


def write_temperatures(folder: Path, years: int) -> None:
    """Monthly maps in kelvin: warm at the equator, with seasons, weather and a few gaps."""
    import zarr

    rng, (rows, columns) = np.random.default_rng(SEED), GRID
    stored = zarr.create_array(
        folder, shape=(years * MONTHS, *GRID), chunks=(MONTHS, rows // 2, columns // 2), dtype="float32"
    )
    latitude = np.linspace(-np.pi / 2, np.pi / 2, rows)[:, None]
    season = np.sin(np.arange(MONTHS) * 2 * np.pi / MONTHS)[:, None, None]
    climate = 270 + 30 * np.cos(latitude) + 9 * season * np.sin(latitude)
    for year in range(years):
        values = climate + rng.standard_normal((MONTHS, *GRID), "float32")
        values[rng.random(values.shape, "float32") < 0.01] = np.nan
        stored[year * MONTHS : (year + 1) * MONTHS] = values
