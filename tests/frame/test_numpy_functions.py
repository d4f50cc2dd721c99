import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same

NUMBERS = pd.DataFrame({"a": [1.25, 2.5, np.nan, 4.75], "b": [1, 2, 3, 4]})


@pytest.mark.parametrize(
    "call",
    [
        lambda df: np.round(df.a, 1),
        lambda df: np.around(df, decimals=1),
        lambda df: np.clip(df.a, 2, 3),
        lambda df: np.clip(df.a, None, 3),
        lambda df: np.cumsum(df.b),
        lambda df: np.sum(df.a),
        lambda df: np.sum(df, 0),
        lambda df: np.mean(df, axis=0),
        lambda df: np.var(df.b),
        lambda df: np.std(df.b, ddof=1),
        lambda df: np.amax(df.a),
        lambda df: np.any(df.a > 2),
    ],
)
def test_functions_that_pandas_has_as_methods_stay_lazy(call):
    assert_same(call(dd.from_pandas(NUMBERS, npartitions=2)).compute(), call(NUMBERS), 1e-12)


def test_other_functions_see_an_array():
    assert np.median(dd.from_pandas(NUMBERS, npartitions=2).b) == 2.5


def test_an_output_array_is_refused():
    with pytest.raises(TypeError, match="out"):
        np.round(dd.from_pandas(NUMBERS, npartitions=2).a, out=np.empty(4))


def test_numbers_in_arrow_dtypes_are_described_as_numbers():
    lazy = dd.from_pandas(NUMBERS.assign(c="x").convert_dtypes(dtype_backend="pyarrow"), npartitions=2)
    assert_same(lazy.describe().compute(), NUMBERS.describe(), 1e-12)
    assert_same(lazy.a.describe(include="all").compute(), NUMBERS.a.describe(), 1e-12)
