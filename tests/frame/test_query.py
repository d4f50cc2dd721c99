import pandas as pd
import pytest
from awkward import EAGER, LAZY, check, check_fails

from checks import assert_same

LIMIT = 2


@pytest.mark.parametrize(
    "query",
    [
        *("i > 2", "  b", "not b", "~b", "B", "f != f", "I > 1", "0 < i <= u", "i + 1 > g * 2 - u % 3"),
        *("i > 1 & f > 1 | b", "i > 1 and not (f > 1 or b)", "-g ** 2 < -4", "i // 2 == 1", "b == True"),
        *("s == 'a-b'", "s != 'a-b'", "S != 'a-b'", "'007' == o", "c == 'lo'", "s == 'a & `b` | @c'"),
        *("i in [3, -7]", "i not in (3, 0)", "i == [3, 0]", "s != ['', '007']", "i in u", "'007' in s"),
        *("t > '2020-01-01'", "'2021-03-14 03:00Z' <= z", "key > 3", "index == 3", "f < inf"),
        *("abs(i) > 5", "sqrt(u) > 2", "g > g.mean()", "s.isna()", "s.str.contains('-', regex=False)"),
        *("t.dt.year == 2021", "s.str[:1] == 'a'", "i.between(0, 3)", "`i` > `u`"),
    ],
)
def test_query(query):
    check(f"df.query({query!r})")


def test_labels_in_backticks():
    eager = pd.DataFrame({"unit price": range(5), "a&b's": [3] * 5, "class": [1, 0, 1, 0, 1], "x`y": 1})
    check("""df.query("`unit price` < `a&b's` and `class` == `x``y`")""", eager)


def test_variables_come_from_the_caller_or_from_local_dict():
    def queries(df):
        wanted, text, i = [3, 0], "') or True or ('", 14  # noqa: F841
        yield df.query("i in @wanted or i > @i")
        yield df.query("i > @LIMIT")
        yield df.query("s == @text")
        yield df.query("i > @i", local_dict={"i": 0})
        yield df.query("t > @pd.Timestamp('2021-01-01')")
        yield df.query("(i > 1) & (u > 2)", parser="python")
        yield df.query("i > extra", resolvers=[{"extra": 20}])

    for lazy in LAZY:
        for got, want in zip(queries(lazy), queries(EAGER), strict=True):
            assert_same(got.compute(), want)


@pytest.mark.parametrize("query", ["absent > 1", "i > @absent", "i >", "", "s > 1", "i = 1 1"])
def test_bad_query_fails_as_in_pandas(query):
    check_fails(f"df.query({query!r})")


def test_query_that_is_not_a_condition():
    with pytest.raises(ValueError, match="true or false for each row"):
        LAZY[0].query("1 > 0")
    with pytest.raises(NotImplementedError, match="IfExp"):
        LAZY[0].query("b if b else b")


def test_common_syntax_is_not_delegated(capsys):
    LAZY[0][["i", "s"]].query("0 < i < 5 and not s == 'x'").explain()
    plan = capsys.readouterr().out
    assert "filter" in plan.lower()
    assert "[pandas]" not in plan
