"""The bytes are those that pandas writes."""

import bz2
import csv
import gzip
import lzma
import os

import numpy as np
import pandas as pd
import pytest
from io_cases import COLUMNS, INDEXES, contents, with_index

import shoal
import shoal.dataframe as dd
from checks import assert_same, partitioned

SALES = pd.DataFrame(
    {
        "n": range(6),
        "price": [1.0, np.nan, 2.345, -0.5, 1e6, 7.0],
        "note": ["plain", "a,b", None, 'say "hi"', "x;y\tz", ""],
        "paid": [True, False] * 3,
        "day": pd.to_datetime(["2021-03-01", None, "2021-12-31"] * 2),
    }
)
FLOATS = [1e15, 1e16, 123456789012345680.0, 1e22, 1e-4, 9.9e-5, 1e-7, 0.1 + 0.2, 100.0, -0.0, -np.inf, 1 / 3]


def times(*texts):
    return pd.Series(pd.to_datetime(list(texts), format="ISO8601"))


CSV_COLUMNS = {
    **COLUMNS,
    "extreme floats": pd.Series([*FLOATS, 5e-324, 1.7976931348623157e308]),
    "extreme float32": pd.Series([*FLOATS, 1e-45, 3.4e38, 16777216, 1e6], dtype="float32"),
    "extreme Float64": pd.Series([*FLOATS, None], dtype="Float64"),
    "random floats": pd.Series(np.random.default_rng(0).normal(size=400) * 10.0 ** np.arange(-200, 200)),
    "extreme integers": pd.Series([-(2**63), 2**63 - 1, 0]),
    "awkward text": pd.Series(
        ["a,b", '"', "two\nlines", "cr\rlf\r\n", " padded ", "", None, "'", "\\", "日本"]
    ),
    "number categories": pd.Series([1.5, None, 2.0], dtype="category"),
    "midnights": times("2021-03-01", None, "1999-12-31"),
    "seconds": times("2021-03-01 00:00:01", "2021-03-02", None),
    "microseconds": times("2021-03-01 00:00:01.000250", "2021-03-01 10:00:00.5", None),
    "nanoseconds": times("2021-03-01 00:00:01.000000001", "2021-03-01 10:00", None),
    "summer and winter": times("2021-07-01", "2021-01-01 00:00:00.5", None).dt.tz_localize(
        "America/St_Johns"
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.fixture
def sales():
    return partitioned(SALES, [2, 0, 4])


def check_single_file(lazy, eager, path, **options):
    lazy.to_csv(path, single_file=True, **options)
    assert path.read_bytes() == eager.to_csv(**options).encode()


@pytest.mark.parametrize("kind", CSV_COLUMNS)
def test_a_dtype_is_written_as_pandas_writes_it(path, kind):
    eager = pd.DataFrame({"value": CSV_COLUMNS[kind], "n": 1})
    check_single_file(partitioned(eager, [len(eager)]), eager, path)


@pytest.mark.parametrize("kind", INDEXES)
def test_an_index_is_written_as_pandas_writes_it(path, kind):
    eager = with_index(kind)
    check_single_file(partitioned(eager, [3, 3]), eager, path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": False},
        {"index_label": "row"},
        {"header": False},
        {"header": list("ABCDE")},
        {"sep": ";"},
        {"sep": "\t", "index": False},
        {"na_rep": "NULL"},
        {"na_rep": "not, known"},
        {"columns": ["note", "n"]},
        {"columns": ["price"], "index": False},
        {"columns": ["note"], "index": False},
        {"float_format": "%.2f"},
        {"float_format": "%.3e", "na_rep": "-"},
        {"decimal": ",", "sep": ";"},
        {"date_format": "%d/%m/%Y %H:%M"},
        {"lineterminator": "\r\n"},
        {"quotechar": "'"},
        {"quoting": csv.QUOTE_ALL},
        {"quoting": csv.QUOTE_NONNUMERIC},
        {"quoting": csv.QUOTE_NONE, "escapechar": "\\"},
    ],
    ids=str,
)
def test_options(path, sales, options):
    check_single_file(sales, SALES, path, **options)


def test_a_series(path, sales):
    check_single_file(sales.note, SALES.note, path)


def test_column_names_are_quoted_where_they_must_be(path):
    eager = pd.DataFrame({"a,b": [1], 'c"': [2], "": [3]})
    check_single_file(dd.from_pandas(eager, npartitions=1), eager, path)


def test_no_rows_leave_a_header(path, sales):
    check_single_file(sales[sales.n < 0], SALES[:0], path)


def test_row_numbers_run_through_the_blocks_of_a_file(any_scheduler, path, write):
    source = write(SALES[["n", "price"]].to_csv(index=False), "source.csv")
    lazy, eager = dd.read_csv(source, blocksize=16), pd.read_csv(source)
    check_single_file(lazy[lazy.n != 2], eager[eager.n != 2], path)


@pytest.mark.parametrize(
    ("target", "options", "names"),
    [
        ("sales-*.csv", {}, ["sales-0.csv", "sales-1.csv", "sales-2.csv"]),
        ("new", {}, ["new/0.part", "new/1.part", "new/2.part"]),
        ("*.csv", {"name_function": "abc".__getitem__}, ["a.csv", "b.csv", "c.csv"]),
    ],
)
def test_each_partition_is_a_file_with_a_header(any_scheduler, tmp_path, sales, target, options, names):
    returned = sales.to_csv(str(tmp_path / target), **options)
    assert returned == [str(tmp_path / name) for name in names]
    parts = [SALES[:2], SALES[:0], SALES[2:]]
    assert contents(tmp_path) == {
        name: part.to_csv().encode() for name, part in zip(names, parts, strict=True)
    }


def test_numbers_in_names_are_padded_so_that_they_sort(tmp_path):
    eager = pd.DataFrame({"n": range(12)})
    dd.from_pandas(eager, npartitions=12).to_csv(tmp_path / "*.csv", index=False)
    assert sorted(os.listdir(tmp_path)) == [f"{number:02}.csv" for number in range(12)]
    assert_same(dd.read_csv(tmp_path / "*.csv").compute(), eager)


def test_header_in_the_first_file_only(tmp_path, sales):
    sales.to_csv(tmp_path / "*.csv", header_first_partition_only=True)
    assert b"".join(content for _, content in sorted(contents(tmp_path).items())) == SALES.to_csv().encode()


@pytest.mark.parametrize(("codec", "module"), [("gzip", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression(tmp_path, path, sales, codec, module):
    sales.to_csv(path, single_file=True, compression=codec)
    assert module.decompress(path.read_bytes()) == SALES.to_csv().encode()
    first, *_ = sales.to_csv(tmp_path / "parts" / "*.csv", compression=codec)
    with module.open(first) as file:
        assert file.read() == SALES[:2].to_csv().encode()


def test_a_single_file_is_replaced_or_appended_to(path, sales):
    path.write_text("longer than what replaces it\n" * 50)
    check_single_file(sales, SALES, path)
    sales.to_csv(path, single_file=True, mode="a", header=False)
    assert path.read_bytes() == (SALES.to_csv() + SALES.to_csv(header=False)).encode()


def test_a_file_can_be_rewritten_from_itself(path):
    eager = pd.DataFrame({"n": range(50)})
    eager.to_csv(path, index=False)
    check_single_file(dd.read_csv(path, blocksize=30) * 1000, eager * 1000, path, index=False)


def test_compute_false_writes_nothing_until_computed(tmp_path, path, sales):
    pending = sales.to_csv(path, single_file=True, compute=False)
    assert not contents(tmp_path)
    shoal.compute(pending)
    assert path.read_bytes() == SALES.to_csv().encode()


@pytest.mark.parametrize(("options", "culprit"), [({"columns": ["prize"]}, "prize"), ({"sepp": ";"}, "sepp")])
def test_a_wrong_argument_is_named(tmp_path, path, sales, options, culprit):
    with pytest.raises((KeyError, TypeError, NotImplementedError), match=culprit):
        sales.to_csv(path, single_file=True, **options)
    assert not contents(tmp_path)
