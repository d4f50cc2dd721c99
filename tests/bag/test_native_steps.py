"""Native steps against Python, on awkward records: the same values and types, or the same error."""

import json
import operator
import random
from collections import Counter
from functools import reduce

import pandas as pd
import pytest

import shoal
import shoal.bag as db
from shoal.diagnostics import task_events

ATOMS = [
    *(
        "0",
        "1",
        "-1",
        "-0",
        "7",
        "1.0",
        "-0.0",
        "2.5",
        "1e400",
        "1E2",
        "true",
        "false",
        "null",
        "NaN",
        "-Infinity",
    ),
    *(
        "9007199254740993",
        "9007199254740992.0",
        "9223372036854775807",
        "-9223372036854775808",
        "1" + "0" * 30,
    ),
    *(
        '""',
        '"a"',
        '"1"',
        '" 12 "',
        '"1_0"',
        '"nan"',
        '"A b\\tc"',
        '"\\u00e9\\u2003\\u001f x\\u0085"',
        '"é ß İ Σς ǆ"',
        '"\\ud83d\\ude00"',
    ),
    *('"\\ud800"', '"a,b,,c"', '"\u00a0x\u3000"', '"٣"'),
]
WANTED, TABLE, LIMIT = {1, "a", None, (1, "a")}, {"a": 1, 2.5: "x", True: (1, 2)}, 2


def value(draw, depth=0):
    kind = draw.random()
    if depth > 1 or kind < 0.75:
        return draw.choice(ATOMS)
    if kind < 0.9:
        return f"[{', '.join(value(draw, depth + 1) for _ in range(draw.randrange(4)))}]"
    return record(draw, draw.choices("abc", k=draw.randrange(4)), depth + 1)


def record(draw, keys, depth=0):
    spellings = {"a": ['"a"', '"\\u0061"'], "b": ['"b"'], "c": ['"c"']}
    return "{" + " ,".join(f"{draw.choice(spellings[key])}: {value(draw, depth)}" for key in keys) + "}"


def several_statements(r):
    first, second = r["a"], r["b"]
    unused = r["c"]  # noqa: F841
    if first is None:
        return "none"
    second += first
    return second


def guarded(r):
    try:
        return r["a"] + 1
    except (TypeError, KeyError):
        return "failed"


FUNCTIONS = [
    lambda r: r,
    lambda r: r["a"],
    lambda r: r.get("c"),
    lambda r: r.get("z", r["b"]),
    len,
    lambda r: "c" in r,
    lambda r: r["a"] == r["b"],
    lambda r: r["a"] != r["b"],
    lambda r: r["a"] < r["b"],
    lambda r: r["a"] >= LIMIT,
    lambda r: 0 <= r["a"] <= r["b"],
    lambda r: r["a"] + r["b"],
    lambda r: r["a"] - r["b"],
    lambda r: r["a"] * 3,
    lambda r: r["a"] / r["b"],
    lambda r: r["a"] // r["b"],
    lambda r: r["a"] % 3,
    lambda r: -r["a"],
    lambda r: not r["a"],
    lambda r: r["a"] and r["b"],
    lambda r: r["a"] or r["b"] or 5,
    lambda r: r["a"] if r["b"] else None,
    lambda r: r["a"] is None,
    lambda r: r["a"] is not True,
    lambda r: r["a"] in WANTED,
    lambda r: r["a"] not in (1, "a"),
    lambda r: r["a"] in r["b"],
    lambda r: TABLE[r["a"]],
    lambda r: TABLE.get(r["a"], 0),
    lambda r: (r["a"], r["b"]) in WANTED,
    lambda r: r["a"][0],
    lambda r: r["a"][-1],
    lambda r: r["a"][1:],
    lambda r: r["a"][-3:-1],
    lambda r: r["a"][r["b"]],
    lambda r: len(r["a"]),
    lambda r: abs(r["a"]),
    lambda r: int(r["a"]),
    lambda r: float(r["a"]),
    lambda r: str(r["a"]),
    lambda r: bool(r["a"]),
    lambda r: max(r["a"], r["b"]),
    lambda r: min(r["a"], 1),
    lambda r: json.loads(r["a"]),
    lambda r: r["a"].split(),
    lambda r: r["a"].split(",", 1),
    lambda r: r["a"].split(r["b"]),
    lambda r: r["a"].strip(),
    lambda r: r["a"].lstrip("aA "),
    lambda r: r["a"].lower(),
    lambda r: str.upper(r["a"]),
    lambda r: r["a"].isdigit(),
    lambda r: r["a"].startswith(("a", "é")),
    lambda r: r["a"].endswith(r["b"]),
    lambda r: r["a"].replace("", "-"),
    lambda r: {"x": r["a"], "y": [r["b"], 1]},
    lambda r: {r["a"]: 1},
    lambda r, key="b": r[key],
    operator.itemgetter("a", "b"),
    several_statements,
    guarded,
]


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except Exception as error:  # noqa: BLE001
        return type(error), error.args


def lines_of(seed, count):
    draw = random.Random(seed)
    return [record(draw, ["a", "b", *draw.choices("abc", k=draw.randrange(3))]) for _ in range(count)]


def records(write, lines, **options):
    return db.read_text(write("\n".join(lines), "records.json"), **options).map(json.loads)


@pytest.mark.parametrize("number", range(len(FUNCTIONS)))
def test_a_function_gives_what_python_gives(write, number):
    function, lines = FUNCTIONS[number], lines_of(number, 3000)
    outcomes = [outcome(function, json.loads(line)) for line in lines]
    good = [line for line, result in zip(lines, outcomes, strict=True) if isinstance(result, str)]
    assert list(map(repr, records(write, good).map(function))) == [
        result for result in outcomes if isinstance(result, str)
    ]
    assert repr(records(write, good).filter(function).compute()) == repr(
        [r for r in map(json.loads, good) if function(r)]
    )
    for line, failure in [pair for pair in zip(lines, outcomes, strict=True) if not isinstance(pair[1], str)][
        :60
    ]:
        assert outcome(records(write, [line]).map(function).compute) == failure, line


@pytest.mark.parametrize("function", FUNCTIONS[:-1], ids=range(len(FUNCTIONS) - 1))
def test_it_is_translated(write, function):
    """With processes asked for, only a native task stays in this one."""
    assert records(write, [""]).map(function).count().compute(scheduler="processes") == 0
    assert [event.worker for event in task_events() if event.name.startswith("read_text")][-1] == 0


@pytest.mark.parametrize("seed", range(8))
def test_damaged_json_is_an_error_just_when_it_is_to_python(write, seed):
    draw = random.Random(seed)
    for line in lines_of(seed, 250):
        at = draw.randrange(len(line))
        line = line[:at] + draw.choice(["", *'"\\,:[]{}0.e-+ \t\x0c\x01xNu']) + line[at + draw.randrange(2) :]
        wanted = outcome(lambda: [json.loads(line) and 1])  # noqa: B023
        assert outcome(records(write, [line]).map(lambda r: r and 1).compute) == wanted, line


@pytest.mark.parametrize("seed", range(30))
def test_native_reductions_hand_over_to_python_at_any_point(write, seed):
    draw = random.Random(seed)
    atoms = draw.sample(ATOMS, 6)
    lines = [
        f'{{"a": {draw.choice(atoms)}, "b": {draw.choice(["1", "2.5", "true", "4611686018427387904"])}}}'
        for _ in range(50)
    ]
    plain, bag = list(map(json.loads, lines)), records(write, lines)
    assert repr(bag.pluck("a").frequencies().compute()) == repr(list(Counter(r["a"] for r in plain).items()))
    groups = {
        key: [r["b"] for r in plain if [r["a"]] == [key]] for key in dict.fromkeys(r["a"] for r in plain)
    }
    totals = [(key, reduce(operator.add, items, 0)) for key, items in groups.items()]
    assert repr(bag.foldby("a", lambda total, r: total + r["b"], 0).compute()) == repr(totals)


@pytest.mark.parametrize("seed", range(40))
def test_columns_have_the_dtypes_that_pandas_gives(write, seed):
    draw = random.Random(seed)
    choices = {
        key: draw.sample(["1", "2.5", "null", '"x"', "true", "[1]", None], draw.randint(1, 2))
        for key in "abc"
    }
    fields = [{"id": n} | {key: draw.choice(own) for key, own in choices.items()} for n in range(12)]
    lines = [
        "{" + ", ".join(f'"{key}": {text}' for key, text in row.items() if text is not None) + "}"
        for row in fields
    ]
    pd.testing.assert_frame_equal(
        records(write, lines).to_dataframe().compute(), pd.DataFrame(map(json.loads, lines))
    )


def test_globals_are_bound_when_it_is_computed(write, monkeypatch):
    large = records(write, ["1", "3", "5"]).filter(lambda n: n > LIMIT)
    assert large.compute() == [3, 5]
    monkeypatch.setitem(globals(), "LIMIT", 4)
    monkeypatch.setitem(globals(), "abs", lambda n: "shadowed")
    assert large.map(lambda n: abs(n)).compute() == ["shadowed"]
    assert shoal.compute(large, optimize_graph=False) == ([5],)


def test_numbers_in_a_column_of_text_are_written_as_python_writes_them(write):
    frame = records(write, ['{"a": 1}', '{"a": null}']).to_dataframe(meta={"a": str})
    assert frame.a.compute().fillna("none").tolist() == ["1", "none"]
