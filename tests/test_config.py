import copy

import pytest

from checks import run_python
from shoal import config


@pytest.fixture(autouse=True)
def empty_settings():
    saved = copy.deepcopy(config.config)
    config.config.clear()
    yield
    config.config.clear()
    config.config.update(saved)


@pytest.mark.parametrize("key", ["absent", "disk.absent", "disk.path.deeper"])
def test_a_missing_key_gives_the_default_or_raises(key):
    config.set({"disk.path": "scratch"})
    assert config.get(key, None) is None
    assert config.get(key, default=3) == 3
    with pytest.raises(KeyError, match=key):
        config.get(key)


@pytest.mark.parametrize("value", [None, False, 0, "", {}])
def test_a_falsy_value_is_not_missing(value):
    config.set(level=value)
    assert config.get("level", "default") == value


def test_override_with_wins_unless_it_is_none():
    config.set(level=1)
    assert config.get("level", override_with=0) == 0
    assert config.get("level", override_with=None) == 1
    assert config.get("absent", override_with=2) == 2


def test_set_takes_effect_without_a_with_statement():
    config.set({"disk.path": "scratch", "level": 1}, disk__quota=5, level=2)
    assert config.config == {"disk": {"path": "scratch", "quota": 5}, "level": 2}
    assert config.get("disk") == {"path": "scratch", "quota": 5}


@pytest.mark.parametrize(
    "changes",
    [
        {"level": 2},
        {"new": 1},
        {"disk.path": "elsewhere"},
        {"disk.new": 1},
        {"a.b.c": 1, "a.b.d": 2},
        {"disk": 0},
        {"unset.inner": 1},
        {"a-b": 1, "a_b": 1},
    ],
    ids=str,
)
def test_with_restores_what_was_there(changes):
    config.set({"level": 1, "disk.path": "scratch", "unset": None})
    before = copy.deepcopy(config.config)
    with config.set(changes):
        assert {key: config.get(key) for key in changes} == changes
    assert config.config == before


def test_nested_blocks_restore_after_an_exception():
    with config.set(level=1):
        with pytest.raises(ZeroDivisionError), config.set(level=2):
            raise ZeroDivisionError
        assert config.get("level") == 1
    assert config.config == {}


def test_a_refused_set_changes_nothing():
    config.set(level=1)
    with pytest.raises(TypeError, match=r"level\.inner"):
        config.set({"other": 1, "level.inner": 2})
    assert config.config == {"level": 1}


@pytest.mark.parametrize("written", ["a-b.c-d-e", "a_b.c_d_e", "a-b.c_d-e"])
@pytest.mark.parametrize("read", ["a-b.c-d-e", "a_b.c_d_e", "a_b.c-d_e"])
def test_hyphens_and_underscores_name_one_setting(written, read):
    config.set({written: 1})
    assert config.get(read) == 1
    config.set({read: 2})
    assert config.get(written) == 2


def test_another_dictionary_can_stand_in_for_the_global_one():
    own = {}
    config.set(disk__path="scratch", config=own)
    assert config.get("disk.path", config=own) == "scratch"
    assert config.config == {}


@pytest.mark.parametrize(
    ("priority", "want"),
    [
        ("new", {"kept": 9, "disk": {"max-size": 9, "path": "p"}}),
        ("old", {"kept": 1, "disk": {"max-size": 2, "path": "p"}}),
        ("new-defaults", {"kept": 1, "disk": {"max-size": 9, "path": "p"}}),
    ],
)
def test_update(priority, want):
    old = {"kept": 1, "disk": {"max-size": 2}}
    new = {"kept": 9, "disk": {"max_size": 9, "path": "p"}}
    assert config.update(old, new, priority, defaults={"kept": 0, "disk": {"max_size": 2}}) is old
    assert old == want


def test_update_refuses_an_unknown_priority():
    with pytest.raises(ValueError, match="newest"):
        config.update({}, {}, priority="newest")


def test_merge_leaves_its_arguments_alone():
    first, second = {"disk": {"path": "a", "quota": 1}}, {"disk": {"path": "b"}}
    assert config.merge(first, second) == {"disk": {"path": "b", "quota": 1}}
    assert first == {"disk": {"path": "a", "quota": 1}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("4", 4),
        ("0.5", 0.5),
        ("True", True),
        ("false", False),
        ("None", None),
        ("[1, 'a']", [1, "a"]),
        ("'4'", "4"),
        ("1GiB", "1GiB"),
        ("single-threaded", "single-threaded"),
        ("{[]: 1}", "{[]: 1}"),
        ("", ""),
    ],
)
def test_environment_values_are_literals_when_they_parse(text, value):
    config.refresh(env={"SHOAL_DISK__MAX_SIZE": text, "OTHER": "1"})
    assert config.config == {"disk": {"max-size": value}}
    assert type(config.get("disk.max_size")) is type(value)


def test_refresh_forgets_what_was_set(monkeypatch):
    monkeypatch.setenv("SHOAL_NUM_WORKERS", "3")
    config.set(level=1, num_workers=8)
    config.refresh()
    assert (config.get("level", None), config.get("num_workers")) == (None, 3)


def test_the_environment_is_read_on_import():
    program = "import shoal; print(shoal.config.get('memory-limit'))"
    assert run_python(program, SHOAL_MEMORY_LIMIT="1GiB") == "1GiB"


def test_defaults_give_way_and_settings_can_be_forgotten():
    settings = {"a": {"b-c": 1}}
    config.update_defaults({"a": {"b_c": 2, "d": 3}}, settings)
    assert [config.pop(key, None, settings) for key in ("a.b_c", "a.b_c", "x.y")] == [1, None, None]
    assert settings == {"a": {"d": 3}}
