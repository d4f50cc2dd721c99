import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, check_csv, check_query, pandas_csv

ROWS = "".join(
    f"{n},{n * 1.25},{['ash', 'élm', 'oak', ''][n % 4]},{n % 3 == 0},{n % 5 or ''}\n" for n in range(30)
)
TABLE = "id,price,tree,sold,stock\n" + ROWS
NAMES = list("vwxyz")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"usecols": ["tree", "id"]},
        {"usecols": [3, 1]},
        {"usecols": lambda name: name.startswith("s")},
        {"header": 0},
        {"header": 2},
        {"header": None},
        {"header": None, "skiprows": 1},
        {"header": None, "skiprows": 1, "usecols": [0, 2], "dtype": {0: "float64"}},
        {"names": NAMES},
        {"names": NAMES, "header": 0},
        {"names": NAMES, "header": 0, "usecols": ["y", "w"]},
        {"names": [*NAMES, "extra"], "skiprows": 1},
        {"skiprows": 3},
        {"skiprows": [1, 2]},
        {"skiprows": [0, 4, 17, 30, 99]},
        {"na_values": "oak"},
        {"na_values": ["ash", "3"]},
        {"na_values": [5, 102.5]},
        {"na_values": {"id": [4], "tree": ["oak"]}},
        {"keep_default_na": False},
        {"keep_default_na": False, "na_values": {"stock": [""]}},
        {"index_col": False},
    ],
    ids=lambda options: "callable" if callable(options.get("usecols")) else str(options),
)
def test_option(write, options):
    check_csv(write(TABLE), **options)


@pytest.mark.parametrize(
    ("column", "dtype"),
    [
        *(("id", dtype) for dtype in ("int8", "int16", np.int32, int, "uint8", "uint64", float, "float32")),
        *(("id", dtype) for dtype in (str, object, "string", "category", "Int64")),
        *(("price", dtype) for dtype in ("float32", "Float64", str)),
        *(("tree", dtype) for dtype in (str, object, "string", "category")),
        ("tree", pd.CategoricalDtype(["oak", "élm", "ash", "yew"], ordered=True)),
        *(("sold", dtype) for dtype in (bool, "boolean", str)),
        *(("stock", dtype) for dtype in ("Int64", "UInt8", "float32", str, object)),
    ],
    ids=str,
)
def test_dtype_of_one_column(write, column, dtype):
    check_csv(write(TABLE), dtype={column: dtype})


@pytest.mark.parametrize("dtype", [str, object, "string", {"absent": "int8"}], ids=str)
def test_dtype_of_the_whole_table(write, dtype):
    check_csv(write(TABLE), dtype=dtype)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\n007,1.0\n010,2.0\n", {"dtype": {"a": str, "b": "int64"}}),
        ("a,b\n1,True\n0,\n", {"dtype": {"a": bool, "b": "boolean"}}),
        (f"a,b\n{2**53 + 1},1\n,2\n", {"dtype": {"a": "Int64"}}),
        ("a;b\n1,5;x\n-2,25e3;y,z\n", {"sep": ";", "decimal": ","}),
        ('a,b\n"1,234,567","1,000.5"\n12,"x,y"\n', {"thousands": ","}),
        ("a;b\n1.234,5;1.000\n7;12\n", {"sep": ";", "decimal": ",", "thousands": "."}),
        ("a,b\n'x,y','it''s'\n\"z,'two\nlines'\n", {"quotechar": "'"}),
        ('a,b\n"x,1\ny",2\n"z",3\n', {"quoting": 3}),
        ("a,b\nyes,no\nno,maybe\nTrue,yes\n", {"true_values": ["yes"], "false_values": ["no"]}),
        ("a,b\n1,2,\n3,4,\n", {"index_col": False}),
        ("Sales; by region\n\na,b\n1,2\n", {"skiprows": 2}),
        ("Sales\n\na,b\n1,2\n", {"header": 1}),
        ('a,b\n"two\nlines",1\nx,2\ny,3\n', {"skiprows": [2]}),
        ("a,b\nNA,null\n,n/a\n", {"keep_default_na": False, "na_values": ["null"]}),
        ("a,b\n-1.0,x\n-1,y\n2,-1\n", {"na_values": [-1]}),
    ],
    ids=repr,
)
def test_dialect(write, text, options):
    check_csv(write(text), blocksizes=(None, 7), **options)


@pytest.mark.parametrize("keyword", ["sep", "delimiter"])
@pytest.mark.parametrize("separator", [";", "\t", "|", " ", ":"])
def test_separator(write, keyword, separator):
    check_csv(write(TABLE.replace(",", separator)), **{keyword: separator})


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["2021-03-04", "", "1969-12-31", "2024-02-29"], {}),
        (["2021-03-04 05:06:07", "1500-01-01 23:59:59"], {}),
        (["2021-03-04T05:06:07.250", "2021-03-04T05:06:07.000001"], {}),
        (["2021-03-04 05:06:07.5", "2021-03-04 05:06:07.123456789"], {}),
        (["2021-03-04T05:06:07Z", "2021-03-05T00:00:00Z"], {}),
        (["2021-03-04T05:06:07+02:00", "2021-03-05T00:00:00+02:00"], {}),
        (["20210304", "20211231"], {}),
        (["03/04/2021", "12/31/2021"], {}),
        (["03/04/2021", "31/12/2021", "05/06/2021"], {"dayfirst": True}),
        (["04.03.21 17h", "05.03.21 08h"], {"date_format": "%d.%m.%y %Hh"}),
        (["2021-04-03", "2021-05-03"], {"date_format": {"when": "%Y-%d-%m"}}),
        (["2021-03-04", "2021-03-05", "soon"], {}),
        (["2021-03-04", "2021-02-30"], {}),
    ],
    ids=str,
)
def test_parse_dates(write, values, options):
    path = write("n,when\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values)))
    check_csv(path, blocksizes=(None, 12), parse_dates=["when"], **options)


def test_dates_stay_text_unless_named_or_numbered(write):
    path = write("start,end\n2021-03-04,2021-03-05\n")
    check_csv(path)
    check_csv(path, parse_dates=[1])


@pytest.mark.parametrize("dtype", [{}, {"id": "int32"}], ids=str)
def test_assume_missing_makes_undeclared_integers_floats(write, dtype):
    path = write(TABLE)
    got = dd.read_csv(path, assume_missing=True, dtype=dtype or None, blocksize=100).compute()
    assert_same(got, pandas_csv(path, dtype={"id": float} | dtype))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "cp1252", "utf-16"])
def test_encoding(write, encoding):
    check_csv(write(TABLE.replace("price", "coût").encode(encoding)), encoding=encoding)


@pytest.mark.parametrize(
    ("name", "suffix", "codec"), [("gzip", "gz", gzip), ("bz2", "bz2", bz2), ("xz", "xz", lzma)]
)
def test_compression(write, name, suffix, codec):
    packed = codec.compress(TABLE.encode())
    check_csv(write(packed, f"table.csv.{suffix}"))
    check_csv(write(packed, "table.bin"), compression=name)
    check_csv(write(packed + codec.compress(ROWS.encode()), f"appended.csv.{suffix}"))
    check_csv(write(TABLE, f"plain.{suffix}"), compression=None)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_zip(tmp_path, method):
    with zipfile.ZipFile(tmp_path / "table.zip", "w", method) as archive:
        archive.writestr("table.csv", TABLE)
    check_csv(tmp_path / "table.zip")


@pytest.mark.parametrize(
    ("blocksize", "is_split"), [(None, False), ("1MiB", False), ("0.1kB", True), (99, True)]
)
def test_blocksize_sets_the_partitions(write, blocksize, is_split):
    path = write(TABLE)
    lazy = dd.read_csv(path, blocksize=blocksize)
    assert (lazy.npartitions > 1) == is_split
    assert_same(lazy.compute(), pandas_csv(path))


@pytest.fixture
def months(write):
    write("unrelated\n", "notes.txt")
    return [write(f"day,rain\n1,{n}.5\n2,{n}.25\n" + "3,0.0\n" * n, f"month{n}.csv") for n in range(3)]


@pytest.mark.parametrize("pattern", ["*.csv", "month?.csv", "month[0-2].csv"])
def test_a_glob_reads_files_in_name_order(any_scheduler, tmp_path, months, pattern):
    assert_same(dd.read_csv(str(tmp_path / pattern), blocksize=16).compute(), pandas_csv(*months))


def test_a_list_reads_files_in_its_own_order(months):
    paths = [months[2], str(months[0]), months[2]]
    assert_same(dd.read_csv(paths).compute(), pandas_csv(*paths))


@pytest.mark.parametrize("options", [{"skiprows": [1]}, {"header": 0, "names": ["d", "r"]}], ids=str)
def test_header_options_apply_to_each_file(months, options):
    assert_same(dd.read_csv(months, **options).compute(), pandas_csv(*months, **options))


@pytest.mark.parametrize(("option", "column"), [(True, "path"), ("source", "source")])
def test_include_path_column(months, option, column):
    want = pd.concat([pandas_csv(path).assign(**{column: str(path)}) for path in months], ignore_index=True)
    want = want.astype({column: "category"})
    lazy = dd.read_csv(months, include_path_column=option, blocksize=16)
    for query in ("df", f"df[{column!r}]", f"df[df[{column!r}] == {str(months[1])!r}].rain"):
        check_query(query, lazy, want)


def test_the_path_column_may_not_replace_data(months):
    with pytest.raises(ValueError, match="rain"):
        dd.read_csv(months, include_path_column="rain")


@pytest.mark.parametrize("option", [{"chunksize": 5}, {"iterator": True}, {"sepp": ";"}], ids=str)
def test_an_unsupported_keyword_is_never_ignored(write, option):
    with pytest.raises((TypeError, NotImplementedError), match=next(iter(option))):
        dd.read_csv(write(TABLE), **option)
