"""Moments and tests of `scipy.stats`. A test is a `Delayed` of a few reductions."""

from __future__ import annotations

import importlib
from collections import namedtuple
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.array._core import Array
from shoal.array._elementwise import choose, elemwise
from shoal.array._sources import asanyarray
from shoal.delayed import Delayed

__all__ = [
    "chisquare", "f_oneway", "kurtosis", "kurtosistest", "moment", "normaltest", "power_divergence", "skew",
    "skewtest", "ttest_1samp", "ttest_ind", "ttest_rel",
]  # fmt: skip

F_onewayResult = namedtuple("F_onewayResult", "statistic pvalue")
KurtosistestResult = namedtuple("KurtosistestResult", "statistic pvalue")
NormaltestResult = namedtuple("NormaltestResult", "statistic pvalue")
Power_divergenceResult = namedtuple("Power_divergenceResult", "statistic pvalue")
SkewtestResult = namedtuple("SkewtestResult", "statistic pvalue")
Ttest_1sampResult = namedtuple("Ttest_1sampResult", "statistic pvalue")
Ttest_indResult = namedtuple("Ttest_indResult", "statistic pvalue")
Ttest_relResult = namedtuple("Ttest_relResult", "statistic pvalue")

_POWERS = {
    "pearson": 1,
    "log-likelihood": 0,
    "freeman-tukey": -0.5,
    "mod-log-likelihood": -1,
    "neyman": -2,
    "cressie-read": 2 / 3,
}


def _special() -> Any:
    try:
        return importlib.import_module("scipy.special")
    except ImportError:
        raise ImportError("statistical tests need the package scipy") from None


def _sample(a: Any, axis: int | None, nan_policy: str = "propagate") -> tuple[Array, int]:
    """The array, and how many values each result is of."""
    if nan_policy != "propagate":
        raise NotImplementedError(f"nan_policy must be 'propagate', not {nan_policy!r}")
    x = asanyarray(a)
    if isinstance(x._meta, np.ma.MaskedArray):
        raise NotImplementedError("stats does not take masked arrays; select their values first")
    return x if x.dtype.kind in "fc" else x.astype(float), x.size if axis is None else x.shape[axis]


def _test(finish: Callable[..., Any], *summaries: Any) -> Delayed:
    _special()
    return Delayed(finish, "stats", summaries)


def moment(a: Any, moment: int = 1, axis: int | None = 0, nan_policy: str = "propagate") -> Array:
    """As `scipy.stats.moment`."""
    return _sample(a, axis, nan_policy)[0].moment(moment, axis)


def _standardized(x: Array, order: int, axis: int | None) -> Array:
    variance = x.var(axis)
    is_constant = variance <= (np.finfo(x.dtype).eps * x.mean(axis)) ** 2
    return x.moment(order, axis) / choose(is_constant, np.nan, variance) ** (order / 2)


def skew(a: Any, axis: int | None = 0, bias: bool = True, nan_policy: str = "propagate") -> Array:
    """As `scipy.stats.skew`."""
    x, n = _sample(a, axis, nan_policy)
    result = _standardized(x, 3, axis)
    return result if bias or n < 3 else result * ((n * (n - 1)) ** 0.5 / (n - 2))


def kurtosis(
    a: Any, axis: int | None = 0, fisher: bool = True, bias: bool = True, nan_policy: str = "propagate"
) -> Array:
    """As `scipy.stats.kurtosis`."""
    x, n = _sample(a, axis, nan_policy)
    result = _standardized(x, 4, axis)
    if not bias and n > 3:
        result = ((n * n - 1) * result - 3 * (n - 1) ** 2) / ((n - 2) * (n - 3)) + 3
    return result - 3 if fisher else result


def _normal_test(result: Any, z: Any) -> Any:
    return result(z[()], 2 * _special().ndtr(-abs(z))[()])


def _skew_test(n: int, skewness: Any) -> Any:
    """D'Agostino's."""
    y = skewness * ((n + 1) * (n + 3) / (6 * (n - 2))) ** 0.5
    beta = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w_squared = (2 * (beta - 1)) ** 0.5 - 1
    z = np.arcsinh(y * ((w_squared - 1) / 2) ** 0.5) / np.sqrt(np.log(w_squared) / 2)
    return _normal_test(SkewtestResult, z)


def _kurtosis_test(n: int, pearson: Any) -> Any:
    """Anscombe and Glynn's."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    score = (pearson - 3 * (n - 1) / (n + 1)) / variance**0.5
    third = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    third *= (6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3))) ** 0.5
    a = 6 + 8 / third * (2 / third + (1 + 4 / third**2) ** 0.5)
    z = (1 - 2 / (9 * a) - np.cbrt((1 - 2 / a) / (1 + score * (2 / (a - 4)) ** 0.5))) / (2 / (9 * a)) ** 0.5
    return _normal_test(KurtosistestResult, z)


def _enough(a: Any, axis: int | None, nan_policy: str, least: int) -> tuple[Array, int]:
    x, n = _sample(a, axis, nan_policy)
    if n < least:
        raise ValueError(f"{n} samples are too few for this test, which needs {least}")
    return x, n


def skewtest(a: Any, axis: int | None = 0, nan_policy: str = "propagate") -> Delayed:
    """As `scipy.stats.skewtest`."""
    x, n = _enough(a, axis, nan_policy, 8)
    return _test(_skew_test, n, skew(x, axis))


def kurtosistest(a: Any, axis: int | None = 0, nan_policy: str = "propagate") -> Delayed:
    """As `scipy.stats.kurtosistest`."""
    x, n = _enough(a, axis, nan_policy, 5)
    return _test(_kurtosis_test, n, kurtosis(x, axis, fisher=False))


def _chi_squared_test(result: Any, freedom: Any, statistic: Any) -> Any:
    return result(statistic, _special().chdtrc(freedom, statistic))


def normaltest(a: Any, axis: int | None = 0, nan_policy: str = "propagate") -> Delayed:
    """As `scipy.stats.normaltest`."""
    scores = [test(a, axis, nan_policy)[0] for test in (skewtest, kurtosistest)]
    return _test(_chi_squared_test, NormaltestResult, 2, scores[0] ** 2 + scores[1] ** 2)


def _t_test(result: Any, freedom: Any, difference: Any, variance: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.divide(difference, np.sqrt(variance))
    return result(t, 2 * _special().stdtr(freedom, -abs(t)))


def ttest_1samp(a: Any, popmean: Any, axis: int | None = 0, nan_policy: str = "propagate") -> Delayed:
    """As `scipy.stats.ttest_1samp`."""
    x, n = _sample(a, axis, nan_policy)
    popmean = asanyarray(popmean)
    popmean = popmean.squeeze(axis) if popmean.ndim == x.ndim else popmean
    return _test(_t_test, Ttest_1sampResult, n - 1, x.mean(axis) - popmean, x.var(axis, ddof=1) / n)


def ttest_rel(a: Any, b: Any, axis: int | None = 0, nan_policy: str = "propagate") -> Delayed:
    """As `scipy.stats.ttest_rel`."""
    x, n = _sample(_sample(a, axis, nan_policy)[0] - _sample(b, axis)[0], axis)
    return _test(_t_test, Ttest_relResult, n - 1, x.mean(axis), x.var(axis, ddof=1) / n)


def ttest_ind(a: Any, b: Any, axis: int | None = 0, equal_var: bool = True) -> Delayed:
    """As `scipy.stats.ttest_ind`. Without `equal_var`, it is Welch's test."""
    (x, n), (y, m) = _sample(a, axis), _sample(b, axis)
    freedom: Any = n + m - 2
    if equal_var:
        variance = (x.var(axis) * n + y.var(axis) * m) / freedom * (1 / n + 1 / m)
    else:
        first, second = x.var(axis, ddof=1) / n, y.var(axis, ddof=1) / m
        variance = first + second
        # Without any spread, the freedom makes no difference.
        freedom = choose(variance == 0, 1, variance**2 / (first**2 / (n - 1) + second**2 / (m - 1)))
    return _test(_t_test, Ttest_indResult, freedom, x.mean(axis) - y.mean(axis), variance)


def _divergence_test(freedom: Any, statistic: Any, observed: Any, expected: Any) -> Any:
    if np.any(
        abs(observed - expected) > np.finfo(observed.dtype).eps ** 0.5 * np.minimum(observed, expected)
    ):
        raise ValueError(f"the observed frequencies sum to {observed}, but the expected ones to {expected}")
    return _chi_squared_test(Power_divergenceResult, freedom, statistic)


def power_divergence(
    f_obs: Any, f_exp: Any = None, ddof: Any = 0, axis: int | None = 0, lambda_: Any = None
) -> Delayed:
    """As `scipy.stats.power_divergence`."""
    if isinstance(lambda_, str) and lambda_ not in _POWERS:
        raise ValueError(f"lambda_ must be a number or one of {', '.join(_POWERS)}, not {lambda_!r}")
    power, seen = 1 if lambda_ is None else _POWERS.get(lambda_, lambda_), _sample(f_obs, None)[0]
    expected = seen.mean(axis, keepdims=True) if f_exp is None else _sample(f_exp, None)[0]
    seen, expected = np.broadcast_arrays(seen, expected)  # type: ignore[assignment]
    if power == 1:
        terms = (seen - expected) ** 2 / expected
    elif power in (0, -1):
        first, second = (seen, expected) if power == 0 else (expected, seen)
        terms = 2 * elemwise(_special().xlogy, first, first / second)
    else:
        terms = seen * ((seen / expected) ** power - 1) * (2 / (power * (power + 1)))
    freedom = _sample(terms, axis)[1] - 1 - np.asarray(ddof)
    return _test(_divergence_test, freedom, terms.sum(axis), seen.sum(axis), expected.sum(axis))


def chisquare(f_obs: Any, f_exp: Any = None, ddof: Any = 0, axis: int | None = 0) -> Delayed:
    """As `scipy.stats.chisquare`."""
    return power_divergence(f_obs, f_exp, ddof, axis)


def _f_test(groups: int, freedom: int, statistic: Any) -> Any:
    return F_onewayResult(statistic, _special().fdtrc(groups - 1, freedom, statistic))


def f_oneway(*args: Any) -> Delayed:
    """As `scipy.stats.f_oneway`."""
    if len(args) < 2:
        raise TypeError(f"f_oneway needs at least two samples, not {len(args)}")
    samples = [_sample(a, 0) for a in args]
    total = sum(n for _, n in samples)
    mean = sum(x.sum(0) for x, _ in samples) / total
    between = sum(n * (x.mean(0) - mean) ** 2 for x, n in samples) / (len(args) - 1)
    within = sum(n * x.var(0) for x, n in samples) / (total - len(args))
    return _test(_f_test, len(args), total - len(args), between / within)
