"""Everyday operations on 1,000 rows, each built and computed many times, so that overhead is all."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from bench.workload import SHOAL, Bounds, Calls, Library, Workload

ROWS = 1_000
REPETITIONS = 100

Operation = Callable[[Any], Any]

OPERATIONS: dict[str, Operation] = {
    "sum": lambda frame: frame["x"].sum(),
    "filter": lambda frame: frame[frame["x"] > 0.5],
    "assign": lambda frame: frame.assign(z=frame["x"] * frame["id"] + 1),
    "groupby": lambda frame: frame.groupby("name")["x"].mean(),
    "value_counts": lambda frame: frame["name"].value_counts(),
    "astype": lambda frame: frame.astype({"id": "float64"}),
    "fillna": lambda frame: frame["y"].fillna(0),
}


def _eager_frame() -> Any:
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "id": random.integers(0, 100, ROWS),
            "name": random.choice(list("abcdefghij"), ROWS),
            "x": random.random(ROWS),
            "y": np.where(random.random(ROWS) < 0.1, np.nan, random.random(ROWS)),
        }
    )


def _engine(name: str, module: str, operation: Operation) -> Library:
    lazy = name != "pandas"

    def once(frame: Any) -> object:
        return operation(frame).compute() if lazy else operation(frame)

    def setup(library: Any, calls: int) -> AbstractContextManager[object]:
        frame = library.from_pandas(_eager_frame(), npartitions=1) if lazy else _eager_frame()
        # The first call pays for late imports and for starting threads.
        once(frame)
        return nullcontext((frame, calls))

    def repeat(_: Any, prepared: tuple[Any, int]) -> object:
        frame, calls = prepared
        for _ in range(calls - 1):
            once(frame)
        return once(frame)

    return Library(name, module, repeat, setup)


MODULES = {SHOAL: "shoal.dataframe", "dask": "dask.dataframe", "pandas": "pandas"}

WORKLOADS = [
    Workload(
        f"tiny/{title}",
        tuple(_engine(name, module, operation) for name, module in MODULES.items()),
        Calls(REPETITIONS),
        speedup_over={"dask": Bounds(10), "pandas": Bounds(target=1)},
    )
    for title, operation in OPERATIONS.items()
]
