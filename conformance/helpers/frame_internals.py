"""Public names that the tests import by private paths."""

from shoal.dataframe import Aggregation, DataFrame, from_pandas  # noqa: F401
from shoal.datasets import timeseries  # noqa: F401

NUMERIC_ONLY_NOT_IMPLEMENTED = ["mean", "std", "var"]


def optimize(collection, fuse=True):
    return collection.optimize(fuse)
