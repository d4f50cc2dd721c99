"""With a budget too small for what a run holds, values go to disk and the answers stay the same."""

import os

import numpy as np
import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, run_python

ROWS = 20_000


@pytest.fixture(scope="module")
def readings():
    rng = np.random.default_rng(11)
    return pd.DataFrame(
        {
            "value": rng.normal(size=ROWS),
            "site": rng.choice(["north", "south", None], ROWS),
            "kind": pd.Categorical(rng.choice(["b", "a"], ROWS), ["b", "a"]),
            "note": [(n,) for n in range(ROWS)],
        }
    )


def test_a_sort_on_a_tiny_budget(readings, any_scheduler):
    with shoal.config.set({"memory-limit": "20kB"}):
        got = dd.from_pandas(readings, npartitions=5).sort_values(["site", "value"]).compute()
    assert_same(got, readings.sort_values(["site", "value"]))


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")
@pytest.mark.parametrize(("limit", "spills"), [("20kB", True), ("1GB", False)])
def test_only_what_does_not_fit_is_spilled_and_never_to_a_named_file(readings, limit, spills):
    def nameless_files(_):
        links = (os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))
        return sum(link.endswith("(deleted)") for link in links)

    before = nameless_files(None)
    with shoal.config.set({"memory-limit": limit}):
        during = (
            dd.from_pandas(readings, npartitions=5).shuffle("value").map_partitions(nameless_files).compute()
        )
    assert (during.max() > before) == spills


def test_a_full_disk_names_the_way_out():
    program = """
        import resource, signal, shoal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        shoal.config.set({"memory-limit": "20kB"})
        try:
            shoal.datasets.timeseries(end="2000-01-04").sort_values("x").compute()
        except OSError as error:
            print(error)
    """
    assert "TMPDIR" in run_python(program)
