import numpy as np
import pytest

import shoal
from checks import run_python
from shoal import delayed


def describe(*args, **kwargs):
    return repr((args, kwargs))


def test_a_key_starts_with_the_function_name_and_stays_put():
    lazy = delayed(describe)(1)
    assert lazy.key.startswith("describe-")
    assert repr(lazy) == f"Delayed({lazy.key!r})"
    assert {lazy: "found"}[lazy] == "found"


def test_calls_are_impure_unless_told():
    assert delayed(describe)(1).key != delayed(describe)(1).key
    assert delayed(describe, pure=True)(1).key == delayed(describe, pure=True)(1).key


def test_pure_can_be_given_with_the_call():
    impure, pure = delayed(describe), delayed(describe, pure=True)
    assert impure(1, pure=True).key == impure(1, pure=True).key
    assert pure(1, pure=False).key != pure(1, pure=False).key
    assert impure(1, pure=True).compute() == describe(1)


def test_delayed_pure_setting_is_the_default():
    with shoal.config.set(delayed_pure=True):
        assert delayed(describe)(1).key == delayed(describe)(1).key
        assert delayed(describe, pure=False)(1).key != delayed(describe, pure=False)(1).key


def test_operators_and_attributes_are_pure_but_methods_are_not():
    lazy = delayed(list)("ab")
    assert (lazy * 2).key == (lazy * 2).key != (2 * lazy).key
    assert lazy[0].key == lazy[0].key != lazy[1].key
    assert lazy.pop.key == lazy.pop.key
    assert lazy.pop().key != lazy.pop().key
    assert lazy.count("a", pure=True).key == lazy.count("a", pure=True).key


@pytest.mark.parametrize(("pure", "runs"), [(True, 1), (False, 3)])
def test_equal_pure_calls_run_once(shared_memory_scheduler, pure, runs):
    calls = []
    record = delayed(lambda x: calls.append(x), pure=pure)
    shoal.compute([record("same") for _ in range(3)])
    assert calls == ["same"] * runs


def test_pure_calls_on_lookalike_arguments_stay_apart(any_scheduler):
    arguments = [1, 1.0, True, "1", [1], (1,), {1}, {1: 1}, 0.0, -0.0, np.array([1]), np.array([1.0])]
    pure = delayed(describe, pure=True)
    assert shoal.compute(*map(pure, arguments)) == tuple(map(describe, arguments))
    assert shoal.compute(pure(a=1), pure(b=1)) == (describe(a=1), describe(b=1))


def test_pure_closures_stay_apart(any_scheduler):
    def times(factor):
        return lambda x: x * factor

    assert shoal.compute(*(delayed(times(n), pure=True)(10) for n in range(3))) == (0, 10, 20)


def test_operators_on_lookalike_operands_stay_apart(any_scheduler):
    zero = delayed(int)("0")
    assert list(map(repr, shoal.compute(zero + 1, zero + 1.0, zero | True))) == ["1", "1.0", "1"]


def test_pure_keys_are_the_same_in_every_process():
    program = """
        from shoal import delayed
        print((delayed(sorted, pure=True)({"a", "b", "c"}, key=lambda word: word[0])[0] * 2).key)
    """
    assert run_python(program, PYTHONHASHSEED="1") == run_python(program, PYTHONHASHSEED="2")


@pytest.mark.parametrize("key", ["chosen", ("chosen", 3)])
def test_dask_key_name_names_the_task_and_is_not_passed_on(any_scheduler, key):
    lazy = delayed(describe)(1, flag=True, dask_key_name=key)
    assert (lazy.key, lazy.compute()) == (key, describe(1, flag=True))


def test_methods_and_values_can_be_named():
    assert delayed("ab").upper(dask_key_name="shout").key == "shout"
    assert delayed(5, name="five").key == "five"


def test_a_key_name_can_be_reused_in_a_later_compute():
    assert [delayed(abs)(n, dask_key_name="reused").compute() for n in (-1, -2)] == [1, 2]


def test_tokenize_follows_the_key():
    first, same, other = (delayed(abs, pure=True)(n) for n in (1, 1, 2))
    assert shoal.tokenize(first) == shoal.tokenize(same) != shoal.tokenize(other)
