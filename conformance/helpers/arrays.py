"""Comparing arrays, and checking what a lazy one declares against what it gives."""

import itertools as _itertools

import numpy as _np

import shoal as _shoal


def _array_expr_enabled():
    return False


def _fits(declared, shape):
    return len(declared) == len(shape) and all(
        _np.isnan(length) or length == true for length, true in zip(declared, shape, strict=True)
    )


def _checked(x, check_shape, check_chunks, scheduler):
    if not isinstance(x, _shoal.array.Array):
        x = _shoal.compute(x, scheduler=scheduler, traverse=False)[0]
        return x if hasattr(x, "dtype") else _np.array(x)
    dtype, shape, chunks = x.dtype, x.shape, x.chunks
    blocks = x.to_delayed().ravel().tolist() if check_chunks else []
    value, blocks = _shoal.compute(x, blocks, scheduler=scheduler)
    value = value if hasattr(value, "dtype") else _np.array(value, dtype=object)
    assert value.dtype == dtype, f"declared {dtype}, but computed {value.dtype}"
    assert not check_shape or _fits(shape, value.shape), f"declared {shape}, but computed {value.shape}"
    for block, declared in zip(blocks, _itertools.product(*chunks), strict=False):
        if hasattr(block, "dtype"):
            assert _fits(declared, block.shape), f"declared a chunk of {declared}, but computed {block.shape}"
            assert block.dtype == dtype, f"declared {dtype}, but a chunk holds {block.dtype}"
    return value


def allclose(a, b, equal_nan=False, **tolerances):
    if _np.ma.isMaskedArray(a) or _np.ma.isMaskedArray(b):
        hidden = _np.ma.getmaskarray(a)
        if not _np.array_equal(hidden, _np.ma.getmaskarray(b)):
            return False
        a, b = (_np.ma.getdata(each)[~hidden] for each in (a, b))
    a, b = (_np.asarray(each.todense() if hasattr(each, "todense") else each) for each in (a, b))
    kinds = {a.dtype.kind, b.dtype.kind}
    if kinds <= set("biufc") and (tolerances or kinds & set("fc")):
        return _np.allclose(a, b, equal_nan=equal_nan, **tolerances)
    return bool(_np.all((a == b) | (equal_nan & (a != a) & (b != b))))  # noqa: PLR0124


def assert_eq(
    a,
    b,
    check_shape=True,
    check_graph=True,
    check_meta=True,
    check_chunks=True,
    check_ndim=True,
    check_type=True,
    check_dtype=True,
    equal_nan=True,
    scheduler="sync",
    **tolerances,
):
    """Shoal has no graph to check, and `check_meta` and `check_ndim` ask nothing that the rest does not."""
    a, b = (_checked(each, check_shape, check_chunks and check_ndim, scheduler) for each in (a, b))
    assert not check_dtype or a.dtype == b.dtype, f"the dtypes differ: {a.dtype} and {b.dtype}"
    assert a.shape == b.shape, f"the shapes differ: {a.shape} and {b.shape}"
    if check_type and a.shape:
        assert type(a) is type(b), f"the types differ: {type(a).__name__} and {type(b).__name__}"
    elif a.shape and _np.ma.isMaskedArray(a) != _np.ma.isMaskedArray(b):
        # A plain array is then to be compared with the values that the mask leaves.
        hidden = _np.ma.getmaskarray(a) | _np.ma.getmaskarray(b)
        a, b = (_np.ma.masked_array(each, hidden) for each in (a, b))
    assert allclose(a, b, equal_nan, **tolerances), f"the values differ:\n\n{a!r}\n{b!r}"
    return True
