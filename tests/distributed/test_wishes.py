"""`annotate`, and the keywords of `compute` that say where and when to run."""

import pytest

import shoal
import shoal.bag as db
from shoal.distributed import get_worker


def fails_once(mark):
    if not mark.exists():
        mark.touch()
        raise OSError("first try")
    return ["done"]


def worker_name(*_):
    return get_worker().name


def test_each_call_keeps_its_own_annotations(client):
    calls = []
    for name in (0, 1, 1, 0):
        with shoal.annotate(workers=name, colour="red"):
            calls.append(shoal.delayed(worker_name)())
    assert shoal.compute(*calls) == (0, 1, 1, 0)
    assert shoal.compute(*calls, workers=1) == (0, 1, 1, 0)
    with shoal.annotate(workers=lambda key: key[1]):
        assert shoal.compute(*[shoal.delayed(worker_name)(dask_key_name=("n", n)) for n in (1, 0)]) == (1, 0)


def test_annotations_survive_inside_a_collection(client, tmp_path):
    with shoal.annotate(retries=1):
        call = shoal.delayed(fails_once)(tmp_path / "a")
    assert db.from_delayed([call]).compute() == ["done"]
    with pytest.raises(OSError, match="first try"):
        shoal.delayed(fails_once)(tmp_path / "b").compute()


def test_wishes_for_a_whole_computation(client, tmp_path):
    names = db.range(6, 6).map(worker_name)
    assert names.compute(workers=[1]) == [1] * 6
    assert shoal.delayed(fails_once)(tmp_path / "a").persist(retries=1).compute() == ["done"]
    with shoal.annotate(workers=0), shoal.annotate(resources={"gpu": 1}):
        assert shoal.get_annotations() == {"workers": 0, "resources": {"gpu": 1}}
        assert names.compute() == client.gather(client.map(worker_name, range(6))) == [0] * 6
    assert shoal.get_annotations() == {}


def test_wishes_that_cannot_be_heeded(client):
    call = shoal.delayed(abs)(-1)
    with pytest.raises(ValueError, match="no worker has 2"):
        call.compute(resources={"gpu": 2})
    with pytest.raises(ValueError, match="only by a Client"):
        call.compute(scheduler="threads", retries=1)
    with pytest.raises(TypeError, match="no keyword colour"):
        call.compute(colour="red")
    with pytest.raises(TypeError, match="retries cannot be"):
        shoal.annotate(retries="2")
    with pytest.warns(UserWarning, match="inside the `with` block"), shoal.annotate(retries=1):
        db.range(2, 1)


def test_other_schedulers_take_no_notice_of_annotations():
    with shoal.annotate(resources={"none has this": 1}):
        call = shoal.delayed(abs)(-1)
    assert call.compute(scheduler="threads") == call.compute(scheduler="processes") == 1
