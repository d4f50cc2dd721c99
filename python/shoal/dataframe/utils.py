"""Tools for testing code that uses lazy frames, and for writing `meta=`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from shoal.base import Lazy, compute
from shoal.dataframe._convert import levels_of
from shoal.dataframe._core import Collection
from shoal.dataframe._examples import meta_nonempty
from shoal.dataframe._functions import decoded
from shoal.dataframe._meta import PANDAS, columns_of, make_meta

__all__ = [
    "assert_divisions",
    "assert_eq",
    "check_matching_columns",
    "check_meta",
    "clear_known_categories",
    "has_known_categories",
    "is_dataframe_like",
    "is_index_like",
    "is_series_like",
    "make_meta",
    "meta_nonempty",
    "valid_divisions",
]


def _is_like(value: object, kind: type, form: str) -> bool:
    return value._layout.form == form if isinstance(value, Collection) else isinstance(value, kind)


def is_dataframe_like(df: object) -> bool:
    """Whether it is a lazy or a pandas DataFrame."""
    return _is_like(df, pd.DataFrame, "frame")


def is_series_like(s: object) -> bool:
    """Whether it is a lazy or a pandas Series."""
    return _is_like(s, pd.Series, "series")


def is_index_like(s: object) -> bool:
    """Whether it is a lazy or a pandas Index."""
    return _is_like(s, pd.Index, "index")


def has_known_categories(x: Any) -> bool:
    """Whether a series or an index of categories has any that are known without computing."""
    if not isinstance(dtype := x.dtype, pd.CategoricalDtype):
        raise TypeError(f"expected categories, not {dtype}")
    return len(dtype.categories) > 0


def clear_known_categories(x: Any, cols: Iterable[Hashable] | None = None, index: bool = True) -> Any:
    """A `meta` whose categories count as unknown: those of `cols` or of all columns, and of the index."""
    if isinstance(x, pd.Index):
        return x.set_categories(x.categories[:0]) if isinstance(x, pd.CategoricalIndex) else x
    if x.ndim == 1:
        x = x.cat.set_categories(x.cat.categories[:0]) if x.dtype == "category" else x
    else:
        x = x.copy()
        for label in x.select_dtypes("category") if cols is None else cols:
            if x[label].dtype != "category":
                raise ValueError(f"the column {label!r} holds {x[label].dtype}, not categories")
            x[label] = clear_known_categories(x[label], index=False)
    return x.set_axis(clear_known_categories(x.index)) if index else x


def valid_divisions(divisions: Any) -> bool:
    """Whether these are two or more labels that ascend, of which only the last two may be equal."""
    if not isinstance(divisions, (list, tuple)) or len(divisions) < 2 or pd.isna(list(divisions)).any():
        return False
    return all(one < other for one, other in pairwise(divisions[:-1])) and bool(
        divisions[-2] <= divisions[-1]
    )


def check_matching_columns(meta: pd.DataFrame, actual: pd.DataFrame) -> None:
    """Raise ValueError unless both have the same columns in the same order."""
    if not meta.columns.equals(actual.columns):
        raise ValueError(f"the columns are {list(actual.columns)}, but meta has {list(meta.columns)}")


def check_meta(x: Any, meta: Any, funcname: str | None = None, numeric_equal: bool = True) -> Any:
    """Return `x` if it has the type, columns and dtypes of `meta`, and otherwise raise ValueError.

    With `numeric_equal`, integers and floats of any size count as one dtype.
    """
    subject = f"the result of {funcname}" if funcname else "the result"
    kind = next((kind for kind in PANDAS if isinstance(meta, kind)), None)
    if kind is None:
        raise TypeError(f"meta must be a pandas object, not a {type(meta).__name__}")
    if not isinstance(x, kind):
        raise ValueError(f"{subject} is a {type(x).__name__}, but meta says {kind.__name__}")
    if kind is pd.DataFrame:
        check_matching_columns(meta, x)
    pairs = [(x, meta)] if kind is pd.Index else zip(columns_of(x), columns_of(meta), strict=True)
    for own, declared in pairs:
        if not _fits(own.dtype, declared.dtype, numeric_equal):
            raise ValueError(
                f"{declared.name!r} in {subject} holds {own.dtype}, but meta says {declared.dtype}"
            )
    return x


def _fits(own: Any, declared: Any, numeric_equal: bool) -> bool:
    if isinstance(own, pd.CategoricalDtype) and isinstance(declared, pd.CategoricalDtype):
        return not len(declared.categories) or own == declared
    return own == declared or (numeric_equal and own.kind in "iuf" and declared.kind in "iuf")


def assert_divisions(ddf: Any, scheduler: str | None = None) -> None:
    """Check that each partition's labels lie within its divisions, if those are known."""
    if isinstance(ddf, Collection) and ddf._layout.divisions is not None:
        try:
            ddf.index.enforce_runtime_divisions().size.compute(scheduler=scheduler)
        except RuntimeError as error:
            raise AssertionError(str(error)) from error


def assert_eq(
    a: Any,
    b: Any,
    check_names: bool = True,
    check_dtype: bool = True,
    check_divisions: bool = True,
    check_index: bool = True,
    sort_results: bool = True,
    scheduler: str | None = "sync",
    **kwargs: Any,
) -> bool:
    """Check that two frames, series, indexes or scalars are equal, once the lazy ones are computed.

    Parameters
    ----------
    check_divisions
        Also check that the labels of a lazy operand lie within its divisions.
    check_index
        With False, the row labels are dropped first.
    sort_results
        Compare the rows in any order.
    kwargs
        For pandas' `assert_frame_equal`, `assert_series_equal` or `assert_index_equal`.
    """
    for operand in (a, b) if check_divisions else ():
        assert_divisions(operand, scheduler)
    a, b = (compute(each, scheduler=scheduler)[0] if isinstance(each, Lazy) else each for each in (a, b))
    if not isinstance(a, PANDAS) and not isinstance(b, PANDAS):
        _assert_values_equal(a, b, **kwargs)
        return True
    if not any(isinstance(a, kind) and isinstance(b, kind) for kind in PANDAS):
        raise AssertionError(f"a {type(a).__name__} is not a {type(b).__name__}")
    a, b = (_comparable(each, check_index, sort_results) for each in (a, b))
    if isinstance(a, pd.Index):
        exact = "equiv" if check_dtype else False
        pd.testing.assert_index_equal(a, b, **{"exact": exact, "check_names": check_names} | kwargs)
    else:
        check = pd.testing.assert_frame_equal if a.ndim == 2 else pd.testing.assert_series_equal
        check(a, b, check_dtype=check_dtype, check_names=check_names, **kwargs)
    return True


def _assert_values_equal(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> None:
    if all(np.asarray(each).dtype.kind in "biufc" for each in (a, b)):
        is_exact = not any(np.asarray(each).dtype.kind in "fc" for each in (a, b))
        is_equal = np.array_equal(a, b) if is_exact else np.allclose(a, b, rtol, atol, equal_nan=True)
    elif np.all(pd.isna(a)) or np.all(pd.isna(b)):
        is_equal = np.array_equal(pd.isna(a), pd.isna(b))
    else:
        is_equal = np.array_equal(a, b)
    if not is_equal:
        raise AssertionError(f"{a!r} is not {b!r}")


def _comparable(data: Any, keeps_labels: bool, sorts: bool) -> Any:
    is_index = isinstance(data, pd.Index)
    if sorts:
        index = data if is_index else data.index
        keys = [*(levels_of(index) if keeps_labels or is_index else ()), *columns_of(data)]
        order = np.lexsort([_ranks(key) for key in reversed(keys)]) if keys else np.arange(len(data))
        # Taking rows that are in order would lose the index's frequency.
        data = data if (np.diff(order) > 0).all() else data.take(order)
    return data if keeps_labels or is_index else data.reset_index(drop=True)


def _ranks(values: Any) -> Any:
    try:
        return decoded(pd.Series(values)).factorize(sort=True)[0]
    except TypeError:
        # Lists and mixed objects have no order, but their spellings do.
        return pd.Series([repr(value) for value in values]).factorize(sort=True)[0]
