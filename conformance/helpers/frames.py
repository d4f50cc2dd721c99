"""Comparing frames, and checking what a lazy one declares against what it gives."""

import numpy as _np
import pandas as _pd
import pytest as _pytest

import shoal as _shoal

_PANDAS = (_pd.DataFrame, _pd.Series, _pd.Index)


def __getattr__(name):
    if name == "_compat":
        return __import__("dask.dataframe._compat", fromlist=["tm"])
    raise AttributeError(name)


def _backend_library():
    return _pd


def xfail_gpu(reason=None):
    return _pytest.mark.xfail(False, reason="only on a GPU")


def pyarrow_strings_enabled():
    """Shoal leaves text in the dtype that pandas gives it."""
    return False


def get_string_dtype():
    return _pd.Series(["text"]).dtype


def _dtypes(data):
    return list(data.dtypes) if isinstance(data, _pd.DataFrame) else [data.dtype]


def _names(data):
    if isinstance(data, _pd.Series):
        return [data.name]
    return list(data.names if isinstance(data, _pd.Index) else data.columns)


def _check_declared(meta, value, check_names, check_dtype):
    kind = next(kind for kind in _PANDAS if isinstance(meta, kind))
    assert isinstance(value, kind), f"declared a {kind.__name__}, but computed a {type(value).__name__}"
    if check_names:
        declared, true = _names(meta), _names(value)
        assert _pd.Index(declared).equals(_pd.Index(true)), f"declared names {declared}, but computed {true}"
    for declared, true in zip(_dtypes(meta), _dtypes(value), strict=True) if check_dtype else ():
        # Missing values turn integers into floats, which nothing can tell beforehand.
        is_alike = any({declared.kind, true.kind} <= set(kinds) for kinds in ("iuf", "OSU"))
        assert is_alike or declared == true, f"declared {declared}, but computed {true}"
    if kind is not _pd.Index:
        _check_declared(meta.index, value.index, check_names, check_dtype)


def _computed(x, check_names, check_dtype, check_divisions, scheduler):
    if not isinstance(x, (_shoal.dataframe.DataFrame, _shoal.dataframe.Series, _shoal.dataframe.Index)):
        return _shoal.compute(x, scheduler=scheduler, traverse=False)[0]
    meta = x._meta
    if check_divisions:
        assert isinstance(x.divisions, tuple) and len(x.divisions) == x.npartitions + 1
        _shoal.dataframe.utils.assert_divisions(x, scheduler)
    value = x.compute(scheduler=scheduler)
    _check_declared(meta, value, check_names, check_dtype)
    return value


def _in_order(data, check_index):
    """By label, and then by value. What has no order is left as it is."""
    try:
        values = _pd.DataFrame(data).reset_index(drop=True)
        values.columns = range(values.shape[1])
        data = data.take(values.sort_values(list(values.columns), kind="stable").index)
    except (TypeError, ValueError, NotImplementedError):
        pass
    return data.sort_index(kind="stable") if check_index else data


def assert_eq(
    a,
    b,
    check_names=True,
    check_dtype=True,
    check_divisions=True,
    check_index=True,
    sort_results=True,
    scheduler="sync",
    serialize_graph=True,
    **options,
):
    a, b = (_computed(each, check_names, check_dtype, check_divisions, scheduler) for each in (a, b))
    if isinstance(a, (_pd.DataFrame, _pd.Series)):
        assert isinstance(b, _PANDAS[:2]), f"a {type(a).__name__} is not a {type(b).__name__}"
        if sort_results:
            a, b = (_in_order(each, check_index) for each in (a, b))
        if not check_index:
            a, b = (each.reset_index(drop=True) for each in (a, b))
        check = _pd.testing.assert_frame_equal if a.ndim == 2 else _pd.testing.assert_series_equal
        check(a, b, check_names=check_names, check_dtype=check_dtype, **options)
    elif isinstance(a, _pd.Index):
        # Floats get the same tolerance here as in a column.
        options = {"exact": check_dtype and "equiv", "check_exact": a.dtype.kind != "f"} | options
        _pd.testing.assert_index_equal(a, b, **options)
    elif _np.all(_pd.isna(a)) or _np.all(_pd.isna(b)):
        assert _np.array_equal(_pd.isna(a), _pd.isna(b)), f"the values differ:\n\n{a!r}\n{b!r}"
    else:
        assert _np.all(a == b) or _np.allclose(a, b), f"the values differ:\n\n{a!r}\n{b!r}"
    return True


def assert_eq_dtypes(a, b):
    assert sorted(map(str, a.dtypes)) == sorted(map(str, b.dtypes))
