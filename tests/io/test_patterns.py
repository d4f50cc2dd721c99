"""Which files a pattern names."""

import pytest

import shoal.bag as db

NAMES = ["a1", ".a1", "in/.a2", ".in/.a3", ".in/a4"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [("*1", ["a1"]), (".a*", [".a1"]), ("*/.a*", ["in/.a2"]), (".i*/*", [".in/a4"]), ("in/.*/a1", None)],
)
def test_a_hidden_name_matches_only_where_its_dot_is_spelled(tmp_path, pattern, found):
    for name in NAMES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    if found is None:
        with pytest.raises(FileNotFoundError):
            db.read_text(f"{tmp_path}/{pattern}")
    else:
        assert db.read_text(f"{tmp_path}/{pattern}").compute() == found
