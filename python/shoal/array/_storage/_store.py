"""Writes arrays, in place, into anything that takes assignments to slices."""

from __future__ import annotations

import itertools
import operator
import threading
import uuid
import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from shoal import base, config
from shoal._engine import Task
from shoal.array._chunks import between, bounds, spans
from shoal.array._core import Array
from shoal.array._locks import holding
from shoal.array._sources import from_array, from_tasks
from shoal.delayed import Delayed, Details

Region = list[Any]
"""For each axis of a target: one position, or a range or a list of them."""

_IN_THIS_PROCESS = ("threads", "threading", "synchronous", "sync", "single-threaded", "serializing")


def _library(target: object) -> str:
    return type(target).__module__.partition(".")[0]


def _is_shared(target: Any) -> bool:
    """Whether a copy in another process is known to write to the same place."""
    if _library(target) != "zarr":
        return isinstance(target, Task)
    store = target.store
    while hasattr(store, "_store"):
        store = store._store
    protocols = getattr(getattr(store, "fs", None), "protocol", ())
    return "memory" not in protocols and type(store).__name__ in ("LocalStore", "FsspecStore", "ObjectStore")


class _Destination:
    """A target and its lock. Where a copy would swallow the writes, it is pickled by reference."""

    _by_key: ClassVar[weakref.WeakValueDictionary[str, _Destination]] = weakref.WeakValueDictionary()

    def __init__(self, target: Any, lock: Any) -> None:
        self.target, self.lock, self.key = target, lock, uuid.uuid4().hex
        self.is_local = not (target is None or _is_shared(target)) or (
            lock is not None and not type(lock).__module__.startswith("shoal.distributed")
        )
        self._by_key[self.key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            (_local_destination, (self.key,)) if self.is_local else (_Destination, (self.target, self.lock))
        )

    def write(self, index: tuple[Any, ...], block: Any, late_target: Any, *_: None) -> None:
        with holding(self.lock):
            (late_target if self.target is None else self.target)[index] = block

    def read(self, index: tuple[Any, ...], late_target: Any, _: None) -> Any:
        with holding(self.lock):
            return np.array((late_target if self.target is None else self.target)[index], subok=True)


class _Elsewhere:
    def write(self, *_: object) -> None:
        raise RuntimeError(
            "only the process that called store can write to this target; use scheduler='threads'"
        )

    read = write


def _local_destination(key: str) -> _Destination | _Elsewhere:
    return _Destination._by_key.get(key) or _Elsewhere()


def _region(source: Array, target: Any, index: Any) -> Region:
    parts = list(index) if isinstance(index, tuple) else [] if index is None else [index]
    # Other targets, such as netCDF variables, may grow as they are written to.
    is_fixed = isinstance(target, np.ndarray) or _library(target) in ("zarr", "h5py")
    ndim = len(target.shape) if is_fixed else source.ndim + sum(isinstance(part, int) for part in parts)
    at = next((at for at, part in enumerate(parts) if part is ...), len(parts))
    parts[at : at + 1] = [slice(None)] * (ndim - sum(part is not ... for part in parts))
    if len(parts) != ndim:
        raise IndexError(f"the region {index} has too many indices for a target of {ndim} axes")
    region: Region = []
    lengths = iter(source.shape)
    for axis, part in enumerate(parts):
        length = next(lengths, 0) if isinstance(part, slice) or np.ndim(part) else 1
        if is_fixed:
            places = range(target.shape[axis])
            region.append([places[at] for at in part] if np.ndim(part) else places[part])
        elif not isinstance(part, slice):
            region.append(list(part) if np.ndim(part) else operator.index(part))
        elif min(part.start or 0, part.stop or 0, part.step or 0) < 0:
            raise NotImplementedError(f"a region of a {type(target).__name__} cannot count from the end")
        else:
            start, step = part.start or 0, part.step or 1
            region.append(range(start, start + step * length if part.stop is None else part.stop, step))
    kinds = set(map(type, region))
    if list in kinds and (int in kinds or sum(type(own) is list for own in region) > 1):
        raise NotImplementedError("beside a list of positions, a region can have only slices")
    shape = tuple(len(own) for own in region if not isinstance(own, int))
    if shape != source.shape:
        raise ValueError(f"an array of the shape {source.shape} cannot be stored in a place of {shape}")
    return region


def _units(target: Any) -> tuple[int, ...] | None:
    """The lengths of the pieces that the target rewrites whole, if it has any."""
    if isinstance(target, Task):
        return None
    units = getattr(target, "shards", None) or getattr(target, "chunks", None)
    return units if isinstance(units, tuple) and all(isinstance(unit, int) for unit in units) else None


def _aligned(lengths: tuple[int, ...], places: Any, unit: int) -> tuple[int, ...]:
    """The blocks, with each cut moved back to where the target's piece begins."""
    if isinstance(places, list):
        return (len(places),)
    inside = [(at, places[at] % unit) for at in bounds(lengths) if at < len(places)]
    behind = [(at, offset if places.step > 0 else unit - 1 - offset) for at, offset in inside]
    return between([max(0, at - distance // abs(places.step)) for at, distance in behind], len(places))


def _as_index(places: Any) -> Any:
    if not isinstance(places, range):
        return places
    if not places:
        return slice(0, 0)
    stop = places[-1] + (1 if places.step > 0 else -1)
    return slice(places.start, stop if stop >= 0 else None, places.step if places.step != 1 else None)


def _footprint(region: Region, units: Sequence[int]) -> list[tuple[int, int]]:
    """The first and the last piece that is touched, along each axis."""
    ends = [
        [own] if isinstance(own, int) else own if isinstance(own, list) else [*own[:1], *own[-1:]]
        for own in region
    ]
    return [
        (min(own, default=0) // unit, max(own, default=-1) // unit)
        for own, unit in zip(ends, units, strict=False)
    ]


def _nothing(*_: object) -> None:
    pass


def _each(*results: None) -> tuple[None, ...]:
    return results


def _call(destination: _Destination, method: str, index: tuple[Any, ...], *arguments: Any) -> Any:
    return getattr(destination, method)(index, *arguments)


class _Copy:
    """The tasks that write one array."""

    def __init__(self, source: Array, target: Any, index: Any, lock: Any, earlier: Sequence[_Copy]) -> None:
        is_late = isinstance(target, Task)
        self.target, self.region, units = target, _region(source, target, index), _units(target)
        self.late_target = target if is_late else None
        self.destination = _Destination(None if is_late else target, lock)
        # Opening a Zarr array twice gives two objects for one place.
        self.place = str(target.store_path) if hasattr(target, "store_path") and not is_late else id(target)
        self.footprint = _footprint(self.region, units or [1] * len(self.region))
        self.axes = [axis for axis, own in enumerate(self.region) if not isinstance(own, int)]
        self.source = source.rechunk(
            [
                _aligned(lengths, self.region[axis], units[axis])
                if units
                else between(bounds(lengths), length)
                for axis, lengths, length in zip(self.axes, source.chunks, source.shape, strict=True)
            ]
        )
        after = [other.done for other in earlier if self._meets(other)]
        self.writes: list[Task] = []
        for own, block in zip(self._indices(), self.source._block_plans(), strict=True):
            write = partial(_call, self.destination, "write", own)
            self.writes.append(Task(write, "store", (block, self.late_target, *after), traverse=False))
            # A delayed target's pieces are not known, so its writes take turns.
            after = self.writes[-1:] if is_late else after
        self.done: Task = Task(_nothing, "stored", tuple(self.writes), traverse=False, internal=True)

    def _meets(self, other: _Copy) -> bool:
        pairs = zip(self.footprint, other.footprint, strict=False)
        return self.place == other.place and (
            self.late_target is not None or all(max(a[0], b[0]) <= min(a[1], b[1]) for a, b in pairs)
        )

    def _indices(self) -> list[tuple[Any, ...]]:
        choices = [[own] for own in self.region]
        for axis, lengths in zip(self.axes, self.source.chunks, strict=True):
            choices[axis] = [_as_index(self.region[axis][start:stop]) for start, stop in spans(lengths)]
        return [index or (...,) for index in itertools.product(*choices)]

    def read_after_writing(self) -> Array:
        reads = [
            Task(
                partial(_call, self.destination, "read", own),
                "load",
                (self.late_target, write),
                traverse=False,
            )
            for own, write in zip(self._indices(), self.writes, strict=True)
        ]
        return from_tasks("store", reads, self.source.chunks, self._stored_meta())

    def _stored_meta(self) -> Any:
        dtype = getattr(self.target, "dtype", None) if self.late_target is None else None
        return np.empty(0, self.source.dtype if dtype is None else dtype)

    def read_from(self, target: Any) -> Array:
        return from_array(target, lock=self.destination.lock)[tuple(map(_as_index, self.region))]


def store(
    sources: Array | Sequence[Array],
    targets: Any,
    lock: Any = True,
    regions: Any = None,
    compute: bool = True,
    return_stored: bool = False,
    load_stored: bool | None = None,
    **kwargs: Any,
) -> Any:
    """Write arrays into targets that take assignments to slices, such as Zarr, HDF5 or NumPy arrays.

    Blocks are cut where the target's chunks or shards are, so no two writes touch one at the same time. Only
    Zarr arrays in files or object stores, and delayed targets, are written by a Client's workers. For any
    other the work runs on this process's threads, since a worker would write to a copy.

    Parameters
    ----------
    lock
        A lock to hold during each write. True makes one for the targets that may need it: all but Zarr arrays
        and delayed targets.
    regions
        Where in its target each array goes: one tuple of slices for all, or a list with one for each.
    compute
        If False, return a `Delayed` that writes. Other keywords are those of `shoal.compute`.
    return_stored
        Return arrays that read what is stored. Without `compute`, computing those does the writing.
    """
    is_single = isinstance(sources, Array)
    arrays, targets = ([sources], [targets]) if isinstance(sources, Array) else (list(sources), list(targets))
    if not all(isinstance(x, Array) for x in arrays):
        raise ValueError("all sources must be lazy arrays")
    regions = regions if isinstance(regions, list) else [regions] * len(arrays)
    if not len(arrays) == len(targets) == len(regions):
        raise ValueError(
            f"there are {len(arrays)} sources, {len(targets)} targets and {len(regions)} regions"
        )
    if load_stored is False and return_stored and not compute:
        raise NotImplementedError("blocks cannot stand for their target; leave load_stored out")
    # xarray always passes this, and flushes the file itself.
    kwargs.pop("flush", None)
    if kwargs and not compute:
        raise TypeError(f"with compute=False, pass {', '.join(kwargs)} to compute()")
    own_lock = threading.Lock()
    copies: list[_Copy] = []
    for source, target, index in zip(arrays, targets, regions, strict=True):
        if not isinstance(target, Task) and not hasattr(target, "__setitem__"):
            raise TypeError(f"a {type(target).__name__} takes no assignments, so it cannot be a target")
        is_safe = isinstance(target, Task) or _library(target) == "zarr"
        held = (None if is_safe else own_lock) if lock is True else None if lock is False else lock
        copies.append(_Copy(source, target, index, held, copies))
    # Programs compute it whole, or unpack it into a value for each source.
    finish, details = (_nothing, None) if is_single else (_each, Details(length=len(copies)))
    done = Delayed(finish, "store", tuple(copy.done for copy in copies), None, details, internal=True)
    if compute:
        is_local = any(copy.destination.is_local for copy in copies)
        if (
            is_local
            and config.get("scheduler", None, override_with=kwargs.get("scheduler")) not in _IN_THIS_PROCESS
        ):
            kwargs["scheduler"] = "threads"
        _, *targets = base.compute(done, *(targets if return_stored else ()), **{"traverse": False} | kwargs)
    if not return_stored:
        return None if compute else done
    stored = [
        (copy.read_from(target) if compute else copy.read_after_writing()).rechunk(source.chunks)
        for copy, source, target in zip(copies, arrays, targets, strict=True)
    ]
    return stored[0] if is_single else tuple(stored)
