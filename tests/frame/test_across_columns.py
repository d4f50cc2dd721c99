"""Statistics of each row."""

import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd

ROWS = pd.DataFrame({"a": [1.5, np.nan, np.nan, -np.inf], "b": [np.nan, np.nan, 2.0, np.inf]})


@pytest.mark.parametrize("statistic", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("other", [None, "int64", "float32", "Int64", "bool"])
@pytest.mark.parametrize("skipna", [True, False])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_they_are_pandas(statistic, other, skipna):
    rows = ROWS.assign(c=pd.Series([1, 0, 1, 1], dtype=other)) if other else ROWS
    result = getattr(dd.from_pandas(rows, npartitions=2), statistic)(axis=1, skipna=skipna)
    pd.testing.assert_series_equal(result.compute(), getattr(rows, statistic)(axis=1, skipna=skipna))


def test_floats_need_no_pandas(capsys):
    dd.from_pandas(ROWS).mean(axis=1).explain()
    assert "mean across(a, b)" in capsys.readouterr().out
