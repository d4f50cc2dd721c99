"""`xarray.map_blocks`, whose own code builds a graph of Dask's."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from shoal.array._chunks import spans
from shoal.array._sources import from_tasks, holds_lazy
from shoal.delayed import Delayed, name_of

Sizes = Mapping[Hashable, tuple[int, ...]]
"""The chunks of each dimension that has any."""

_KINDS = (xr.DataArray, xr.Dataset)


def _variables(value: Any) -> Mapping[Hashable, xr.Variable]:
    """The values of a DataArray are under None."""
    if not isinstance(value, _KINDS):
        raise TypeError(
            f"a result or a template must be a DataArray or a Dataset, not {type(value).__name__}"
        )
    return (
        {None: value.variable, **value.coords.variables}
        if isinstance(value, xr.DataArray)
        else value.variables
    )


def _slices(ranges: Mapping[Hashable, Any], index: Sequence[int]) -> dict[Hashable, slice]:
    return {dim: slice(*own[at]) for (dim, own), at in zip(ranges.items(), index, strict=True)}


def _input_sizes(objects: Sequence[Any]) -> Sizes:
    xr.align(*objects, join="exact", copy=False)
    sizes: dict[Hashable, tuple[int, ...]] = {}
    for own in objects:
        for dim, lengths in own.chunksizes.items():
            if sizes.setdefault(dim, lengths) != lengths:
                raise ValueError(
                    f"the arguments have different chunks along {dim!r}; use xarray.unify_chunks"
                )
    return sizes


def _call(func: Callable[..., Any], kwargs: Mapping[str, Any], *blocks: Any) -> Any:
    return func(*blocks, **kwargs)


def _checked(names: set[Hashable], indexes: Mapping[Hashable, Any], result: Any) -> Any:
    variables = _variables(result)
    if odd := names ^ variables.keys():
        raise ValueError(f"only one of the template and a block's result has the variables {odd}")
    for name, wanted in indexes.items():
        if not wanted.equals(variables[name]):
            raise ValueError(
                f"a block's result has other values of {name!r} than expected; pass a true template"
            )
    return variables


def _values(name: Hashable, dims: Sequence[Hashable], variables: Mapping[Hashable, xr.Variable]) -> Any:
    return variables[name].transpose(*dims).data


def _like_first(first: Any, objects: Sequence[Any], sizes: Sizes) -> Any:
    """A template: the first block's result, as long as the input along the dimensions that have chunks."""
    known = {name: own for each in objects[::-1] for name, own in each.coords.variables.items()}

    def whole(name: Hashable, own: xr.Variable) -> xr.Variable:
        shape = [sum(sizes[dim]) if dim in sizes else length for dim, length in own.sizes.items()]
        if name not in first.xindexes:
            blank = np.broadcast_to(np.zeros((), own.dtype), shape)
            return xr.Variable(own.dims, blank, own.attrs, own.encoding)
        if tuple(shape) != own.shape and name not in known:
            raise ValueError(
                f"the first block does not tell the values of the new index {name!r}; pass a template"
            )
        return own if tuple(shape) == own.shape else known[name]

    variables = {name: whole(name, own) for name, own in _variables(first).items()}
    coords = {name: variables.pop(name) for name in first.coords}
    if isinstance(first, xr.DataArray):
        return xr.DataArray(variables[None], coords, name=first.name, attrs=first.attrs)
    return xr.Dataset(variables, coords, first.attrs)


def map_blocks(
    func: Callable[..., Any], obj: Any, args: Sequence[Any], kwargs: Mapping[str, Any], template: Any
) -> Any:
    """Without a template, the first block is computed now to make one."""
    if holds_lazy(dict(kwargs)):
        raise TypeError("lazy values cannot be in kwargs; pass them in args, or compute them")
    objects = [own for own in (obj, *args) if isinstance(own, _KINDS)]
    sizes, label = _input_sizes(objects), name_of(func)
    ranges, numblocks = {dim: spans(own) for dim, own in sizes.items()}, tuple(map(len, sizes.values()))

    def call(index: tuple[int, ...]) -> Delayed:
        part = _slices(ranges, index)
        blocks = [
            own.isel(part, missing_dims="ignore") if isinstance(own, _KINDS) else own for own in (obj, *args)
        ]
        return Delayed(partial(_call, func, kwargs), label, tuple(blocks))

    results: dict[tuple[int, ...], Any] = {index: call(index) for index in np.ndindex(numblocks)}
    if template is None:
        first = results[(0,) * len(sizes)] = results[(0,) * len(sizes)].compute()
        _variables(first)
        template, out_sizes = (
            _like_first(first, objects, sizes),
            {dim: sizes[dim] for dim in first.dims if dim in sizes},
        )
    else:
        _variables(template)
        out_sizes = dict(template.chunksizes)
    return _assembled(label, results, sizes, template, out_sizes)


def _assembled(label: str, results: Mapping[Any, Any], sizes: Sizes, template: Any, out_sizes: Sizes) -> Any:
    variables, chunks = (
        _variables(template),
        {dim: (own,) for dim, own in template.sizes.items()} | dict(out_sizes),
    )
    for dim in {*chunks, *sizes}:
        counts = len(sizes.get(dim, [0])), len(chunks.get(dim, [0]))
        is_only_labels = dim not in chunks and variables.keys() <= template.xindexes.keys()
        if counts[0] != counts[1] and not is_only_labels:
            raise ValueError(f"the input has {counts[0]} blocks along {dim!r}, but the result {counts[1]}")
    ranges = {dim: spans(chunks.get(dim, own)) for dim, own in sizes.items()}
    checked = {}
    for index, result in results.items():
        part = _slices(ranges, index)
        indexes = {name: variables[name].isel(part, missing_dims="ignore") for name in template.xindexes}
        checked[index] = Delayed(partial(_checked, set(variables), indexes), label, (result,))

    def lazy(name: Hashable, own: xr.Variable) -> xr.Variable:
        # All blocks along a dimension that the variable lacks give the same, so the first stands for them.
        places = np.ndindex(*(len(chunks[dim]) for dim in own.dims))
        by_dim = [dict(zip(own.dims, place, strict=True)) for place in places]
        blocks = [checked[tuple(place.get(dim, 0) for dim in sizes)] for place in by_dim]
        tasks = [Delayed(partial(_values, name, own.dims), label, (block,)) for block in blocks]
        return own.copy(
            False, from_tasks(label, tasks, [chunks[dim] for dim in own.dims], np.empty(0, own.dtype))
        )

    new = {name: lazy(name, own) for name, own in variables.items() if name not in template.xindexes}
    result = template.assign_coords({name: new.pop(name) for name in template.coords if name in new})
    if isinstance(template, xr.DataArray):
        return result.copy(False, new[None].data)
    return result.assign(new)
