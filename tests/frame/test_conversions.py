import pandas as pd
import pytest
from awkward import LAZY, check, check_fails, each, run

import shoal.dataframe as dd
from checks import assert_same


def column(*values, dtype="str"):
    return pd.Series(values, dtype=dtype, name="x")


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["2021-03-04", None, "1969-12-31", "", "2020-2-9"], ""),
        (["2021-03-04 05:06:07", "NaT", "1900-01-01 00:00:00", "0001-01-01 23:59:59"], ""),
        (["2021-03-04T05:06:07.5", None, "1969-12-31T23:59:59.000001", "2021-03-04T05:06:07.123"], ""),
        (["2021-03-04 05:06:07.5", None, "2021-03-04 05:06:07.123456789", "2021-03-04 05:06:07.1"], ""),
        ([None, "", "13/01/2020", "01/02/2020", "02/03/2020"], ""),
        (["01/02/2020", None, "03/04/2020", "05/06/2020"], "dayfirst=True"),
        (["01/02/2020", "13/01/2020", "02/30/2020", "junk", "12/31/1950 ", "1/2/2020"], "errors='coerce'"),
        (["junk", "2020-01-02", "03/04/2020", "May 5 2021"], "errors='coerce'"),
        (["2021-02-29", "2020-02-29", "2021-13-01", "2021-01-01 x", " 2021-01-01"], "errors='coerce'"),
        (
            ["04 Mar 68 12:00 AM", None, "04 mar 69 12:30 PM", "31 DEC 99 01:05 pm"],
            "format='%d %b %y %I:%M %p'",
        ),
        (["20210304", None, "19691231", "2021111"], "format='%Y%m%d'"),
        (["2021-366", "2020-366", "2020-001", "2020-60"], "format='%Y-%j', errors='coerce'"),
        (["23:59:60", "24:00:00", "00:00:00", "1:2:3"], "format='%H:%M:%S', errors='coerce'"),
        (["on 2021-03-04", None, "2021-03-05!", "2021-03-06"], "format='%Y-%m-%d', exact=False"),
        (["2021-03-04", None, "2021-03-04 05:06", "20210304T05"], "format='ISO8601'"),
        (["2021-03-04", None, "5 May 2020", "01/02/2003"], "format='mixed'"),
        (["2021-03-04", None, "2021-03-05", "2021-03-06"], "utc=True"),
        (["2021-03-04T05:06:07Z", None, "2021-03-05T00:00:00Z", "1950-03-04T05:06:07Z"], ""),
        (["2021-03-04 05:06+05:30", None, "2021-03-05 00:00+05:30", "2021-03-06 00:00+05:30"], ""),
        (["2021-03-04 05:06+01:00", None, "2021-07-05 00:00+02:00", "2021-03-06 00:00-08:00"], "utc=True"),
    ],
)
@pytest.mark.parametrize("dtype", ["str", "object"])
def test_text_to_datetime(values, options, dtype):
    check(f"lib.to_datetime(df, {options})", column(*values, dtype=dtype))


@pytest.mark.parametrize(
    "values",
    [
        ["2021-03-04", None, "03/04/2021", "03/05/2021"],
        ["01/02/2020", None, "13/01/2020", "14/01/2020"],
        ["2021-03-04 05:06+01:00", None, "2021-07-05 00:00+02:00", "2021-07-06 00:00+02:00"],
    ],
)
def test_every_partition_must_follow_the_first_value(values):
    check_fails("lib.to_datetime(df)", column(*values))


@pytest.mark.parametrize(
    "text",
    [
        *each("t z i", "lib.to_datetime($)", "lib.to_datetime($, utc=True)"),
        *each("i I g", "lib.to_datetime($, unit='ms')", "lib.to_timedelta($, unit='ms')"),
        "lib.to_datetime(df.u, unit='D', origin='2000-01-01')",
        "lib.to_datetime(df.u.astype(int) % 28 + 20200101, format='%Y%m%d')",
        "lib.to_datetime(df.t.dt.date)",
        "lib.to_datetime(df.sec.astype(str).astype('category'))",
        "lib.to_datetime(df.index, unit='s')",
        "lib.to_datetime(df[[]].assign(year=2020, month=df.i % 12 + 1, day=df.i % 28 + 1))",
        "lib.to_timedelta(df.d.astype(str))",
        "lib.to_timedelta(df.d)",
        *each("i f b I s o mixed", "lib.to_numeric($, errors='coerce')"),
        *each("f s t", "lib.isna($)"),
        "lib.isna(df)",
    ],
)
def test_other_conversions(text):
    check(text)


@pytest.mark.parametrize(
    "values",
    [
        ["1", "-2", "+3", "007", " 4 "],
        ["1", "2", "3", "4.0"],
        ["1", None, "3", ""],
        ["1e3", ".5", "5.", "-inf", "Infinity", "1E-2", "-0.0"],
        ["9007199254740993", "9223372036854775807", "-9223372036854775808", "0"],
        ["1", "x", "1,000", "1_000", "0x10", "٣", "1 2", "--1", "1e", "True", "nan"],
    ],
)
def test_text_to_numbers(values):
    check("lib.to_numeric(df, errors='coerce')", column(*values))


def test_numbers_stay_floats_once_the_bad_rows_are_dropped():
    check("lib.to_numeric(df, errors='coerce').dropna()", column("1", "x", "3", "4"))


def test_meta_gives_the_dtype_of_numbers():
    check(
        "lib.to_numeric(df, meta=('x', 'float32'))", column(*"1234"), "lib.to_numeric(df).astype('float32')"
    )


@pytest.mark.parametrize(
    "text",
    [
        *each("s", "lib.to_numeric($)", "lib.to_timedelta($)", "lib.to_datetime($, format='%Y')"),
        "lib.to_numeric(df)",
        "lib.to_numeric(df.i, errors='ignore')",
        "lib.to_datetime(df[['i']])",
        "lib.to_datetime(df.s, format='%Q')",
    ],
)
def test_bad_input_fails_as_in_pandas(text):
    check_fails(text)


def test_errors_name_their_cause():
    with pytest.raises(ValueError, match="a-b"):
        run("lib.to_numeric(df.s)", LAZY[0])
    with pytest.raises(ValueError, match="a-b"):
        run("lib.to_datetime(df.s, format='%Y')", LAZY[0])
    with pytest.raises(NotImplementedError, match="downcast"):
        run("lib.to_numeric(df.i, downcast='integer')", LAZY[0])


def test_values_that_are_not_lazy_go_to_pandas():
    assert run("lib.to_datetime('2020-01-02')", LAZY[0]) == pd.Timestamp("2020-01-02")
    assert run("lib.to_timedelta(2, 'h')", LAZY[0]) == pd.Timedelta(hours=2)
    assert run("lib.to_numeric('2')", LAZY[0]) == 2


@pytest.mark.parametrize("text", ["lib.to_datetime(df.x)", "df.x.str.len()"])
def test_csv_column_whose_text_starts_after_the_sample(text, write):
    path = write("x,y\n" + ",1\n" * 100_000 + "13/01/2020,2\n01/02/2020,3\n")
    assert_same(
        run(text, dd.read_csv(path, blocksize=100_000)), run(text, pd.read_csv(path, low_memory=False))
    )
