import gc
import weakref

import pytest

import shoal
from shoal import delayed

pytestmark = pytest.mark.usefixtures("shared_memory_scheduler")


class Payload:
    def touch(self):
        return 1


class Census:
    """Makes payloads and notes how many were alive at once."""

    def __init__(self):
        self.alive, self.peak = weakref.WeakSet(), 0

    def make(self, *_inputs):
        payload = Payload()
        self.alive.add(payload)
        self.peak = max(self.peak, len(self.alive))
        return payload


def test_a_chain_holds_only_its_latest_links():
    census = Census()
    lazy = delayed(census.make)()
    for _ in range(200):
        lazy = delayed(census.make)(lazy)
    lazy.compute()
    assert census.peak <= 4


def test_a_tree_is_reduced_depth_first():
    census = Census()
    level = [delayed(census.make)() for _ in range(512)]
    while len(level) > 1:
        level = [delayed(census.make)(*level[i : i + 2]) for i in range(0, len(level), 2)]
    level[0].compute(num_workers=2)
    assert census.peak <= 40


def test_loads_are_consumed_before_more_are_made():
    census = Census()
    assert delayed(sum)([delayed(census.make)().touch() for _ in range(300)]).compute(num_workers=2) == 300
    assert census.peak <= 20


def test_nothing_is_kept_once_the_caller_drops_the_result():
    census = Census()
    lazy = delayed(census.make)(delayed(census.make)())
    result = lazy.compute()
    assert list(census.alive) == [result]
    del result
    assert not census.alive


def test_nothing_is_kept_after_a_failure():
    census = Census()
    made = delayed(census.make)()
    with pytest.raises(TypeError):
        shoal.compute(made, made + 1)
    gc.collect()
    assert not census.alive


def test_a_persisted_value_lives_as_long_as_its_handle_and_drops_its_inputs():
    census = Census()
    kept = delayed(census.make)(census.make()).persist()
    gc.collect()
    assert len(census.alive) == 1
    del kept
    gc.collect()
    assert not census.alive


@pytest.mark.parametrize(
    "refer_to",
    [
        lambda owner: delayed(owner),
        lambda owner: delayed(owner.touch)(),
        lambda owner: delayed(id)(owner) + 1,
        lambda owner: delayed(dict)(nested=[delayed(id)(owner), owner]),
        lambda owner: delayed(lambda: owner)().persist(),
    ],
    ids=["value", "function", "argument", "nested keyword", "persisted result"],
)
def test_a_cycle_through_a_delayed_is_collected(refer_to):
    owner = Payload()
    owner.lazy = refer_to(owner)
    owner.lazy.compute()
    watcher = weakref.ref(owner)
    del owner
    gc.collect()
    assert watcher() is None


def test_collecting_a_cycle_spares_what_a_live_delayed_needs():
    owner = Payload()
    owner.lazy = delayed(owner.touch)()
    survivor = owner.lazy + 1
    del owner
    gc.collect()
    assert survivor.compute() == 2
