import signal
import subprocess
import sys
import textwrap
import time
import traceback

import pytest

import shoal
from checks import HANG_GUARD_SECONDS, run_python
from shoal import delayed


class OutOfStockError(Exception):
    def __init__(self, item, count):
        super().__init__(item, count)
        self.item = item


def look_up(item):
    try:
        return {}[item]
    except KeyError as error:
        raise OutOfStockError(item, 0) from error


def place_order(item):
    return look_up(item)


def throw(error):
    raise error


def test_an_exception_keeps_its_type_and_fields(any_scheduler):
    with pytest.raises(OutOfStockError) as caught:
        (delayed(place_order)("ink") + 1).compute()
    assert caught.type is OutOfStockError
    assert (caught.value.args, caught.value.item) == (("ink", 0), "ink")


def test_an_exception_keeps_its_cause_and_traceback(shared_memory_scheduler):
    with pytest.raises(OutOfStockError) as caught:
        delayed(place_order)("ink").compute()
    assert type(caught.value.__cause__) is KeyError
    assert [frame.name for frame in traceback.extract_tb(caught.tb)][-2:] == ["place_order", "look_up"]


@pytest.mark.parametrize("kind", [StopIteration, SystemExit, KeyboardInterrupt, MemoryError, OSError])
def test_unusual_exceptions_arrive_as_they_were_raised(shared_memory_scheduler, kind):
    error = kind("from the task")
    with pytest.raises(kind) as caught:
        delayed(throw)(error).compute()
    assert caught.value is error


def test_a_returned_exception_is_only_a_value(any_scheduler):
    assert delayed(ValueError)("returned").compute().args == ("returned",)


def test_an_exception_crosses_a_nested_compute(any_scheduler):
    with pytest.raises(OutOfStockError):
        delayed(lambda: delayed(place_order)("ink").compute())().compute()


def test_runaway_recursion_in_a_task_is_an_ordinary_error(shared_memory_scheduler):
    def descend(depth):
        return sum(map(descend, [depth + 1]))

    with pytest.raises(RecursionError):
        shoal.compute([delayed(descend)(0) for _ in range(4)])


def test_persist_raises_too(any_scheduler):
    with pytest.raises(OutOfStockError):
        delayed(place_order)("ink").persist()


def test_dependents_of_a_failed_task_never_run(shared_memory_scheduler):
    received = []
    with pytest.raises(OutOfStockError):
        delayed(received.append)(delayed(place_order)("ink")).compute()
    assert received == []


def test_a_failure_stops_the_rest_of_the_run(shared_memory_scheduler):
    tickets = iter(range(2000))

    def fail_if_first():
        if next(tickets) == 0:
            raise OutOfStockError("ink", 0)
        time.sleep(0.01)

    with pytest.raises(OutOfStockError):
        shoal.compute([delayed(fail_if_first)() for _ in range(2000)])
    assert next(tickets, 2000) < 1000


def test_a_failed_graph_can_be_computed_again(shared_memory_scheduler):
    divisors = [5, 0]
    lazy = delayed(lambda: 10 // divisors.pop())() + 1
    with pytest.raises(ZeroDivisionError):
        lazy.compute()
    assert lazy.compute() == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
@pytest.mark.parametrize(
    "work",
    ["time.sleep(0.1)", "sum(range(3_000_000))", "time.sleep(3600)"],
    ids=["many waits", "holding the GIL", "one endless wait"],
)
def test_ctrl_c_stops_a_run_and_leaves_the_engine_usable(scheduler, work):
    program = f"""
        import itertools, os, signal, time
        import shoal

        signal.alarm({HANG_GUARD_SECONDS})
        signal.signal(signal.SIGINT, signal.default_int_handler)
        tickets = itertools.count()

        def task():
            if next(tickets) == 0:
                print("running", flush=True)
            {work}

        try:
            shoal.compute([shoal.delayed(task)() for _ in range(50_000)], scheduler={scheduler!r})
        except KeyboardInterrupt:
            print("interrupted", shoal.delayed(abs)(-1).compute(), flush=True)
            os._exit(0)  # Python cannot cancel a thread's sleep, so do not wait for it.
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=HANG_GUARD_SECONDS)[0] == "interrupted 1\n"
        finally:
            child.kill()


def test_exit_is_clean_while_other_tasks_still_run(tmp_path):
    program = f"""
        import threading, time, shoal
        shoal._executor._GRACE_SECONDS = 2
        started = threading.Barrier(3)

        def finishes():
            started.wait()
            time.sleep(0.3)
            open({str(tmp_path / "mark")!r}, "w").close()

        def never_ends():
            started.wait()
            while True:
                time.sleep(0.0001)

        def fails():
            started.wait()
            raise KeyError

        try:
            shoal.compute([shoal.delayed(task)() for task in (finishes, never_ends, fails)], num_workers=3)
        except KeyError:
            pass
    """
    run_python(program)
    assert (tmp_path / "mark").exists()
