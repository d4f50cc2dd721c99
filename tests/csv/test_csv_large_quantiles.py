"""Above 64 MiB, quantiles come from brackets that a sample suggests. They stay exact when it misleads."""

import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same
from shoal.diagnostics import task_events

FILES, ROWS = 40, 4000


@pytest.fixture(scope="module")
def padded(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("padded"), np.random.default_rng(5)
    numbers = pd.DataFrame(
        {
            "random": rng.normal(size=FILES * ROWS),
            "rising": np.arange(FILES * ROWS),
            "ties": rng.choice([1.0, 2.0, 3.0, np.nan], FILES * ROWS),
            # The sample sees only the top of each file.
            "misleading": np.tile(np.arange(ROWS), FILES) + rng.random(FILES * ROWS),
        }
    )
    for number in range(FILES):
        rows = numbers[number * ROWS : (number + 1) * ROWS].to_csv(index=False, lineterminator="\n")
        (folder / f"{number}.csv").write_text(rows.replace("\n", "," + "x" * 400 + "\n"))
    return dd.read_csv(folder / "*.csv"), numbers


@pytest.mark.parametrize("scheduler", ["threads", "serializing"])
def test_describe_is_exact(padded, scheduler):
    lazy, eager = padded
    assert_same(lazy.describe().compute(scheduler=scheduler), eager.describe(), rtol=1e-12)


@pytest.mark.parametrize(("column", "passes"), [("random", 2), ("misleading", 3)])
def test_the_column_is_held_whole_only_after_a_miss(padded, column, passes):
    def scans(result):
        result.compute()
        events = task_events()
        return sum(event.name == "read_csv" and event.run == events[-1].run for event in events)

    lazy, _ = padded
    assert scans(lazy[column].median()) == passes * scans(lazy[column].sum())
