import pickle

import numpy as np
import pytest

from shoal import utils
from shoal.sizeof import sizeof
from shoal.utils import format_bytes, parse_bytes


@pytest.mark.parametrize(
    ("size", "count"),
    [
        ("0", 0),
        ("77", 77),
        ("77B", 77),
        ("12kB", 12_000),
        ("12 KB", 12_000),
        ("12k", 12_000),
        ("3Mi", 3 * 2**20),
        ("1GiB", 2**30),
        (" 1.5 gib ", 3 * 2**29),
        ("2TB", 2 * 10**12),
        ("2PiB", 2**51),
        ("4.1MB", 4_100_000),
        (".5kB", 500),
        ("5e6", 5_000_000),
        ("2e3 kB", 2_000_000),
        ("GB", 10**9),
        (str(2**53 + 1), 2**53 + 1),
        (4096, 4096),
        (25e6, 25_000_000),
        (np.int64(9), 9),
    ],
)
def test_parse_bytes(size, count):
    assert parse_bytes(size) == count
    assert type(parse_bytes(size)) is int


@pytest.mark.parametrize(
    ("size", "complaint"),
    [
        ("3 apples", "'apples' is not a unit"),
        ("1iB", "'iB' is not a unit"),
        ("inf", "'inf' is not a unit"),
        ("1.2.3MB", "'1.2.3' is not a number"),
        ("50%", "'50%' is not a number"),
        ("", "'' is not a number"),
    ],
)
def test_parse_bytes_says_which_part_is_wrong(size, complaint):
    with pytest.raises(ValueError, match=complaint):
        parse_bytes(size)


@pytest.mark.parametrize(
    ("count", "text"),
    [
        (0, "0 B"),
        (921, "921 B"),
        (922, "0.90 kiB"),
        (1536, "1.50 kiB"),
        (10**6, "0.95 MiB"),
        (5 * 2**30, "5.00 GiB"),
        (2**40, "1.00 TiB"),
        (2**60, "1024.00 PiB"),
    ],
)
def test_format_bytes(count, text):
    assert format_bytes(count) == text


@pytest.mark.parametrize("count", [7**power for power in range(20)])
def test_formatted_sizes_parse_back(count):
    assert parse_bytes(format_bytes(count)) == pytest.approx(count, rel=0.01)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.00002, "20.00 us"), (0.25, "250.00 ms"), (90, "90.00 s"), (725, "12m 5s"), (200_000, "2d 7hr")],
)
def test_format_time(seconds, text):
    assert utils.format_time(seconds) == text


def test_names():
    keys = [("read-csv-3fa0", 1), "('x-2', 1)", b"sum-abcdefab", "0f" * 16, "<a.B object at 0x1>", 5]
    assert list(map(utils.key_split, keys)) == ["read-csv", "x", "sum", "data", "B", "Other"]
    assert sorted(["f10", "f9", "1"], key=utils.natural_sort_key) == ["1", "f9", "f10"]
    assert (utils.typename(1), utils.typename(np.ndarray)) == ("int", "numpy.ndarray")


def test_what_tasks_carry_can_be_pickled():
    lock = utils.SerializableLock()
    count, twin = pickle.loads(pickle.dumps((utils.M.count, lock)))
    assert utils.apply(count, ("banana", "a")) == 3
    with lock:
        assert twin.locked() and not utils.SerializableLock().locked()


def test_sizeof_looks_inside_and_survives_cycles():
    nested = [{"values": np.zeros(1000)[::2]}]
    nested.append(nested)
    assert 4000 < sizeof(nested) < 5000
