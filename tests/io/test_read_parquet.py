import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from io_cases import CODECS, COLUMNS, INDEXES, MISSING_FOLDER, assert_same_rows, with_column, with_index

import shoal.dataframe as dd
from checks import assert_same, check_query

ROWS, GROUP_ROWS = 120, 20
TRIPS = pd.DataFrame(
    {
        "n": np.arange(ROWS),
        # One row group has nothing but gaps, and so no minimum or maximum.
        "fare": [np.nan if n % 7 == 0 or 40 <= n < 60 else n % 11 / 2 for n in range(ROWS)],
        "town": [("Ayr", "Bath", None, "Örebro", "Bath")[n % 5] for n in range(ROWS)],
        "paid": np.arange(ROWS) % 3 == 0,
        "at": pd.date_range("2022-01-01", periods=ROWS, freq="6h"),
    }
)


def check_parquet(path, **options):
    assert_same(dd.read_parquet(path, **options).compute(), pd.read_parquet(path, **options))


def write_files(folder, *frames):
    for number, frame in enumerate(frames):
        frame.to_parquet(folder / f"part.{number}.parquet")
    return folder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


@pytest.fixture(scope="module", params=["one file", "small pages", "no statistics", "three files"])
def trips(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trips")
    options = {
        "small pages": {"write_page_index": True, "data_page_size": 1, "write_batch_size": 4},
        "no statistics": {"write_statistics": False},
    }.get(request.param, {})
    step = ROWS // 3 if request.param == "three files" else ROWS
    for start in range(0, ROWS, step):
        part = TRIPS[start : start + step]
        part.to_parquet(folder / f"{start:03}.parquet", index=False, row_group_size=GROUP_ROWS, **options)
    return folder


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_dtype_that_pandas_wrote(path, kind):
    with_column(kind).to_parquet(path, row_group_size=2)
    want = pd.read_parquet(path)
    lazy = dd.read_parquet(path, split_row_groups=True)
    # Which categories there are is known only once the rows are read.
    assert_same(lazy.dtypes.astype(str), want.dtypes.astype(str))
    check_query("df", lazy, want)
    check_query("df[df.n % 2 == 0].value", lazy, want, scheduler="serializing")


ARROW_COLUMNS = {
    "integers": pa.array([1, 2, 3, 4], pa.int16()),
    "integers with a late null": pa.array([1, 2, 3, None], pa.int32()),
    "booleans": pa.array([True, False, True, False]),
    "booleans with a late null": pa.array([True, False, True, None]),
    "NaN beside null": pa.array([1.0, float("nan"), None, 2.0]),
    "nothing but nulls": pa.nulls(4),
    "large text": pa.array(["a", None, "", "é"], pa.large_string()),
    "dictionary": pa.array(["b", "a", None, "b"]).dictionary_encode(),
    "fixed binary": pa.array([b"ab", None, b"\x00\x01", b"cd"], pa.binary(2)),
    "time of day": pa.array([datetime.time(1, 2, 3), None] * 2),
    "fixed offset": pa.array([0, None, 10**6, -1], pa.timestamp("us", "+05:30")),
    "wide decimal": pa.array([decimal.Decimal("1" * 30 + ".25"), None] * 2),
    "lists of text": pa.array([["a", None], None, [], ["b"]]),
}


@pytest.mark.parametrize("statistics", [True, False])
@pytest.mark.parametrize("kind", ARROW_COLUMNS)
def test_a_column_without_pandas_metadata(path, kind, statistics):
    table = pa.table({"n": range(4), "value": ARROW_COLUMNS[kind]})
    pq.write_table(table, path, row_group_size=2, write_statistics=statistics)
    lazy, want = dd.read_parquet(path, split_row_groups=True), pd.read_parquet(path)
    for query in ("df", "df[df.n < 2]", "df.value.count()"):
        check_query(query, lazy, want)


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": codec} for codec in CODECS),
        {"use_dictionary": False},
        {"data_page_version": "2.0"},
        {
            "use_dictionary": False,
            "column_encoding": {"n": "DELTA_BINARY_PACKED", "town": "DELTA_BYTE_ARRAY"},
        },
        {"dictionary_pagesize_limit": 8, "write_batch_size": 2},
    ],
    ids=str,
)
def test_codecs_and_encodings(path, options):
    TRIPS.to_parquet(path, **options)
    check_parquet(path)


def test_old_96_bit_timestamps_keep_the_unit_that_they_were_written_from(path):
    TRIPS.to_parquet(path, use_deprecated_int96_timestamps=True)
    assert_same(dd.read_parquet(path).compute(), TRIPS)


@pytest.mark.parametrize("columns", [["town"], ["at", "n"]], ids=str)
def test_columns_come_in_the_order_asked_for(trips, columns):
    got = dd.read_parquet(trips, columns=columns).compute()
    assert_same(got, TRIPS[columns])


@pytest.mark.parametrize(
    "filters",
    [
        *([("n", operator, 40)] for operator in ("==", "=", "!=", "<", "<=", ">", ">=")),
        [("n", ">", 1_000)],
        [("n", "<", 39.5)],
        [("n", "in", [3, 77, 500])],
        [("n", "not in", {3, 77})],
        [("fare", ">=", 4)],
        [("fare", "!=", 1.0)],
        [("town", "==", "Örebro")],
        [("town", "!=", "Bath")],
        [("town", "not in", ["Bath"])],
        [("paid", "==", True)],
        [("at", ">=", pd.Timestamp("2022-01-20 06:00"))],
        [("n", ">", 30), ("town", "in", ["Ayr", "Bath"])],
        [[("n", "<", 5)], [("n", ">", 100), ("fare", "<", 2)]],
    ],
    ids=str,
)
def test_filters_select_rows(trips, filters):
    check_parquet(trips, filters=filters)


def test_a_filter_may_name_a_column_that_is_not_read(any_scheduler, trips):
    check_parquet(trips, columns=["town"], filters=[("n", ">=", 90)])


@pytest.mark.parametrize(
    "query",
    [
        "df[df.n >= 99]",
        "df[df.n > 1000]",
        "df[(df.n > 25) & (df.n <= 61)][['town']]",
        "df[(df.n < 3) | (df.town == 'Ayr')].fare",
        "df[df.fare != 1.0]",
        "df[~(df.fare > 2)]",
        "df[df.fare.isna()]",
        "df[df.town != 'Bath']",
        "df[df.town.isin(['Ayr', 'Wick'])]",
        "df[df['at'] < '2022-01-03']",
        "df[df.n > df.n.mean()]",
        "df.assign(n=-df.n).pipe(lambda df: df[df.n < -100])",
        "len(df[df.paid])",
        "len(df)",
        "df.head(45)",
    ],
)
def test_masks_keep_pandas_rows_and_row_numbers(trips, query):
    check_query(query, dd.read_parquet(trips, split_row_groups=True), TRIPS)


def test_a_mask_finds_nan_that_statistics_leave_out(path):
    pq.write_table(pa.table({"x": [1.0, float("nan"), 1.0]}), path)
    for query in ("df[df.x != 1]", "df[df.x.isna()]", "df[~(df.x <= 1)]"):
        check_query(query, dd.read_parquet(path), pd.read_parquet(path))


@pytest.mark.parametrize("kind", INDEXES)
def test_pandas_index_is_restored(path, kind):
    eager = with_index(kind)
    eager.to_parquet(path, row_group_size=2)
    lazy = dd.read_parquet(path, split_row_groups=True)
    for query in ("df", "df.word", "df[df.n > 2]"):
        check_query(query, lazy, pd.read_parquet(path))
    check_parquet(path, columns=["word"])


def test_rows_are_numbered_through_files_that_each_start_at_zero(tmp_path):
    check_parquet(write_files(tmp_path, TRIPS[:5], TRIPS[:7], TRIPS[:2]))


def test_a_column_can_be_made_the_index(trips):
    assert_same(dd.read_parquet(trips, index="at").compute(), TRIPS.set_index("at"))
    assert_same(dd.read_parquet(trips, index="n", columns=["fare"]).compute(), TRIPS.set_index("n")[["fare"]])


def test_index_false_leaves_the_stored_index_as_a_column(path):
    eager = with_index("text")
    eager.to_parquet(path)
    assert_same(dd.read_parquet(path, index=False).compute().sort_index(axis=1), eager.reset_index())


def test_divisions_come_from_statistics_when_asked_for(tmp_path):
    eager = TRIPS.set_index(TRIPS.n.rename("key") ** 2)
    write_files(tmp_path, eager[:10], eager[10:50], eager[50:])
    assert not dd.read_parquet(tmp_path).known_divisions
    lazy = dd.read_parquet(tmp_path, calculate_divisions=True)
    assert lazy.divisions == (0, 10**2, 50**2, 119**2)
    check_query("df.loc[50:3000]", lazy, eager)


def test_overlapping_files_have_no_divisions(tmp_path):
    eager = TRIPS.set_index("at")
    write_files(tmp_path, eager[:50], eager[30:])
    assert not dd.read_parquet(tmp_path, calculate_divisions=True).known_divisions


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [120]),
        ({"split_row_groups": False}, [120]),
        ({"split_row_groups": True}, [20] * 6),
        ({"split_row_groups": 4}, [80, 40]),
        ({"split_row_groups": "adaptive", "blocksize": 1}, [20] * 6),
        ({"split_row_groups": "adaptive", "blocksize": "1MB"}, [120]),
        ({"blocksize": 1}, [20] * 6),
    ],
    ids=str,
)
def test_row_groups_make_partitions(path, options, sizes):
    TRIPS.to_parquet(path, row_group_size=GROUP_ROWS)
    lazy = dd.read_parquet(path, **options)
    assert [len(lazy.partitions[i]) for i in range(lazy.npartitions)] == sizes
    check_query("df", lazy, TRIPS)


def test_folders_and_globs_are_read_in_natural_order_and_lists_as_given(tmp_path):
    write_files(tmp_path, *(TRIPS.set_index("at")[start : start + 10] for start in range(0, ROWS, 10)))
    for source in (tmp_path, str(tmp_path), f"{tmp_path}/part.*.parquet"):
        assert dd.read_parquet(source).n.compute().tolist() == list(range(ROWS))
    listed = [tmp_path / "part.2.parquet", tmp_path / "part.1.parquet"]
    assert_same(dd.read_parquet(listed).compute(), pd.concat(map(pd.read_parquet, listed)))


@pytest.fixture
def hive(tmp_path):
    eager = TRIPS[["n", "fare"]].assign(year=2020 + TRIPS.n % 3, town=TRIPS.town.fillna("Wick"))
    eager.to_parquet(tmp_path, partition_cols=["year", "town"], index=False)
    return tmp_path


def test_hive_folders_become_categorical_columns(any_scheduler, hive):
    got, want = dd.read_parquet(hive).compute(), pd.read_parquet(hive)
    assert_same(got.dtypes.astype(str), want.dtypes.astype(str))
    assert_same_rows(got, want)


@pytest.mark.parametrize(
    "options",
    [
        {"columns": ["town", "n"]},
        {"filters": [("year", ">", 2020)]},
        {"filters": [("town", "in", ["Örebro"]), ("n", "<", 50)]},
        {"filters": [[("year", "==", 2021)], [("n", "<", 9)]], "columns": ["n"]},
        {"filters": [("year", "==", 1999)]},
    ],
    ids=str,
)
def test_hive_keys_are_selected_and_filtered_like_columns(hive, options):
    assert_same_rows(dd.read_parquet(hive, **options).compute(), pd.read_parquet(hive, **options))


def test_hive_keys_in_masks_and_groups(hive):
    lazy, eager = dd.read_parquet(hive), pd.read_parquet(hive)
    assert_same_rows(lazy[lazy.year == 2022].compute(), eager[eager.year == 2022])
    assert lazy.groupby("town").n.sum().compute().to_dict() == eager.groupby("town").n.sum().to_dict()


@pytest.mark.parametrize("keys", [["a/b", "..", "", "x=y", "50% é+", None], [7, None, -1]], ids=str)
def test_hive_keys_that_are_odd_or_missing(tmp_path, keys):
    pq.write_to_dataset(pa.table({"n": range(len(keys)), "key": keys}), tmp_path, partition_cols=["key"])
    assert (tmp_path / f"key={MISSING_FOLDER}").is_dir()
    want = pd.DataFrame({"n": range(len(keys)), "key": keys})
    assert_same_rows(dd.read_parquet(tmp_path).compute(), want)


DIFFERING_FILES = {
    "added column": [{"a": [1, 2]}, {"a": [3], "x": [0.5], "word": ["w"]}],
    "dropped integer column": [{"a": [1, 2], "b": [5, 6]}, {"a": [3]}],
    "column order": [{"a": [1], "word": ["v"]}, {"word": ["w"], "a": [2]}],
    "wider integers": [{"a": np.int8([1])}, {"a": [2**40]}],
    "wider floats": [{"x": np.float32([0.5])}, {"x": [0.1]}],
    "integers then floats": [{"a": [1]}, {"a": [0.5]}],
}


@pytest.mark.parametrize("difference", DIFFERING_FILES)
def test_files_whose_schemas_differ_join_as_concat_does(tmp_path, difference):
    frames = [pd.DataFrame(columns) for columns in DIFFERING_FILES[difference]]
    lazy, want = dd.read_parquet(write_files(tmp_path, *frames)), pd.concat(frames, ignore_index=True)
    check_query("df", lazy, want)
    check_query("df[df.columns[-1]]", lazy, want)


def test_files_with_different_categories(tmp_path):
    frames = [pd.DataFrame({"kind": pd.Categorical(kinds)}) for kinds in (["b", "a"], ["c", "b"])]
    check_parquet(write_files(tmp_path, *frames))


@pytest.mark.parametrize("sizes", [[0], [0, 0], [0, 3, 0, 2]], ids=str)
def test_files_without_rows(tmp_path, sizes):
    check_parquet(write_files(tmp_path, *(TRIPS[:size] for size in sizes)))


def test_markers_and_hidden_files_are_not_data(tmp_path):
    write_files(tmp_path, TRIPS)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part.0.parquet.crc").write_bytes(b"crc")
    for name in ("_metadata", "_common_metadata"):
        pq.write_metadata(pa.Schema.from_pandas(TRIPS), tmp_path / name)
    for name in ("_temporary", ".staging"):
        (tmp_path / name).mkdir()
        write_files(tmp_path / name, TRIPS)
    check_query("df", dd.read_parquet(tmp_path), TRIPS)


DAMAGE = {
    "truncated": lambda content: content[: len(content) // 2],
    "start missing": lambda content: content[len(content) // 2 :],
    "zeroed pages": lambda content: content[:4] + bytes(600) + content[604:],
    "foreign": lambda _: b"n,fare\n1,2.5\n3,4.5\n",
    "magic alone": lambda _: b"PAR1",
}


@pytest.mark.parametrize("position", [0, 2])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(tmp_path, damage, position):
    bad = write_files(tmp_path, TRIPS, TRIPS, TRIPS) / f"part.{position}.parquet"
    bad.write_bytes(DAMAGE[damage](bad.read_bytes()))
    with pytest.raises((ValueError, OSError), match=bad.name):
        dd.read_parquet(tmp_path).compute()


def test_a_missing_file_is_named(path):
    with pytest.raises(FileNotFoundError, match=path.name):
        dd.read_parquet(path).compute()


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"columns": ["n", "fair"]}, "fair"),
        ({"index": "fair"}, "fair"),
        ({"filters": [("fair", ">", 1)]}, "fair"),
        ({"filters": [("n", "around", 1)]}, "around"),
        ({"colums": ["n"]}, "colums"),
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(path, options, culprit):
    TRIPS.to_parquet(path)
    with pytest.raises((KeyError, ValueError, TypeError, NotImplementedError), match=culprit):
        dd.read_parquet(path, **options).compute()
