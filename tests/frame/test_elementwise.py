import itertools

import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import check_query, evaluate, pandas_answer

ARITHMETIC = ["+", "-", "*", "/", "//", "%"]
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
LOGIC = ["&", "|", "^"]

# Zeros sit in one partition only: pandas makes the whole result of an integer division by zero float.
OPERANDS = pd.DataFrame(
    {
        "int64": [7, -7, 3, -3, 2**62, -1, 5, 0],
        "nonzero": [2, 2, -2, -5, 4, 9, -1, 3],
        "int8": np.array([127, -128, 5, -5, 100, 1, 0, 2], "int8"),
        "uint8": np.array([255, 1, 2, 3, 200, 7, 9, 4], "uint8"),
        "uint64": np.array([2**64 - 1, 1, 2, 3, 2**62 + 1, 7, 9, 4], "uint64"),
        "float64": [2.5, -2.5, 0.1, np.nan, np.inf, -0.0, 0.0, -np.inf],
        "float32": np.array([0.1, 3, -1.5, 2, np.nan, 1e30, 0, 7], "float32"),
        "flag": [True, False, True, True, False, False, True, False],
        "nullable": pd.array([1, None, -3, 4, 0, None, 7, 2], "Int64"),
        "maybe": pd.array([None, None, True, False, True, False, None, True], "boolean"),
        "word": ["b", "", None, "é", "B", "ab", "b", None],
        "other": ["b", "a", "c", "z", None, "a", "ba", None],
        "grade": pd.Categorical(list("lhmlhmlh"), list("lmh"), ordered=True),
        "start": pd.to_datetime(["2021-03-01", None, "1969-12-31", "2021-03-04"] * 2),
        "end": pd.date_range("2021-02-27", periods=8, unit="ns"),
    }
)
NUMERIC = ["int64", "nonzero", "int8", "uint8", "uint64", "float64", "float32", "flag", "nullable"]
SCALARS = ["3", "-2", "0", "0.1", "0.0", "np.nan", "True", "np.int64(2)", "np.float32(1.5)"]


@pytest.fixture(scope="module")
def lazy():
    return dd.from_pandas(OPERANDS, npartitions=3)


def check(query, lazy, rtol=0.0):
    """Shoal must give pandas' answer, or refuse when pandas does."""
    refusals = (TypeError, ValueError, OverflowError, NotImplementedError)
    try:
        pandas_answer(query, OPERANDS)
    except refusals:
        with pytest.raises(refusals):
            evaluate(query, lazy).compute()
        return
    try:
        check_query(query, lazy, OPERANDS, rtol)
    except Exception as error:
        error.add_note(query)
        raise


@pytest.mark.parametrize("operator", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("left", NUMERIC)
def test_two_numeric_columns(lazy, left, operator):
    for right in NUMERIC:
        check(f"df.{left} {operator} df.{right}", lazy)


@pytest.mark.parametrize("operator", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("column", ["int64", "uint8", "float64", "float32", "flag", "nullable"])
def test_a_column_and_a_scalar(lazy, column, operator):
    for scalar in SCALARS:
        check(f"df.{column} {operator} {scalar}", lazy)
        check(f"{scalar} {operator} df.{column}", lazy)


@pytest.mark.parametrize(
    "query",
    [
        *(
            "df.nonzero ** 2",
            "df.int64 ** 0",
            "df.nonzero ** -1",
            "df.nonzero ** 0.5",
            "df.nonzero ** df.uint8",
        ),
        *("df.float64 ** 2", "df.float64 ** 0", "df.float64 ** -1", "2.0 ** df.nonzero", "1 ** df.float64"),
    ],
)
def test_power(lazy, query):
    check(query, lazy, rtol=1e-14)


@pytest.mark.parametrize("operator", LOGIC)
def test_logic(lazy, operator):
    for left, right in itertools.product(["df.flag", "df.maybe", "(df.float64 > 0)"], repeat=2):
        check(f"{left} {operator} {right}", lazy)
    for query in ("df.flag {} True", "False {} df.maybe", "df.int64 {} df.nonzero", "df.uint8 {} 6"):
        check(query.format(operator), lazy)


@pytest.mark.parametrize("template", ["-df.{}", "+df.{}", "~df.{}", "abs(df.{})"])
@pytest.mark.parametrize("column", ["int64", "int8", "float64", "flag", "nullable"])
def test_unary(lazy, template, column):
    check(template.format(column), lazy)


@pytest.mark.parametrize("operator", COMPARISONS)
@pytest.mark.parametrize(
    "template",
    [
        "df.word {} 'b'",
        "'' {} df.word",
        "df.word {} df.other",
        "df.word {} 1",
        "df.int64 {} 'b'",
        "df.int64 {} None",
        "df.int8 {} 1000",
        "df.int64 {} 2**62 + 1",
        "df.grade {} 'm'",
        "df.start {} df.end",
        "df.start {} '2021-03-01'",
        "df.start {} pd.Timestamp('2021-03-01 00:00:00.000000001')",
        "df.start {} pd.NaT",
    ],
)
def test_comparing_other_types(lazy, template, operator):
    check(template.format(operator), lazy)


@pytest.mark.parametrize(
    "query",
    [
        "df.word + df.other",
        "'<' + df.word + '>'",
        "df.word * 2",
        "df.word - df.other",
        "df.word + 1",
        "df.end - df.start",
        "df.start + pd.Timedelta(hours=36)",
        "(df.end - df.start) / pd.Timedelta(days=1)",
        "df.start + df.end",
        "df.int8 + 1000",
        "df[df.maybe]",
        "df[['int64', 'float64']] * 2",
        "1 - df[['int8', 'float32']]",
        "df[['int64', 'float64']] > 0",
        "-df[['int64', 'float64']]",
        "df[['int64', 'float64']] + df[['int64', 'float64']]",
        "df.float32 * df.float32 + df.float32",
        "df.float64 * 0.1 + df.nonzero / 3",
        "(df.float64 / df.float64).count()",
    ],
)
def test_other_expressions(lazy, query):
    check(query, lazy)


@pytest.mark.parametrize(
    "query",
    [
        "df.price - df.price.mean()",
        "(df.price - df.price.mean()) / df.price.std()",
        "df.units.max() - df.units",
        "df.units / df.units.sum()",
        "df.shop == df.shop.min()",
        "df.day < df.day.max()",
        "df.price - df[df.paid].price.min()",
        "df.price - df[df.n < 0].price.mean()",
        "df.units.max() - df.units.min()",
        "1 + df.price.sum() / df.price.count()",
        "-df.units.sum()",
        "df.units.sum() > 0",
        "((df.price - df.price.mean()) ** 2).sum()",
        "df.groupby('shop').price.sum() / df.price.sum()",
    ],
)
def test_lazy_scalars(lazy_sales, sales, query):
    check_query(query, lazy_sales, sales, rtol=1e-12)
