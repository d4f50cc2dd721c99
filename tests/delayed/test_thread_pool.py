"""Tests that could deadlock, or that count the threads of a fresh pool, run in their own process."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import shoal
from checks import HANG_GUARD_SECONDS, run_python
from shoal import delayed

CORES = os.cpu_count()
MOST_THREADS = 64


class Crowd:
    """Counts the tasks that are inside `visit` at the same moment."""

    def __init__(self):
        self.lock, self.present, self.peak = threading.Lock(), 0, 0

    def visit(self, seconds):
        with self.lock:
            self.present += 1
            self.peak = max(self.peak, self.present)
        time.sleep(seconds)
        with self.lock:
            self.present -= 1


def meet(parties, **options):
    """Only finishes if `parties` tasks run at once."""
    barrier = threading.Barrier(parties, timeout=HANG_GUARD_SECONDS)
    return sorted(shoal.compute(*(delayed(barrier.wait)() for _ in range(parties)), **options))


def test_num_workers_may_exceed_the_cores():
    assert meet(CORES + 3, num_workers=CORES + 3) == list(range(CORES + 3))


@pytest.mark.parametrize("cap", [1, 3])
@pytest.mark.parametrize("given_as", ["keyword", "setting"])
def test_num_workers_is_a_hard_cap_even_after_a_larger_run(cap, given_as):
    meet(8, num_workers=8)
    crowd = Crowd()
    visits = [delayed(crowd.visit)(0.02) for _ in range(20 * cap)]
    if given_as == "keyword":
        shoal.compute(visits, num_workers=cap)
    else:
        with shoal.config.set(num_workers=cap):
            shoal.compute(visits)
    assert 1 <= crowd.peak <= cap


@pytest.mark.parametrize("count", [-1, "many"])
def test_num_workers_must_be_a_count(count):
    with pytest.raises((TypeError, ValueError), match="workers"):
        delayed(abs)(1).compute(num_workers=count)


@pytest.mark.skipif(CORES > 16, reason="the pool starts near its limit")
def test_the_pool_grows_for_tasks_that_only_wait():
    assert meet(CORES + 4) == list(range(CORES + 4))


def test_the_pool_stops_growing_at_its_limit():
    crowd = Crowd()
    shoal.compute([delayed(crowd.visit)(0.05) for _ in range(1000)])
    assert 1 < crowd.peak <= max(MOST_THREADS, CORES)


def test_the_pool_does_not_grow_for_tasks_that_wait_for_the_gil():
    program = """
        import threading, time
        import shoal

        running = set()

        def spin():
            running.add(threading.get_ident())
            crowd, until = len(running), time.thread_time() + 0.02
            while time.thread_time() < until:
                sum(range(1000))
            running.remove(threading.get_ident())
            return crowd

        print(max(shoal.compute(*(shoal.delayed(spin)() for _ in range(50)))))
    """
    assert int(run_python(program)) <= CORES


def test_thread_locals_survive_between_tasks():
    local = threading.local()

    def count_own_tasks():
        time.sleep(0.001)
        local.count = getattr(local, "count", 0) + 1
        return threading.get_native_id(), local.count

    counts = {}
    for thread, count in shoal.compute(*(delayed(count_own_tasks)() for _ in range(60)), num_workers=3):
        counts.setdefault(thread, []).append(count)
    for seen in counts.values():
        assert sorted(seen) == list(range(1, len(seen) + 1))


@pytest.mark.parametrize(
    "setting", ["", "num_workers=1", "num_workers=2", "scheduler='sync'", "scheduler='serializing'"]
)
def test_compute_inside_a_task(setting):
    program = f"""
        import shoal

        def leaves(depth):
            return sum(shoal.compute(*(shoal.delayed(leaves)(depth - 1) for _ in range(3)))) if depth else 1

        shoal.config.set({setting})
        print(leaves(4))
    """
    assert int(run_python(program)) == 3**4


def test_several_threads_compute_at_once():
    shared = delayed(sum)([delayed(abs)(-n) for n in range(100)])
    with ThreadPoolExecutor(4) as callers:
        got = list(callers.map(lambda n: (shared + n).compute(), range(40), timeout=HANG_GUARD_SECONDS))
    assert got == [sum(range(100)) + n for n in range(40)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_compute_after_fork():
    program = f"""
        import os, signal, threading
        import shoal

        def meet():
            barrier = threading.Barrier(3)
            return sum(shoal.compute(*(shoal.delayed(barrier.wait)() for _ in range(3)), num_workers=3))

        meet()
        child = os.fork()
        if child == 0:
            signal.alarm({HANG_GUARD_SECONDS // 2})
            os._exit(meet())
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), meet())
    """
    assert run_python(program) == "3 3"
