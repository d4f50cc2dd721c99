import collections
import dataclasses
import operator
import threading

import pytest

import shoal
from checks import run_python
from shoal import delayed


@pytest.fixture
def calls():
    return []


@pytest.fixture
def logged(calls):
    @delayed
    def logged(value):
        calls.append(value)
        return value

    return logged


def test_compute_returns_a_tuple_shaped_like_its_arguments(any_scheduler):
    one = delayed(abs)(-1)
    assert shoal.compute() == ()
    assert shoal.compute(one) == (1,)
    assert shoal.compute(one, "plain", one, [one, {"a": one + 1}]) == (1, "plain", 1, [1, {"a": 2}])


def test_compute_keeps_an_ordered_dict():
    (got,) = shoal.compute(collections.OrderedDict(b=delayed(abs)(-1), a=2))
    assert (type(got), list(got.items())) == (collections.OrderedDict, [("b", 1), ("a", 2)])


def test_a_dataclass_without_lazy_fields_is_not_rebuilt():
    @dataclasses.dataclass
    class Doubled:
        number: int

        def __post_init__(self):
            self.number *= 2

    assert shoal.compute(delayed(abs)(-1), Doubled(2)) == (1, Doubled(2))


def test_traverse_false_computes_only_the_arguments_themselves():
    one = delayed(abs)(-1)
    top, (nested,) = shoal.compute(one, [one], traverse=False)
    assert top == 1
    assert nested is one


def test_only_what_is_asked_for_runs(shared_memory_scheduler, logged, calls):
    wanted, _unwanted = logged("wanted"), logged("unwanted")
    assert calls == []
    wanted.compute()
    assert calls == ["wanted"]


def test_shared_work_runs_once_in_each_compute(shared_memory_scheduler, logged, calls):
    shared = logged(5)
    assert shoal.compute(shared + 1, shared * shared, shared) == (6, 25, 5)
    assert calls == [5]
    shared.compute()
    assert calls == [5, 5]


def test_several_outputs_come_from_one_call(shared_memory_scheduler, calls):
    @delayed(nout=2)
    def halves(text):
        calls.append(text)
        return text[:1], text[1:]

    left, right = halves("ab")
    assert (right + left).compute() == "ba"
    assert calls == ["ab"]


def test_persist_runs_now_and_never_again(shared_memory_scheduler, logged, calls):
    lazy = logged(5) + 1
    kept = lazy.persist()
    assert calls == [5]
    assert kept.key == lazy.key
    assert shoal.compute(kept, kept * 2) == (6, 12)
    assert calls == [5]


def test_persist_keeps_the_shape_of_its_arguments(any_scheduler):
    pair = delayed(divmod, nout=2)(7, 2)
    kept, plain, nested = shoal.persist(pair, "plain", {"first": pair[0]})
    assert plain == "plain"
    assert shoal.compute(*kept, nested["first"].bit_length()) == (3, 1, 2)


@pytest.mark.parametrize("name", ["synchronous", "sync", "single-threaded"])
def test_the_synchronous_scheduler_stays_on_the_calling_thread(name):
    threads = [delayed(threading.get_ident)() for _ in range(20)]
    assert set(shoal.compute(*threads, scheduler=name)) == {threading.get_ident()}
    with shoal.config.set(scheduler=name):
        assert set(shoal.compute(*threads)) == {threading.get_ident()}


def test_the_serializing_scheduler_hands_tasks_copies_unless_overridden():
    original = bytearray(b"data")
    echo = delayed(lambda value: value)(original)
    with shoal.config.set(scheduler="serializing"):
        assert echo.compute() == original
        assert echo.compute() is not original
        assert echo.compute(scheduler="threads") is original


def test_the_serializing_scheduler_pickles_values_between_tasks():
    with pytest.raises(Exception, match="pickle"):
        delayed(threading.Lock)().locked().compute(scheduler="serializing")


def test_an_unknown_scheduler_lists_the_known_ones():
    with pytest.raises(ValueError, match="threads"):
        delayed(abs)(1).compute(scheduler="threds")


def test_a_wide_tree(any_scheduler):
    level = [delayed(abs)(-n) for n in range(1024)]
    while len(level) > 1:
        level = [delayed(operator.add)(*level[i : i + 2]) for i in range(0, len(level), 2)]
    assert level[0].compute() == sum(range(1024))


def test_a_ladder_of_diamonds_is_not_expanded(any_scheduler):
    lazy = delayed(abs)(1)
    for _ in range(200):
        lazy = lazy + lazy
    assert lazy.compute() == 2**200


@pytest.mark.parametrize("step", ["increment(chain)", "chain + 1"])
def test_a_very_deep_chain_is_built_computed_and_dropped(step):
    # In its own process, since the failure is a stack overflow.
    program = f"""
        import gc
        from shoal import delayed

        increment, chain = delayed(lambda x: x + 1), delayed(0)
        for _ in range(100_000):
            chain = {step}
        gc.collect()
        print(chain.compute(), chain.compute(scheduler="sync"), len(chain.key) > 0)
        del chain
    """
    assert run_python(program) == "100000 100000 True"


def test_delayed_work_imports_no_heavy_library():
    program = """
        import sys
        import shoal

        assert shoal.delayed(sum, pure=True)([shoal.delayed(1) + 1]).compute() == 2
        print(sorted({"pandas", "numpy", "pyarrow", "dask"} & set(sys.modules)))
    """
    assert run_python(program) == "[]"
