"""Einstein's summation, as a series of contractions."""

from __future__ import annotations

import string
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from shoal.array._algorithms._contraction import contracted
from shoal.array._core import Array, placed
from shoal.array._sources import asanyarray
from shoal.array._views import squeeze

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _term(sublist: Sequence[Any]) -> str:
    if not all(label is ... or 0 <= label < len(_LETTERS) for label in sublist):
        raise ValueError(f"a subscript must be in the range [0, {len(_LETTERS)}), unlike one of {sublist}")
    return "".join("..." if label is ... else _LETTERS[label] for label in sublist)


def _as_text(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    if len(operands) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(operands[0], str):
        return operands[0].replace(" ", ""), operands[1:]
    result = f"->{_term(operands[-1])}" if len(operands) % 2 else ""
    return ",".join(map(_term, operands[1::2])) + result, operands[:-1:2]


def _spelled_out(subscripts: str, arrays: Sequence[Array]) -> tuple[list[str], str]:
    """Each operand's letters and the result's, with letters of their own in place of an ellipsis."""
    inputs, arrow, result = subscripts.partition("->")
    terms = inputs.split(",")
    spare = "".join(letter for letter in _LETTERS if letter not in subscripts)
    counts = [x.ndim - len(term.replace("...", "")) for x, term in zip(arrays, terms, strict=True)]
    if not arrow:
        result = "..." + "".join(letter for letter in _LETTERS if inputs.count(letter) == 1)
    terms = [term.replace("...", spare[:count][::-1]) for term, count in zip(terms, counts, strict=True)]
    return terms, result.replace("...", spare[: max(counts)][::-1])


def _without_broadcasts(arrays: Sequence[Array], terms: Sequence[str]) -> list[tuple[Array, str]]:
    lengths: dict[str, int] = {}
    for x, term in zip(arrays, terms, strict=True):
        for letter, length in zip(term, x.shape, strict=True):
            known = lengths.get(letter, 1)
            if length != x.shape[term.index(letter)] or (length != known and 1 not in (length, known)):
                shapes = " ".join(str(own.shape) for own in arrays)
                raise ValueError(f"operands could not be broadcast together as {','.join(terms)}: {shapes}")
            lengths[letter] = known if length == 1 else length
    operands = []
    for x, term in zip(arrays, terms, strict=True):
        gone = [axis for axis, letter in enumerate(term) if x.shape[axis] != lengths[letter]]
        operands.append(
            (squeeze(x, gone), "".join(letter for axis, letter in enumerate(term) if axis not in gone))
        )
    return operands


def _formula(operands: Sequence[tuple[Array, str]], result: str) -> str:
    return f"{','.join(term for _, term in operands)}->{result}"


def einsum(
    *operands: Any,
    dtype: Any = None,
    optimize: Any = "greedy",
    split_every: Any = None,
    casting: Any = "safe",
    order: Any = "K",
    out: Any = None,
) -> Array:
    """As `numpy.einsum`, but it looks for a good order of contraction unless `optimize` is False.

    Blocks have no `order` that could show.
    """
    subscripts, given = _as_text(operands)
    arrays = [asanyarray(x) for x in given]
    # NumPy checks the subscripts and the casts.
    samples = [np.zeros((1,) * x.ndim, x.dtype) for x in arrays]
    np.einsum(subscripts, *samples, dtype=dtype, casting=casting, order=order)
    dtype = np.result_type(*samples) if dtype is None else np.dtype(dtype)
    terms, result = _spelled_out(subscripts, arrays)
    left = _without_broadcasts([x.astype(dtype) for x in arrays], terms)
    path: Sequence[Any] = [range(len(left))]
    if optimize is not False and len(left) > 2:
        outlines = [np.broadcast_to(0.0, x.shape) for x, _ in left]
        path = np.einsum_path(_formula(left, result), *outlines, optimize=optimize)[0][1:]
    for positions in path:
        taken = [left.pop(at) for at in sorted(positions, reverse=True)][::-1]
        needed = result + "".join(term for _, term in left)
        letters = dict.fromkeys(letter for _, term in taken for letter in term if letter in needed)
        kept = "".join(letters) if left else result
        uses_blas = optimize is not False and len(taken) > 1 and dtype.kind in "fc"
        function = partial(np.einsum, _formula(taken, kept), optimize=uses_blas)
        left.append((contracted("einsum", function, taken, kept, dtype, split_every), kept))
    return placed(left[0][0], out)
