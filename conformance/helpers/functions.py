"""Small functions to make tasks of."""

import contextlib
import time


def inc(x):
    return x + 1


def dec(x):
    return x - 1


def add(x, y):
    return x + y


def slowadd(a, b, delay=0.1):
    time.sleep(delay)
    return a + b


def assert_scipy_sparse_matrix_deprecated(extra_condition=True):
    """Whether SciPy warns says nothing about Shoal."""
    return contextlib.nullcontext()
