"""Moments and tests, beside SciPy's."""

import numpy as np
import pytest
import scipy.stats

import shoal.array as da
from shoal.array import stats

A, B = np.random.default_rng(0).gamma(2, 3, (2, 40, 25))
CALLS = [
    ("moment", [A, 3], {}),
    ("skew", [A], {"axis": None}),
    ("skew", [A.astype(int)], {"bias": False}),
    ("kurtosis", [A], {"axis": 1, "fisher": False}),
    ("kurtosis", [A], {"bias": False}),
    ("skewtest", [A], {}),
    ("kurtosistest", [A], {"axis": 1}),
    ("normaltest", [A[:, 0]], {}),
    ("ttest_1samp", [A, 6], {}),
    ("ttest_1samp", [A, B[:, :1]], {"axis": 1}),
    ("ttest_rel", [A, B], {}),
    ("ttest_ind", [A, B[:9]], {}),
    ("ttest_ind", [A, B[:9]], {"equal_var": False}),
    ("chisquare", [A], {"ddof": 2}),
    ("power_divergence", [A, A[::-1]], {"lambda_": "cressie-read"}),
    ("power_divergence", [A, A[::-1]], {"lambda_": 0}),
    ("power_divergence", [A], {"lambda_": -1, "axis": None}),
    ("f_oneway", [A, B[:9], B[9:] + 1], {}),
]


@pytest.mark.parametrize(("name", "arguments", "options"), CALLS)
def test_the_answer_is_scipys(name, arguments, options):
    lazy = [da.from_array(own, 7) if np.ndim(own) else own for own in arguments]
    wanted = getattr(scipy.stats, name)(*arguments, **options)
    np.testing.assert_allclose(getattr(stats, name)(*lazy, **options).compute(), wanted, rtol=1e-8)


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="5 samples are too few"):
        stats.skewtest(da.ones(5))
    with pytest.raises(NotImplementedError, match="nan_policy"):
        stats.skew(A, nan_policy="omit")
    with pytest.raises(ValueError, match="sum to"):
        stats.chisquare(A, B).compute()
