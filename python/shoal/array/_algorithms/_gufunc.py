"""Generalised ufuncs: functions of some core axes, which are broadcast over the others."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shoal.array._algorithms._regions import mapped_to_several, most_values, shrunk
from shoal.array._chunks import spans
from shoal.array._core import Array
from shoal.array._functions import Arguments, Reach, declared, mapped
from shoal.array._sources import asanyarray
from shoal.array._views import broadcast_chunks, expand_dims, transpose
from shoal.delayed import name_of

Core = tuple[str, ...]

_CORE = r"\((?:\w+(?:,\w+)*,?)?\)"
_SIGNATURE = re.compile(rf"(?:{_CORE}(?:,{_CORE})*,?)?->{_CORE}(?:,{_CORE})*")


def _parse(signature: str) -> tuple[list[Core], list[Core]]:
    if not isinstance(signature, str):
        raise TypeError(f"the signature must be a string such as '(i),(i)->()', not {signature!r}")
    compact = "".join(signature.split())
    if not _SIGNATURE.fullmatch(compact):
        raise ValueError(f"not a valid gufunc signature: {signature!r}")
    inputs, outputs = (
        [tuple(re.findall(r"\w+", core)) for core in re.findall(_CORE, side)] for side in compact.split("->")
    )
    return inputs, outputs


def _core_axes(inputs: list[Core], outputs: list[Core], axes: Any, axis: Any, keepdims: bool) -> list[Any]:
    """Where each operand's and each result's core axes are. With `keepdims`, results have the operands'."""
    counts = [len(core) for core in inputs + outputs]
    if axes is not None and axis is not None:
        raise ValueError("give axis or axes, not both")
    if keepdims:
        if any(outputs) or len(set(map(len, inputs))) != 1:
            raise ValueError("keepdims needs operands with equally many core axes, and results with none")
        counts = [counts[0]] * len(counts)
    if axis is not None:
        if max(counts) > 1 or len({name for core in inputs + outputs for name in core}) != 1:
            raise ValueError("axis needs a signature with one core axis, which all share")
        return [(axis,) * count for count in counts]
    last = [tuple(range(-count, 0)) for count in counts]
    if axes is None:
        return last
    if not np.iterable(axes):
        raise ValueError(f"axes must be a list, not {axes!r}; or pass axis")
    given = [tuple(own) if np.iterable(own) else (own,) for own in axes]
    if len(given) == len(inputs) and not any(outputs):
        given += last[len(inputs) :]
    if list(map(len, given)) != counts:
        raise ValueError(f"axes must have an item for each operand and result, of {counts} axes, not {axes}")
    return given


def _core_last(x: Array, core: Core, axes: Sequence[int]) -> Array:
    if x.ndim < len(core):
        raise ValueError(f"an operand of {x.ndim} axes is too small for the core axes {core}")
    own = normalize_axis_tuple(axes, x.ndim)
    return transpose(x, [axis for axis in range(x.ndim) if axis not in own] + list(own))


def _core_in_place(x: Array, axes: Sequence[int], keepdims: bool) -> Array:
    ndim = x.ndim + len(axes) * keepdims
    own = normalize_axis_tuple(axes, ndim)
    order = [axis for axis in range(ndim) if axis not in own] + list(own)

    def moved() -> Array:
        return expand_dims(x, own) if keepdims else transpose(x, [order.index(axis) for axis in range(ndim)])

    return moved() if "_tensor" in vars(x) else Array._later(moved, ndim, vars(x).get("_meta"))


def _core_sizes(
    arrays: Sequence[Array], inputs: list[Core], outputs: list[Core], given: Mapping[str, int]
) -> dict[str, int]:
    sizes = {name: int(name) for core in inputs + outputs for name in core if name.isdigit()}
    for x, core in zip(arrays, inputs, strict=True):
        for name, length in zip(core, x.shape[x.ndim - len(core) :], strict=True):
            if sizes.setdefault(name, length) != length:
                raise ValueError(f"the core axis {name!r} has the lengths {sizes[name]} and {length}")
    sizes |= given
    if unknown := [name for core in outputs for name in core if name not in sizes]:
        raise ValueError(f"output_sizes must give the length of the core axis {unknown[0]!r}")
    return sizes


def _metas(meta: Any, dtypes: Any, count: int) -> list[Any]:
    if meta is not None and dtypes is not None:
        raise ValueError("give meta or output_dtypes, not both")
    given = dtypes if meta is None else meta
    if given is None:
        return [None] * count
    each = list(given) if isinstance(given, (tuple, list)) else [given]
    if len(each) != count:
        raise ValueError(f"the signature has {count} results, but {len(each)} dtypes are given")
    return [declared(None, own) if meta is None else declared(own, None) for own in each]


def _call(call: Arguments, count: int, _: tuple[int, ...], *blocks: Any) -> Any:
    results = call(blocks)
    if count > 1 and not (isinstance(results, (tuple, list)) and len(results) == count):
        raise ValueError(f"{name_of(call.function)} must return {count} arrays, as its signature says")
    return tuple(results) if count > 1 else results


def apply_gufunc(
    func: Callable[..., Any],
    signature: str,
    /,
    *args: Any,
    axes: Any = None,
    axis: int | None = None,
    keepdims: bool = False,
    output_dtypes: Any = None,
    output_sizes: Mapping[str, int] | None = None,
    vectorize: bool | None = None,
    allow_rechunk: bool = True,
    meta: Any = None,
    **kwargs: Any,
) -> Any:
    """Call `func` on blocks that have the signature's core axes whole and last, once for all results.

    Parameters
    ----------
    signature
        As NumPy's, such as "(i,j),(j)->(i)". `axes`, `axis` and `keepdims` are NumPy's too.
    output_dtypes, meta
        What `func` returns. Without them, its first block is computed when they are first needed, and kept.
    output_sizes
        The lengths of the core axes that only results have.
    vectorize
        Whether `func` takes only the core axes, so that it must be called in a loop.
    allow_rechunk
        If False, a core axis of several blocks is an error.
    """
    (inputs, outputs), name = _parse(signature), name_of(func)
    if len(args) != len(inputs):
        raise ValueError(f"the signature {signature!r} takes {len(inputs)} operands, not {len(args)}")
    places = _core_axes(inputs, outputs, axes, axis, keepdims)
    arrays = [
        _core_last(asanyarray(x), core, own) for x, core, own in zip(args, inputs, places, strict=False)
    ]
    sizes, metas = (
        _core_sizes(arrays, inputs, outputs, output_sizes or {}),
        _metas(meta, output_dtypes, len(outputs)),
    )
    if isinstance(func, np.ufunc) and metas[0] is None and not kwargs:
        dtypes = func.resolve_dtypes((*(x.dtype for x in arrays), *metas))
        metas = [declared(None, dtype) for dtype in dtypes[len(arrays) :]]
    loops = [x.ndim - len(core) for x, core in zip(arrays, inputs, strict=True)]
    if not allow_rechunk and any(
        max(x.numblocks[loop:], default=1) > 1 for x, loop in zip(arrays, loops, strict=True)
    ):
        raise ValueError("a core axis has several blocks; rechunk it to one, or pass allow_rechunk=True")

    shape = np.broadcast_shapes(*(x.shape[:loop] for x, loop in zip(arrays, loops, strict=True)))
    # Only the chunks of these are looked at.
    outlines = [Array._of(x._tensor, x.chunks[:loop], x._meta) for x, loop in zip(arrays, loops, strict=True)]
    chunks = list(broadcast_chunks(outlines, shape))
    most = min(
        (
            max(most_values(x.dtype), math.prod(x.chunksize)) / max(1, math.prod(x.shape[loop:]))
            for x, loop in zip(arrays, loops, strict=True)
            if max(x.numblocks[loop:], default=1) > 1
        ),
        default=math.inf,
    )
    chunks = shrunk(chunks, range(len(shape)), most)

    operands = []
    for x, loop in zip(arrays, loops, strict=True):
        followed = [
            at if length == shape[at] else None for at, length in enumerate(x.shape[:loop], len(shape) - loop)
        ]
        followed += [None] * (x.ndim - loop)
        x = x.rechunk([-1 if at is None else chunks[at] for at in followed])
        reaches: list[Reach] = [(at, spans(lengths)) for at, lengths in zip(followed, x.chunks, strict=True)]
        operands.append((x, reaches))
    if vectorize:
        dtypes_known = None if metas[0] is None else [own.dtype for own in metas]
        func = np.vectorize(func, dtypes_known, signature="".join(signature.split()), excluded=set(kwargs))
    call = Arguments(func, {**dict.fromkeys(range(len(arrays))), **kwargs}, range(len(arrays)))
    operands += call.lazy_operand()
    function = partial(_call, call, len(outputs))
    wanted = [
        (chunks + [(sizes[own],) for own in core], own_meta)
        for core, own_meta in zip(outputs, metas, strict=True)
    ]
    results = (
        [mapped(name, function, operands, *wanted[0])]
        if len(outputs) == 1
        else mapped_to_several(name, function, operands, list(map(len, chunks)), wanted)
    )
    results = [
        _core_in_place(x, own, keepdims) for x, own in zip(results, places[len(inputs) :], strict=True)
    ]
    return results[0] if len(outputs) == 1 else tuple(results)


class gufunc:
    """A function that `apply_gufunc` is called on, with these of its options."""

    def __init__(
        self,
        pyfunc: Callable[..., Any],
        *,
        signature: str,
        vectorize: bool = False,
        axes: Any = None,
        axis: int | None = None,
        keepdims: bool = False,
        output_sizes: Mapping[str, int] | None = None,
        output_dtypes: Any = None,
        allow_rechunk: bool = True,
        meta: Any = None,
    ) -> None:
        _parse(signature)
        self.pyfunc, self.signature = pyfunc, signature
        self.__name__, self.__doc__ = name_of(pyfunc), pyfunc.__doc__
        self._options: dict[str, Any] = {
            "vectorize": vectorize,
            "axes": axes,
            "axis": axis,
            "keepdims": keepdims,
            "output_sizes": output_sizes,
            "output_dtypes": output_dtypes,
            "allow_rechunk": allow_rechunk,
            "meta": meta,
        }

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return apply_gufunc(self.pyfunc, self.signature, *args, **self._options | kwargs)


def as_gufunc(signature: str, **kwargs: Any) -> Callable[[Callable[..., Any]], gufunc]:
    """A decorator that makes a `gufunc`."""
    return partial(gufunc, signature=signature, **kwargs)
