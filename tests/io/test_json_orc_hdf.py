import gzip
import json

import pandas as pd
import pytest
from pyarrow import orc

from checks import assert_same, partitioned
from shoal.dataframe import read_hdf, read_json, read_orc

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")

PETS = pd.DataFrame(
    {"n": range(7), "kg": [0.5, None, 2, 3, None, 5, 6], "name": ["a", "bö", None, "d", "e", "f" * 30, "g"]}
)
RECORDS = [
    {"n": 1, "zip": "01234"},
    {"n": 2, "zip": "05678", "note": None},
    {"n": 3, "zip": "SW1", "note": "ü\n", "tags": ["a"]},
    {"zip": "99999", "n": 4.5, "late": 7},
]


@pytest.fixture
def pets():
    return partitioned(PETS, [0, 2, 1, 0, 4])


def lines_of(records):
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in records)


@pytest.mark.parametrize("blocksize", [None, 1, 26, 60, "1kB"])
def test_json_lines_in_blocks(any_scheduler, write, blocksize):
    path = write(lines_of(RECORDS), "a.json")
    lazy, want = read_json(path, blocksize=blocksize), pd.read_json(path, lines=True)
    assert_same(lazy.compute(), want)
    assert_same(lazy.dtypes, want.dtypes)


def test_json_files_with_their_paths(write, tmp_path):
    write(gzip.compress(lines_of(RECORDS[:1]).encode()), "a.json.gz")
    write(lines_of(RECORDS[2:]), "b.json")
    got = read_json(
        tmp_path / "*", include_path_column="file", path_converter=lambda path: path[-2:]
    ).compute()
    assert got[["n", "file"]].to_dict("list") == {"n": [1, 3, 4.5], "file": ["gz", "on", "on"]}


@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        ('{"n": 1}\n{"n": ', {}, ValueError, "a.json as JSON"),
        ('{"n": 1, "m": 2}', {"meta": {"n": int}}, ValueError, r"also has \['m'\]"),
        ("[]", {"lines": False, "blocksize": 9}, ValueError, "cannot be cut"),
        ("{}", {"nrows": 1}, NotImplementedError, "nrows"),
        ("{}", {"no_such_option": 1}, TypeError, "no_such_option"),
    ],
)
def test_bad_json(write, text, options, error, message):
    with pytest.raises(error, match=message):
        read_json(write(text, "a.json"), **options).compute()


@pytest.mark.parametrize(
    ("name", "orient"),
    [("*.json", "records"), ("*.json.gz", "records"), ("*.json", "split"), ("out", "records")],
)
def test_json_round_trip(pets, tmp_path, name, orient):
    paths = pets.to_json(tmp_path / name, orient=orient)
    assert_same(
        pd.read_json(paths[-1], orient=orient, lines=orient == "records").name,
        PETS.name[3:].pipe(lambda names: names if orient == "split" else names.reset_index(drop=True)),
    )
    assert_same(read_json(tmp_path / name, orient=orient).compute(), PETS)


def test_orc_round_trip(any_scheduler, pets, tmp_path):
    paths = pets.to_orc(tmp_path / "out")
    assert_same(pd.read_orc(paths[1]), PETS[:2].reset_index())
    assert_same(read_orc(tmp_path / "out", index="index").compute(), PETS.rename_axis("index"))
    assert_same(read_orc(paths, columns=["name", "n"]).compute(), PETS[["name", "n"]])


def test_orc_stripes(tmp_path):
    eager, path = pd.DataFrame({"n": range(5000)}), tmp_path / "a.orc"
    eager.to_orc(path, engine_kwargs={"stripe_size": 1, "batch_size": 1000})
    assert orc.ORCFile(path).nstripes == 5
    for split_stripes, partitions in ((1, 5), (2, 3), (False, 1)):
        lazy = read_orc(path, split_stripes=split_stripes)
        assert lazy.npartitions == partitions
        assert_same(lazy.compute(), eager)
    with pytest.raises(ValueError, match=r"a.orc lacks the columns \['m'\]"):
        read_orc(path, columns=["m"])


def test_a_file_that_is_not_orc(write):
    with pytest.raises(ValueError, match=r"a\.orc as ORC"):
        read_orc(write("a,b\n", "a.orc"))


@pytest.mark.parametrize(("name", "key"), [("a.h5", "pets"), ("a.h5", "/pets/p*"), ("a*.h5", "pets")])
def test_hdf_round_trip(any_scheduler, tmp_path, name, key):
    for _ in range(2):
        partitioned(PETS, [2, 0, 1, 4]).to_hdf(tmp_path / name, key)
    assert_same(read_hdf(tmp_path / name, key, chunksize=3).compute(), PETS)


def test_hdf_of_a_series_with_text_labels(tmp_path):
    eager = PETS.dropna().set_index("name").kg
    partitioned(eager, [0, 1, 3]).to_hdf(tmp_path / "a.h5", "kg")
    assert_same(pd.read_hdf(tmp_path / "a.h5", "kg"), eager)


def test_hdf_keeps_other_keys_and_appends(pets, tmp_path):
    path = tmp_path / "a.h5"
    PETS.to_hdf(path, key="fixed")
    pets.to_hdf(path, "pets")
    pets.to_hdf(path, "pets", append=True, compute=False).compute()
    assert_same(pd.read_hdf(path, "pets"), pd.concat([PETS, PETS]))
    assert_same(read_hdf(path, "fixed").compute(), PETS)
    part = read_hdf(path, "pets", start=1, stop=6, columns=["kg"], chunksize=2, sorted_index=True)
    assert part.divisions == (1, 3, 5, 5)
    assert_same(part.compute(), PETS[["kg"]][1:6])
    with pytest.raises(KeyError, match="cats"):
        read_hdf(path, "cats")


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, folder: frame.to_json(folder / "*.json"),
        lambda frame, folder: frame.to_orc(folder),
        lambda frame, folder: frame.to_hdf(folder / "a.h5", "pets"),
        lambda frame, folder: frame.to_hdf(folder / "a*.h5", "pets"),
    ],
)
def test_a_failed_write_leaves_what_was_there(pets, tmp_path, save):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    save(pets[["n"]], tmp_path)
    before = contents()
    failing = pets[["n"]].map_partitions(lambda part: part + 1 // (4 - len(part)), meta={"n": int})
    with pytest.raises(ZeroDivisionError):
        save(failing, tmp_path)
    assert contents() == before
