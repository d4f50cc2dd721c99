import collections
import dataclasses
import datetime
import decimal
import functools
import operator
import pathlib
import re
import threading

import numpy as np
import pandas as pd
import pytest

import shoal
from checks import run_python
from shoal.tokenize import TokenizationError, normalize_token

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Box:
    content: object

    def open(self):
        return self.content

    def weigh(self):
        return len(self.content)


@dataclasses.dataclass(frozen=True, slots=True)
class Crate:
    content: object


class Measured(np.ndarray):
    pass


def measured(unit):
    array = np.arange(3).view(Measured)
    array.unit = unit
    return array


def adder(amount):
    return lambda x: x + amount


def defined(source, **namespace):
    exec(source, namespace)  # noqa: S102
    return namespace["f"]


def ring(*values):
    links = [[value] for value in values]
    for link, following in zip(links, links[1:] + links[:1], strict=True):
        link.append(following)
    return links[0]


def with_attrs(frame, **attrs):
    frame.attrs = attrs
    return frame


def scalars():
    numbers = [0, 1, -1, 10**5000, 0.0, -0.0, 1.0, float("nan"), 1j, True, False, decimal.Decimal(1)]
    texts = ["", "1", "None", "\ud800", b"", b"1", bytearray(b"1"), memoryview(b"1"), pathlib.Path("1")]
    noon = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.UTC)
    times = [noon, noon.replace(tzinfo=None), noon.replace(fold=1), noon.date(), pd.Timestamp(noon)]
    return [*numbers, *texts, *times, None, ..., np.int64(1), np.int32(1), np.float64(1), pd.NA, pd.NaT]


def containers():
    return [
        *([], (), {}, set(), frozenset(), [[]], [1, 2], [2, 1], (1, 2), [[1], 2], [1, [2]], [1.0, 2]),
        *(["ab", "c"], ["a", "bc"], {1, 2}, frozenset({1, 2}), {1: 2}, {2: 1}, {True: 2}),
        *({"a": 1, "b": 2}, {"b": 2, "a": 1}, collections.OrderedDict(a=1, b=2)),
        *(collections.defaultdict(int), collections.defaultdict(list), collections.deque([1, 2])),
        *(Pair(1, 2), range(1, 2), slice(1, 2), Box(1), Box(1.0), Crate(1), Crate(2), Box(Box(1))),
        *(ring(1), ring(2), ring(1, 2), ring(2, 1), ring(1, 1)),
    ]


def callables():
    return [
        *(lambda x: x + 1, lambda x: x + 2, lambda x: x + 1.0, lambda x: x - 1, lambda y: y + 1),
        *(lambda x=1: x, lambda x=2: x, lambda *, x=1: x, lambda *, x=2: x),
        *(lambda x: x.real, lambda x: x.imag, adder(1), adder(2), adder(np.arange(2)), adder),
        *(defined("def f(): return rate", rate=rate) for rate in (1, 2)),
        *(defined("def f(): return lambda: rate", rate=rate) for rate in (1, 2)),
        *(defined("def f(): return g()", g=adder(rate)) for rate in (1, 2)),
        *(defined(f"def f(n): return f(n - {step})") for step in (1, 2)),
        *(defined(f"class f:\n def run(self): return {n}") for n in (1, 2)),
        *(functools.cache(adder(1)), functools.cache(adder(2))),
        *(functools.partial(max, 1), functools.partial(max, 2), functools.partial(min, 1)),
        *(functools.partial(max, key=abs), functools.partial(max, key=len)),
        *(Box(1).open, Box(2).open, Box(1).weigh, Box.open, "a".upper, "b".upper, str.upper),
        *(operator.add, operator.itemgetter(0), operator.itemgetter(1), np.add, np.sum, int, Box, np, re),
    ]


def arrays():
    grid = np.arange(6).reshape(2, 3)
    one_byte_off = np.zeros(100_000, "u1")
    one_byte_off[54_321] = 1
    return [
        *(grid, grid.T, grid.reshape(3, 2), grid.ravel(), grid[:, ::2], grid[::-1], grid.astype(object)),
        *(grid.view("u8"), grid.view(">i8"), grid.view("M8[s]"), grid.view("M8[ms]")),
        *(np.array(1), np.array([1]), np.empty(0), np.empty((0, 2)), np.zeros(100_000, "u1"), one_byte_off),
        *(np.zeros(2, [("a", "i4")]), np.zeros(2, [("b", "i4")]), np.array([("x",)], [("a", object)])),
        *(np.array(["a-b", "c"], dtype) for dtype in (object, "U3", "T")),
        *(np.array(["a", "b-c"], object), np.array([1, None]), np.array([True, None])),
        *(np.ma.array([1, 2], mask=mask) for mask in ([0, 0], [0, 1], [1, 0])),
        *(np.ma.array([1, 2], mask=[0, 1], fill_value=7), np.ma.masked, measured("m"), measured("km")),
    ]


def frames():
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", None]})
    days = pd.date_range("2020-01-01", periods=2)
    return [
        *(frame, frame[["b", "a"]], frame[::-1], frame[:0], frame.assign(a=[1, 3]), frame.assign(b="x")),
        *(frame.rename(columns={"a": "c"}), frame.rename_axis("row"), frame.rename_axis(columns="field")),
        *(frame.set_axis([5, 6]), frame.set_index(["a", "b"]), frame.set_index(["b", "a"])),
        *(with_attrs(frame.copy(), unit="m"), frame.a, frame.a.rename("c"), frame[["a"]]),
        *(frame.a.astype(dtype) for dtype in ("int32", "float64", "Int64", "int64[pyarrow]", object)),
        *(frame.b.astype(dtype) for dtype in ("str", "string", object, "category")),
        *(pd.Series([1, missing], dtype="Int64") for missing in (0, None)),
        *(pd.Categorical(["x"], categories) for categories in (["x"], ["x", "y"], ["y", "x"])),
        *(pd.Categorical(["x"], ordered=True), pd.Index([1, 2]), pd.Index([1, 2], name="a")),
        *(days, days.tz_localize("UTC"), days.as_unit("s"), days.to_period(), pd.Series(days)),
    ]


FAMILIES = [scalars, containers, callables, arrays, frames]


@pytest.mark.parametrize("family", FAMILIES)
def test_values_that_can_be_told_apart_have_different_tokens(family):
    tokens = [shoal.tokenize(value) for value in family()]
    assert [tokens.index(token) for token in tokens] == list(range(len(tokens)))
    assert all(re.fullmatch("[0-9a-f]{32}", token) for token in tokens)


@pytest.mark.parametrize("family", FAMILIES)
def test_values_built_twice_have_the_same_tokens(family):
    first, second = ([shoal.tokenize(x, ensure_deterministic=True) for x in family()] for _ in range(2))
    assert first == second


def test_tokens_are_the_same_in_every_process():
    program = f"""
        import dataclasses, enum, sys
        sys.path.insert(0, {str(pathlib.Path(__file__).parent)!r})
        import shoal, test_tokenize

        class Suit(enum.Enum):
            HEART = 1

        @dataclasses.dataclass
        class Hand:
            cards: set

        def holds(card):
            return card in {{"ace", "king", "queen"}} and Hand

        values = [Hand(set("abcdef")), Suit.HEART, holds, *(family() for family in test_tokenize.FAMILIES)]
        print([shoal.tokenize(value, ensure_deterministic=True) for value in values])
    """
    assert run_python(program, PYTHONHASHSEED="1") == run_python(program, PYTHONHASHSEED="2")


def test_arguments_and_keywords_are_not_confused():
    tokenize = shoal.tokenize
    tokens = [tokenize(), tokenize(1, 2), tokenize((1, 2)), tokenize(a=1), tokenize(b=1), tokenize({"a": 1})]
    assert len(set(tokens)) == len(tokens)


def test_storage_does_not_matter():
    grid, words = np.arange(12.0).reshape(3, 4), pd.Series(["a", "b", "c"])
    by_column = pd.DataFrame({"a": grid[:, 0]}).assign(b=grid[:, 1])
    shared = [1]
    for first, second in [
        ({0, 8, 16}, {16, 8, 0}),
        (Box({0, 8, 16}), Box({16, 8, 0})),
        ([shared, shared], [[1], [1]]),
        (grid, np.asfortranarray(grid)),
        (grid[::2, 1], grid[::2, 1].copy()),
        (by_column, pd.DataFrame(grid[:, :2], columns=["a", "b"])),
        (words, pd.concat([words[:1], words[1:]], ignore_index=True)),
    ]:
        assert shoal.tokenize(first) == shoal.tokenize(second)


@pytest.mark.parametrize("make", [lambda: [0], lambda: np.zeros(3), lambda: pd.Series([0, 0])])
def test_a_change_in_place_changes_the_token(make):
    value = make()
    before = shoal.tokenize(value)
    value[0] = 1
    assert shoal.tokenize(value) != before


def test_shared_and_cyclic_parts_are_visited_once():
    def tangle(leaf):
        root = layer = [leaf]
        for _ in range(60):
            layer = [layer, layer, root]
        root.append(layer)
        return root

    assert shoal.tokenize(tangle(1)) == shoal.tokenize(tangle(1)) != shoal.tokenize(tangle(2))


def deeply_nested():
    return functools.reduce(lambda inner, _: [inner], range(5000), [])


KNOWN_BY_IDENTITY = [
    object,
    threading.Lock,
    deeply_nested,
    lambda: (x for x in "ab"),
    lambda: Box(object()),
    lambda: adder(threading.Lock()),
    lambda: np.array([object()]),
]


@pytest.mark.parametrize("make", KNOWN_BY_IDENTITY)
def test_identity_never_collides_even_when_an_address_is_reused(make):
    assert len({shoal.tokenize(make()) for _ in range(20)}) == 20


@pytest.mark.parametrize("make", KNOWN_BY_IDENTITY)
def test_ensure_deterministic_refuses_identity(make):
    with pytest.raises(TokenizationError, match="__dask_tokenize__"):
        shoal.tokenize(make(), ensure_deterministic=True)
    with shoal.config.set({"tokenize.ensure-deterministic": True}):
        with pytest.raises(TokenizationError):
            shoal.tokenize(make())
        assert len(shoal.tokenize(make(), ensure_deterministic=False)) == 32


def test_a_sentinel_keeps_its_token():
    sentinel = object()
    assert shoal.tokenize(sentinel) == shoal.tokenize(sentinel)


def test_an_open_file_is_left_unread(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("one\ntwo\n")
    with path.open() as first, path.open() as second:
        assert shoal.tokenize(first) != shoal.tokenize(second)
        assert first.readline() == "one\n"


class Account:
    def __init__(self, number):
        self.number, self.lock = number, threading.Lock()

    def __dask_tokenize__(self):
        return normalize_token(type(self)), normalize_token(self.number)


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x], Box, adder])
def test_dask_tokenize_method_is_honoured_at_any_depth(wrap):
    one, same, other = (shoal.tokenize(wrap(Account([number]))) for number in (1, 1, 2))
    assert one == same != other


def test_an_object_differs_from_what_its_method_returns():
    class Named:
        def __dask_tokenize__(self):
            return "key"

    assert shoal.tokenize(Named()) != shoal.tokenize("key")
    assert shoal.tokenize(Named) == shoal.tokenize(Named)


def test_ensure_deterministic_reaches_inside_a_method():
    with pytest.raises(TokenizationError):
        shoal.tokenize(Account(object()), ensure_deterministic=True)


def test_an_object_that_answers_any_attribute_is_not_asked():
    class Obliging:
        def __init__(self, number):
            self.number = number

        def __getattr__(self, name):
            return lambda: "anything"

    assert shoal.tokenize(Obliging(1)) != shoal.tokenize(Obliging(2))


def test_a_registered_rule_covers_subclasses():
    class Device:
        def __init__(self, port):
            self.port, self.lock = port, threading.Lock()

    class Printer(Device):
        pass

    @normalize_token.register(Device)
    def by_port(device):
        return device.port

    assert normalize_token(Printer(7)) == by_port(Printer(7))
    assert shoal.tokenize(Printer(7)) == shoal.tokenize(Printer(7)) != shoal.tokenize(Printer(8))
    assert shoal.tokenize(Printer(7)) != shoal.tokenize(Device(7))
