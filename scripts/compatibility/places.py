"""Where the public names are, in Dask and in Shoal alike."""

import importlib
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

MODULES = {
    "Top level": """
        dask dask.base dask.bytes dask.config dask.core dask.datasets dask.graph_manipulation
        dask.highlevelgraph dask.local dask.multiprocessing dask.optimization dask.sizeof dask.threaded
        dask.utils
    """,
    "Diagnostics": "dask.callbacks dask.diagnostics",
    "Clusters": "dask.distributed",
    "Bags": "dask.bag dask.bag.random",
    "Dataframes": "dask.dataframe",
    "Arrays": """
        dask.array dask.array.fft dask.array.image dask.array.lib.stride_tricks dask.array.linalg
        dask.array.ma dask.array.overlap dask.array.random dask.array.stats
    """,
}
# Each gives a class or an instance from `samples`.
CLASSES: dict[str, dict[str, Callable[[Any], Any]]] = {
    "Top level": {"Delayed": lambda its: its.module("dask.delayed").Delayed},
    "Clusters": {
        "Client": lambda its: its.client,
        "Future": lambda its: its.future,
        "LocalCluster": lambda its: its.cluster,
    },
    "Bags": {name: lambda its, name=name: getattr(its.module("dask.bag"), name) for name in ("Bag", "Item")},
    "Dataframes": {
        "DataFrame": lambda its: its.frame.copy(),
        "Series": lambda its: its.frame.x,
        "Index": lambda its: its.frame.index,
        "DataFrame.groupby()": lambda its: its.frame.groupby("n"),
        "Series.groupby()": lambda its: its.frame.groupby("n").x,
        "rolling()": lambda its: its.frame.x.rolling(2),
        "resample()": lambda its: its.timed.x.resample("2D"),
        "Series.str": lambda its: its.mixed.text.str,
        "Series.dt": lambda its: its.mixed.time.dt,
        "Series.cat": lambda its: its.mixed.kind.cat,
    },
    "Arrays": {
        "Array": lambda its: its.matrix.copy(),
        "Generator": lambda its: its.module("dask.array.random").default_rng(0),
    },
}

# These list only what they add.
_EXTENDS = {"Index": "Series", "Series.groupby()": "DataFrame.groupby()"}

ROWS = pd.DataFrame({"n": [1, 2, 1, 2], "x": [0.5, 1.5, 2.5, 4.0], "y": [3.0, 1.0, 2.0, 5.0]})
TIMES = pd.date_range("2000-01-01", periods=4)
MIXED = ROWS.assign(text=["1", "2", "3", "4"], time=TIMES, kind=pd.Categorical(list("abab")))
MATRIX = np.eye(4) * 4 + 1


def samples(package: str, **cluster: Any) -> Any:
    """Small collections of "dask" or of "shoal", and a function that finds its modules by Dask's names."""

    def module(name: str) -> Any:
        try:
            return importlib.import_module(name.replace("dask", package, 1))
        except ModuleNotFoundError:
            return None

    dd, da = module("dask.dataframe"), module("dask.array")
    frames = {"frame": ROWS, "timed": ROWS.set_index(TIMES), "mixed": MIXED}
    arrays = {"matrix": MATRIX, "vector": np.arange(1.0, 5), "integers": np.arange(4)}
    return SimpleNamespace(
        module=module,
        **cluster,
        **{name: dd.from_pandas(rows, npartitions=2) for name, rows in frames.items()},
        **{name: da.from_array(values, chunks=2) for name, values in arrays.items()},
    )


def _is_public(module: Any, name: str) -> bool:
    """A package offers what it imports from within Dask, and a plain module only what it defines."""
    value = getattr(module, name)
    if name.startswith("_") or inspect.ismodule(value) or not callable(value):
        return False
    home = getattr(value, "__module__", None) or ""
    if hasattr(module, "__path__") or module.__name__ == "dask.distributed":
        return name in getattr(module, "__all__", ()) or home.startswith(("dask", "distributed"))
    return (
        home == module.__name__
        or name in getattr(module, "__all__", ())
        or (
            module.__name__.startswith("dask.array.")
            and home.startswith("numpy")
            and not inspect.isclass(value)
        )
    )


def names_in_dask() -> dict[str, str]:
    """The names of each place in the installed Dask, between spaces."""
    import distributed

    its = samples(
        "dask", client=distributed.Client, future=distributed.Future, cluster=distributed.LocalCluster
    )
    found = {}
    for place in " ".join(MODULES.values()).split():
        module = its.module(place)
        found[place] = [name for name in dir(module) if _is_public(module, name)]
    for classes in CLASSES.values():
        for place, make in classes.items():
            kind = owner if inspect.isclass(owner := make(its)) else type(owner)
            found[place] = [name for name in dir(kind) if not name.startswith("_")]
    for place, base in _EXTENDS.items():
        found[place] = [name for name in found[place] if name not in found[base]]
    return {place: " ".join(names) for place, names in found.items()}
