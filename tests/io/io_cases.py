"""Frames and checkers that the tests of reading and writing files share."""

import datetime
import decimal
import io

import numpy as np
import pandas as pd

from checks import assert_same

NUMBERS = [3, 1, 4, 1, 5, 9]
WORDS = ["b", None, "", "é", "a name too long to be stored inline", "b"]
TIMES = pd.to_datetime(["2021-03-28 12:00:00.125", None, "1960-01-01 00:00:00.000"] * 2)
MISSING_FOLDER = "__HIVE_DEFAULT_PARTITION__"

COLUMNS = {
    **{dtype: pd.Series(NUMBERS, dtype=dtype) for dtype in ("int8", "int32", "int64", "uint8", "uint16")},
    "uint64": pd.Series([0, 1, 2**63, 2**64 - 1, 4, 5], dtype="uint64"),
    **{dtype: pd.Series([0.1, np.nan, np.inf, -0.0, 2, 3], dtype=dtype) for dtype in ("float32", "float64")},
    # The gaps are in one partition only, so that the others cannot tell the type by their values.
    **{
        dtype: pd.Series([1, 0, 0, 1, None, None], dtype=dtype)
        for dtype in ("Int64", "UInt8", "Float64", "boolean")
    },
    **{dtype: pd.Series(WORDS, dtype=dtype) for dtype in ("str", "string")},
    **{f"datetime64[{unit}]": pd.Series(TIMES.as_unit(unit)) for unit in ("ms", "us", "ns")},
    "bool": pd.Series(NUMBERS) > 2,
    "category": pd.Series(WORDS, dtype="category"),
    "ordered category": pd.Series(pd.Categorical(list("lmhhml"), list("lmxh"), ordered=True)),
    "time zone": pd.Series(TIMES.tz_localize("Europe/Oslo")),
    "utc": pd.Series(TIMES.tz_localize("UTC")),
    "timedelta": pd.Series(TIMES - TIMES[0]),
    "date": pd.Series([datetime.date(2020, 2, 29), None, datetime.date(1901, 1, 1)] * 2),
    "decimal": pd.Series([decimal.Decimal("12.50"), None, decimal.Decimal("-0.01")] * 2),
    "binary": pd.Series([b"\x00\xff", None, b""] * 2),
    "list": pd.Series([[1, 2], None, [3], [], [4, 5, 6], [7]]),
    "struct": pd.Series([{"a": 1.5, "b": "x"}, None, {"a": 2.0, "b": "y"}] * 2),
}

INDEXES = {
    "default": pd.RangeIndex(6),
    "stepped range": pd.RangeIndex(50, 20, -5, name="countdown"),
    "unnamed with repeats": pd.Index(NUMBERS),
    "text": pd.Index(list("fedcba"), name="letter"),
    "named like a column": pd.Index(list("abcdef"), name="n"),
    "time zone": TIMES.tz_localize("Asia/Tokyo").rename("at"),
    "two levels": pd.MultiIndex.from_product([["x", "y"], [1, 2, 3]], names=["outer", None]),
}

CODECS = [None, "snappy", "gzip", "zstd", "lz4", "brotli"]


def with_column(kind):
    return pd.DataFrame({"n": range(6), "value": COLUMNS[kind]})


def with_index(kind):
    return pd.DataFrame({"n": range(6), "word": WORDS}).set_axis(INDEXES[kind])


def through_pandas(eager):
    """What is left of `eager` after pandas has written it as Parquet and read it back."""
    return pd.read_parquet(io.BytesIO(eager.to_parquet()))


def assert_same_rows(got, want):
    """For datasets in hive folders, which keep neither the order of rows and columns nor plain key types."""

    def plain(frame):
        rows = frame.sort_values("n").astype(object)
        return rows.where(rows.notna(), None).sort_index(axis=1).reset_index(drop=True)

    assert_same(plain(got), plain(want))


def contents(folder):
    """Every file under `folder`, hidden ones too, with its bytes."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
