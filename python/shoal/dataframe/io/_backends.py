"""pandas' `dtype_backend`: the family of dtypes that a reader gives."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def check_backend(backend: str | None) -> None:
    if backend not in (None, "numpy_nullable", "pyarrow"):
        raise ValueError(f"dtype_backend must be 'numpy_nullable' or 'pyarrow', not {backend!r}")


def check_engine(engine: Any) -> None:
    """Parquet files are read and written as pyarrow would."""
    if engine == "fastparquet" or not isinstance(engine, str | None):
        raise NotImplementedError(f"engine={engine!r} is not supported; leave it out")
    if engine not in (None, "auto", "pyarrow"):
        raise ValueError(f"engine must be 'auto' or 'pyarrow', not {engine!r}")


def dtype_for(backend: str | None, kind: pa.DataType) -> Any:
    """The backend's dtype for an Arrow type, or None where that is pandas' default."""
    if backend == "pyarrow":
        return pd.ArrowDtype(kind)
    if backend is None:
        return None
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return pd.StringDtype()
    is_number = pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_())
    return pd.array(np.empty(0, kind.to_pandas_dtype())).dtype if is_number else None


def to_backend(backend: str, values: pd.Series) -> pd.Series:
    """A column read from text, in the backend's dtype for what it holds."""
    if values.dtype == object or values.dtype.kind == "M":
        return values
    kind = pa.array(values.iloc[:0]).type
    return values.astype(dtype_for(backend, pa.string() if pa.types.is_large_string(kind) else kind))
