import gzip
import re

import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, check_csv, pandas_csv

RECORD_LIMIT = 64 * 2**20


@pytest.fixture(params=[(3, None), (300, 200), (60_000, 100_000)], ids=["early", "small blocks", "late"])
def spoiled(request, write):
    """Put a row among good ones. Gives the path, the blocksize and the words that locate the row."""
    rows_before, blocksize = request.param

    def spoiled(row):
        good = b"1,2,ink\n"
        path = write(b"id,amount,item\n" + good * rows_before + row + b"\n" + good * 3, "orders.csv")
        return path, blocksize, ("orders.csv", f"line {rows_before + 2}")

    return spoiled


def assert_refused(read, *mentions, kind=ValueError):
    """The error may come from building the frame or from computing it."""
    with pytest.raises(kind) as caught:
        read().compute()
    for words in mentions:
        assert re.search(rf"(?<!\w){re.escape(words)}(?!\w)", str(caught.value)), (words, str(caught.value))


def test_a_missing_file(tmp_path, write):
    missing = tmp_path / "absent.csv"
    assert_refused(lambda: dd.read_csv(missing), "absent.csv", kind=FileNotFoundError)
    assert_refused(lambda: dd.read_csv([write("a\n1\n"), missing]), "absent.csv", kind=FileNotFoundError)


def test_a_glob_that_matches_nothing(tmp_path):
    assert_refused(lambda: dd.read_csv(str(tmp_path / "day*.csv")), "day*.csv", kind=FileNotFoundError)


def test_an_empty_list_of_files():
    assert_refused(lambda: dd.read_csv([]), kind=(ValueError, FileNotFoundError))


@pytest.mark.parametrize("text", ["", "\n\n"])
def test_a_file_without_a_header(write, text):
    assert_refused(lambda: dd.read_csv(write(text)), "table.csv")


def test_a_file_deleted_before_compute(write):
    path = write("a\n" + "1\n" * 200_000)
    lazy = dd.read_csv(path)
    path.unlink()
    assert_refused(lambda: lazy, "table.csv", kind=FileNotFoundError)


def test_a_truncated_archive(write):
    packed = gzip.compress("".join(f"{n}\n" for n in range(50_000)).encode())
    assert_refused(lambda: dd.read_csv(write(packed[:-500], "cut.gz")), "cut.gz", kind=(ValueError, OSError))


@pytest.mark.parametrize(
    "use",
    [lambda df: df, lambda df: df.id.sum(), lambda df: df[df.id == 1]],
    ids=["all", "pruned", "filtered out"],
)
def test_too_many_fields(spoiled, use):
    path, blocksize, place = spoiled(b"9,2,ink,surplus")
    assert_refused(lambda: use(dd.read_csv(path, blocksize=blocksize)), *place, "on_bad_lines")


def test_bad_lines_can_be_skipped(spoiled):
    path, blocksize, _ = spoiled(b"9,not counted,ink,surplus")
    check_csv(path, [blocksize], on_bad_lines="skip")


def test_bad_lines_can_be_skipped_with_a_warning(spoiled):
    path, blocksize, (_, line) = spoiled(b"9,2,ink,surplus")
    with pytest.warns(Warning, match=rf"{line}\b"):
        got = dd.read_csv(path, blocksize=blocksize, on_bad_lines="warn").compute()
    assert_same(got, pandas_csv(path, on_bad_lines="skip"))


def test_an_unclosed_quote(spoiled):
    path, blocksize, place = spoiled(b'9,2,"ink')
    assert_refused(lambda: dd.read_csv(path, blocksize=blocksize), *place, "quote")


@pytest.mark.parametrize("text", [b"caf\xe9", b'"\xff"', b"\xed\xa0\x80"])
def test_undecodable_bytes(spoiled, text):
    path, blocksize, place = spoiled(b"9,2," + text)
    assert_refused(lambda: dd.read_csv(path, blocksize=blocksize), *place, "item", "encoding")


def test_an_undecodable_header(write):
    assert_refused(lambda: dd.read_csv(write(b"caf\xe9,b\n1,2\n")), "table.csv", "line 1", "encoding")


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("int64", "many"), ("int64", "2.5"), ("int64", ""), ("int8", "300"), ("uint8", "-1"), (float, "many")],
)
def test_a_value_that_contradicts_dtype(spoiled, dtype, value):
    path, blocksize, place = spoiled(f"9,{value},ink".encode())
    quoted_value = [value] if value else []

    def read_without_the_row():
        df = dd.read_csv(path, blocksize=blocksize, dtype={"amount": dtype})
        return df[df.id == 1]

    assert_refused(read_without_the_row, *place, "amount", "dtype", *quoted_value)


@pytest.mark.parametrize("blocksize", [None, 8])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_lines_are_numbered_as_an_editor_would(write, blocksize, line_end):
    lines = ["skipped", "a,b", "", '1,"two', 'lines"', "", "2,x", "3,y,surplus"]
    path = write(line_end.join(lines))
    assert_refused(lambda: dd.read_csv(path, skiprows=1, blocksize=blocksize), f"line {len(lines)}")


def test_the_message_names_the_file_at_fault(any_scheduler, write):
    paths = [write("a,b\n1,2\n3,4\n", "good.csv"), write("a,b\n1,2\n3,4,5\n", "bad.csv")]
    assert_refused(lambda: dd.read_csv(paths), "bad.csv", "line 3")


def test_a_later_file_with_reordered_columns_is_never_misread(write):
    paths = [write("a,b\n1,2\n", "first.csv"), write("b,a\n3,4\n", "second.csv")]
    try:
        got = dd.read_csv(paths).compute()
    except ValueError as error:
        assert "second.csv" in str(error)
    else:
        assert_same(got, pandas_csv(*paths))


@pytest.mark.parametrize("opening", [b"", b'"'], ids=["no line end", "open quote"])
def test_a_record_past_the_limit(write, opening):
    path = write(b"a,b\n1,2\n3," + opening + b"x" * (RECORD_LIMIT + 2**20) + opening + b"\n")
    try:
        assert_refused(lambda: dd.read_csv(path), "table.csv", "line 3", "64 MiB")
    finally:
        path.unlink()


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"usecols": ["amuont"]}, "amuont"),
        ({"parse_dates": ["amuont"]}, "amuont"),
        ({"names": ["twice", "twice"]}, "names"),
        ({"on_bad_lines": "shrug"}, "on_bad_lines"),
        ({"compression": "rar"}, "rar"),
        ({"blocksize": "3 apples"}, "apples"),
        ({"blocksize": -1}, "blocksize"),
    ],
    ids=str,
)
def test_a_bad_option(write, options, mention):
    assert_refused(lambda: dd.read_csv(write("id,amount\n1,2\n"), **options), mention)


@pytest.mark.parametrize(
    ("name_it", "kind"),
    [
        (lambda df: df["amuont"], KeyError),
        (lambda df: df[["id", "amuont"]], KeyError),
        (lambda df: df.amuont, AttributeError),
        (lambda df: df[df.id > 0]["amuont"], KeyError),
        (lambda df: df.groupby("amuont"), KeyError),
        (lambda df: df.groupby("id")["amuont"], KeyError),
        (lambda df: df.groupby("id").amuont, AttributeError),
        (lambda df: df.groupby("id").agg({"amuont": "sum"}), KeyError),
    ],
)
def test_an_unknown_column_fails_at_once_and_suggests_the_nearest(write, name_it, kind):
    path = write("id,amount\n1,2\n")
    for lazy in (dd.read_csv(path), dd.from_pandas(pd.read_csv(path), npartitions=1)):
        with pytest.raises(kind, match=r"amuont.*amount"):
            name_it(lazy)
