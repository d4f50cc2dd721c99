import os
import random
import struct

import numpy as np
import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, check_csv, check_query, pandas_csv

MISSING_WORDS = ["", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "<NA>"]
SPREADSHEET_MISSING_WORDS = ["#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"]


def column_text(values):
    return "n,value\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    "values",
    [
        ["True", "false", "TRUE", "fAlSe"],
        ["True", "", "False"],
        ["True", "1"],
        ["1.5", "False"],
        ["T", "F"],
        [" True", "False"],
        ["+1", "007", "-0"],
        [-(2**63), 2**63 - 1],
        [1, 2**63, 2**64 - 1],
        [-1, 2**63],
        [2**63, "1.5"],
        [1, 10**25, -(10**25)],
        [10**25, ""],
        [2**53 + 1, ""],
        ["1.", ".5", "-.5e1", "1E+2"],
        ["1e3", "2"],
        ["inf", "-inf", "+Infinity", "INF", "1"],
        ["1e400", "-1e400", "1e-400"],
        [" 1", "2 ", "  3  "],
        [" 1.5", "2.5 "],
        [" x ", "y"],
        [" ", "1"],
        ['"1"', '"2"'],
        ['"1.5"', '""', '"NA"'],
        ["", "", ""],
        ["", "", "x"],
        ["007", "1.50", "x"],
        ["1", *MISSING_WORDS, *SPREADSHEET_MISSING_WORDS],
        ["x", *MISSING_WORDS, *SPREADSHEET_MISSING_WORDS],
        *(["1", odd] for odd in ("NAN", " NA", "none", "0x1F", "1_000", "1e", "-", ".", "1.2.3", "1 2", "٣")),
    ],
    ids=lambda values: "|".join(map(str, values[:4])),
)
def test_a_column_gets_the_type_that_pandas_gives_it(write, values):
    check_csv(write(column_text(values)), blocksizes=(None, 6))


def test_floats_are_correctly_rounded(write):
    rng = random.Random(0)
    any_bits = np.array(struct.unpack("5000d", rng.randbytes(40_000)))
    texts = [
        *map(repr, any_bits[np.isfinite(any_bits)].tolist()),
        *(f"{rng.random() * 10 ** rng.randrange(12):.{rng.randrange(1, 26)}f}" for _ in range(10_000)),
        *("9007199254740993.0", "9007199254740993.000000000000000000001", "-0.0", "1e23", "4.9e-324"),
        *("2.2250738585072011e-308", "1.7976931348623157e308", "0." + "0" * 40 + "1"),
    ]
    got = dd.read_csv(write(column_text(texts)), blocksize=100_000).value.compute()
    assert [number.hex() for number in got] == [float(text).hex() for text in texts]


# (what fills the column, what comes at its end)
CHANGES = {
    "integer to float": ("007", "2.5"),
    "integer to blank": ("007", ""),
    "integer to text": ("007", "seven"),
    "integer to unsigned": ("007", 2**63),
    "float to text": ("1.50", "n.a."),
    "bool to blank": ("True", ""),
    "bool to text": ("TRUE", "maybe"),
    "blank to text": ("", "note"),
}


@pytest.fixture(scope="module", params=CHANGES)
def late_change(request, tmp_path_factory):
    """A file whose `value` column changes type well past any sample."""
    usual, late = CHANGES[request.param]
    text = column_text([usual] * 60_000 + [late, usual])
    return text, pandas_csv_of(text, tmp_path_factory.mktemp("late") / "table.csv")


def pandas_csv_of(text, path):
    path.write_text(text)
    return pandas_csv(path)


@pytest.mark.parametrize("blocksize", [None, 100_000])
@pytest.mark.parametrize("query", ["df", "df[df.n < 5]", "df.value.count()", "df.value.value_counts()"])
def test_a_late_change_retypes_the_whole_column(write, late_change, query, blocksize):
    text, eager = late_change
    check_query(query, dd.read_csv(write(text), blocksize=blocksize), eager)


def test_dtypes_are_settled_not_guessed(write, late_change):
    text, eager = late_change
    assert_same(dd.read_csv(write(text)).dtypes, eager.dtypes)


def test_user_code_sees_only_settled_types_and_runs_once(write, late_change):
    text, eager = late_change
    seen = []
    parts = dd.read_csv(write(text), blocksize=100_000).to_delayed()
    shoal.compute([shoal.delayed(lambda part: seen.append(part.value.dtype))(part) for part in parts])
    assert seen == [eager.value.dtype] * len(parts)


def test_an_unrelated_task_is_not_rerun_when_a_column_widens(write):
    calls = []
    lazy = dd.read_csv(write(column_text([1] * 60_000 + [0.5])), blocksize=100_000)
    total, _ = shoal.compute(lazy.value.sum(), shoal.delayed(lambda: calls.append("ran"))())
    assert (total, calls) == (60_000.5, ["ran"])


def test_head_types_only_what_it_reads(write):
    path = write(column_text([1] * 60_000 + ["late"]))
    assert_same(dd.read_csv(path).head(3), pd.read_csv(path, nrows=3))


@pytest.mark.parametrize("query", ["df[df.value == 'late']", "df.value + '!'", "df[df.value > 'a'].n"])
def test_a_text_operation_on_a_column_that_first_looked_numeric(write, query):
    path = write(column_text([1] * 60_000 + ["late"]))
    check_query(query, dd.read_csv(path, blocksize=100_000), pandas_csv(path))


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("query", ["df", "df[df.n == 1]"])
def test_files_are_typed_as_one_table(any_scheduler, write, change, query):
    usual, late = CHANGES[change]
    paths = [write(column_text([usual, usual]), "0.csv"), write(column_text([late]), "1.csv")]
    joined = write(f"{column_text([usual, usual])}0,{late}\n", "joined.csv")
    check_query(query, dd.read_csv(paths), pandas_csv(joined))


def test_settled_types_are_forgotten_when_the_file_changes(write):
    path = write("a\n111\n")
    assert_same(dd.read_csv(path).dtypes, pandas_csv(path).dtypes)
    a_second_later = path.stat().st_mtime + 1
    os.utime(write("a\n1.1\n"), (a_second_later, a_second_later))
    assert_same(dd.read_csv(path).dtypes, pandas_csv(path).dtypes)
    check_csv(path)
