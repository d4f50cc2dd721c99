"""Takes xarray's objects apart, down to the lazy arrays in them. What rebuilds one holds no lazy array."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from shoal.base import Lazy


def as_array(value: Any, dtype: np.dtype[Any]) -> Any:
    """A computed array, of which one without axes has become a scalar."""
    if isinstance(value, Lazy) or (
        hasattr(value, "__array_function__") and not isinstance(value, np.generic)
    ):
        return value
    array = np.empty((), dtype)
    array[()] = value
    return array


def _variable(dims: Any, attrs: Any, encoding: Any, dtype: np.dtype[Any], data: Any) -> xr.Variable:
    return xr.Variable(dims, as_array(data, dtype), dict(attrs), dict(encoding))


def _copies(variables: Mapping[Hashable, xr.Variable]) -> dict[Hashable, xr.Variable]:
    return {name: variable.copy(deep=False) for name, variable in variables.items()}


def _data_array(name: Hashable, indexes: Any, variable: xr.Variable, coords: Any) -> xr.DataArray:
    return xr.DataArray(
        variable.copy(deep=False), _copies(coords), name=name, indexes=dict(indexes), fastpath=True
    )


def _dataset(
    coord_names: Any, dims: Any, attrs: Any, indexes: Any, encoding: Any, variables: Any
) -> xr.Dataset:
    return xr.Dataset._construct_direct(
        _copies(variables), set(coord_names), dict(dims), dict(attrs), dict(indexes), dict(encoding)
    )


def _tree(name: Any, datasets: Any) -> xr.DataTree:
    return xr.DataTree.from_dict(datasets, name=name)


def xarray_parts(value: Any) -> tuple[Callable[..., Any], Collection[Any]] | None:
    """As `shoal._containers.parts`. An object without lazy arrays is left whole."""
    if isinstance(value, xr.Variable) and isinstance(value._data, Lazy):
        return partial(_variable, value.dims, value.attrs, value.encoding, value.dtype), [value._data]
    if isinstance(value, xr.DataArray) and any(map(xarray_parts, [value.variable, *value._coords.values()])):
        return partial(_data_array, value.name, value._indexes), [value.variable, dict(value._coords)]
    if isinstance(value, xr.Dataset) and any(map(xarray_parts, value.variables.values())):
        details = value._coord_names, value._dims, value.attrs, value._indexes, value.encoding
        return partial(_dataset, *details), [dict(value.variables)]
    if isinstance(value, xr.DataTree):
        datasets = {path: node.to_dataset(inherit=node is value) for path, node in value.subtree_with_keys}
        return (partial(_tree, value.name), [datasets]) if any(map(xarray_parts, datasets.values())) else None
    return None
