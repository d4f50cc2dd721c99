import gzip

import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same


def _line(number):
    # Only late rows show that `code` is text and that `units` has gaps.
    code = "x7" if number == 280 else f"{number % 50:03}"
    units = "" if number == 250 else number % 7
    return f"{number:<5} {code:>4} {units:>5} {'tøy' * (number % 2):<4} 2024-02-{number % 28 + 1:02}\n"


TEXT = "order code units kind day\n" + "".join(map(_line, range(300)))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "orders.txt").write_text(TEXT, encoding="utf-8")
    return tmp_path / "orders.txt"


@pytest.mark.parametrize("blocksize", ["default", None, 1000, 4001])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"parse_dates": ["day"], "dtype": {"order": "int32"}},
        {"widths": [5, 5, 6], "skiprows": 3, "header": None},
        {"colspecs": [(0, 5), (6, 10)], "names": ["a", "b"], "skiprows": [0, 200]},
        {"usecols": ["units", "kind"], "infer_nrows": 150},
    ],
)
def test_blocks_read_as_the_whole_file(path, blocksize, options):
    assert_same(dd.read_fwf(path, blocksize, **options).compute(), pd.read_fwf(path, **options))


def test_files_follow_one_another(path):
    with gzip.open(packed := path.with_suffix(".gz"), "wt", encoding="utf-8") as file:
        file.write(TEXT)
    got = dd.read_fwf([path, packed], include_path_column=True, assume_missing=True).compute()
    assert got.pop("path").tolist() == [str(path)] * 300 + [str(packed)] * 300
    assert_same(got, pd.concat([pd.read_fwf(path)] * 2, ignore_index=True).astype({"order": float}))


def test_a_footer_keeps_the_file_whole(path):
    assert_same(dd.read_fwf(path, skipfooter=2).compute(), pd.read_fwf(path, skipfooter=2))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"blocksize": 100, "skipfooter": 1}, ValueError, "blocksize=None"),
        ({"nrows": 3}, NotImplementedError, "nrows"),
        ({"index_col": 0}, NotImplementedError, "set_index"),
        ({"width": 3}, TypeError, "width"),
    ],
)
def test_bad_arguments_are_named(path, options, error, message):
    with pytest.raises(error, match=message):
        dd.read_fwf(path, **options)
