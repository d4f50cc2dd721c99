import collections
import dataclasses
import functools
import operator
import pickle

import numpy as np
import pytest

import shoal
from shoal import delayed

pytestmark = pytest.mark.usefixtures("any_scheduler")

Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass(frozen=True)
class Parcel:
    content: object
    label: str = "fragile"


def identity(value):
    return value


def later(value):
    return delayed(identity)(value)


def test_decorator_with_and_without_options():
    @delayed
    def scale(x, factor=2):
        """Multiply."""
        return x * factor

    @delayed(pure=True)
    def total(*terms, **named):
        return sum(terms) + sum(named.values())

    assert total(scale(1), 10, extra=scale(2, factor=later(50))).compute() == 112
    assert (scale.__name__, scale.__doc__, scale.__wrapped__(4)) == ("scale", "Multiply.", 8)


def test_decorated_method_receives_self():
    class Till:
        tax = 3

        @delayed
        def charge(self, price):
            return price + self.tax

    assert Till().charge(later(10)).compute() == 13


@pytest.mark.parametrize(
    "function", [abs, str, Parcel, np.negative, functools.partial(pow, 2), lambda x: [x], (7).__add__]
)
def test_any_callable_can_be_delayed(function):
    assert delayed(function)(later(-3)).compute() == function(-3)


@pytest.mark.parametrize("value", [None, 0, "text", b"bytes", [], {}, (len, "abc"), [(len, "abc")], len])
def test_plain_values_pass_through(value):
    assert shoal.compute(delayed(value), later(value)) == (value, value)


def test_text_equal_to_a_key_is_only_text():
    named = delayed(identity)(1, dask_key_name="one")
    assert delayed(lambda *args: args)(named, "one", ["one"]).compute() == (1, "one", ["one"])


def test_delaying_twice_changes_nothing():
    lazy = later(1)
    assert delayed(lazy) is lazy


def test_a_computed_function_can_be_called():
    make_adder = delayed(lambda amount: lambda x, times=1: x + amount * times)
    assert make_adder(10)(later(1), times=later(2)).compute() == 21


@pytest.mark.parametrize(
    "name",
    [
        *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift"),
        *("and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge"),
    ],
)
def test_binary_operators_on_either_side(name):
    apply = getattr(operator, name)
    got = shoal.compute(apply(later(14), later(3)), apply(later(14), 3), apply(14, later(3)))
    assert got == (apply(14, 3),) * 3


@pytest.mark.parametrize("apply", [operator.neg, operator.pos, operator.invert, abs])
def test_unary_operators(apply):
    assert apply(later(-5)).compute() == apply(-5)


def test_matrix_product():
    matrix = np.arange(4).reshape(2, 2)
    np.testing.assert_array_equal((later(matrix) @ later(matrix.T)).compute(), matrix @ matrix.T)


def test_augmented_assignment_leaves_the_operand_alone():
    grown = original = later([1])
    grown += [2]
    assert shoal.compute(original, grown) == ([1], [1, 2])


@pytest.mark.parametrize(
    "use",
    [
        lambda lift: lift(3 + 4j).imag,
        lambda lift: lift(Parcel(Point(1, 2))).content.y,
        lambda lift: lift("a-b-c").split(lift("-"), maxsplit=lift(1)),
        lambda lift: lift(" ab ").strip().upper()[::-1],
        lambda lift: lift([5, 6, 7])[-1],
        lambda lift: lift([5, 6, 7])[lift(1)],
        lambda lift: lift([5, 6, 7])[lift(1) : lift(3)],
        lambda lift: lift({("a", 1): 2})["a", lift(1)],
        lambda lift: lift(np.arange(6).reshape(2, 3))[:, 1].sum(),
    ],
)
def test_attributes_methods_and_indexing(use):
    assert use(later).compute() == use(identity)


@pytest.mark.parametrize(
    "nest",
    [
        lambda x: [x, 2],
        lambda x: (x, 2),
        lambda x: {x, 2},
        lambda x: {"value": x},
        lambda x: {x: "key"},
        lambda x: Point(x, 2),
        lambda x: Parcel(x),
        lambda x: {"deep": [(Parcel([x]), {"deeper": Point(0, x)})], "empty": ()},
    ],
)
def test_delayed_values_are_found_inside_containers(nest):
    lazy, want = nest(later(1)), nest(1)
    as_keyword = delayed(identity)(value=lazy)
    for got in (later(lazy).compute(), as_keyword.compute(), delayed(lazy).compute(), *shoal.compute(lazy)):
        assert (got, type(got)) == (want, type(want))


def test_a_list_iterator_is_searched_too():
    assert delayed(sum)(iter([later(1), later(2)])).compute() == 3


def test_traverse_false_leaves_a_container_unopened():
    inner = later(1)
    (got,) = delayed([inner], traverse=False).compute()
    assert got.key == inner.key


@pytest.mark.parametrize("count", [0, 1, 3])
def test_nout_allows_unpacking(count):
    outputs = delayed(lambda: tuple(range(count)), nout=count)()
    assert len(outputs) == count
    assert shoal.compute(*outputs) == outputs.compute() == tuple(range(count))


@pytest.mark.parametrize("nout", [-1, 1.5, "2"])
def test_nout_must_be_a_count(nout):
    with pytest.raises(ValueError, match="nout"):
        delayed(divmod, nout=nout)


@pytest.mark.parametrize(
    "misuse", [bool, len, list, lambda x: setattr(x, "field", 1), lambda x: operator.setitem(x, 0, 1)]
)
def test_what_needs_the_value_now_is_refused(misuse):
    with pytest.raises(TypeError):
        misuse(later([1]))


@pytest.mark.parametrize("name", ["_private", "__array_interface__", "_repr_png_"])
def test_private_names_are_not_delayed(name):
    assert not hasattr(later(1), name)


def test_a_delayed_can_be_pickled():
    lazy = delayed(sum)([later(1), later(2) * 3])
    copy = pickle.loads(pickle.dumps(lazy))
    assert (copy.key, copy.compute()) == (lazy.key, 7)
