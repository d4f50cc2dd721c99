"""Calls the user's function on partitions that overlap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from shoal.dataframe._core import Collection
from shoal.dataframe._elementwise import as_lazy
from shoal.dataframe._halo import Halo, as_reach
from shoal.dataframe._layout import Pandas
from shoal.dataframe._user_functions import (
    _check_callable,
    _wants_partition_info,
    aligned_arguments,
    map_partitions,
)
from shoal.delayed import name_of


def map_overlap(func: Callable[..., Any], df: Any, before: Any, after: Any, *args: Any, **kwargs: Any) -> Any:
    """Call `func` with each partition and the rows around it, and keep what it gives for the partition.

    `before` and `after` are numbers of rows, or lengths of time along a sorted index. Further lazy frames
    with as many partitions overlap in the same way. The other arguments are those of `map_partitions`.
    """
    _check_callable(func)
    if isinstance(df, (pd.DataFrame, pd.Series)):
        df = as_lazy(df)
    if not isinstance(df, Collection) or df._layout.form == "index":
        raise TypeError(f"map_overlap needs a DataFrame or Series, not a {type(df).__name__}")
    halo = Halo(as_reach("before", before), as_reach("after", after))
    arguments = dict(enumerate((df, *args))) | kwargs
    if kwargs.pop("align_dataframes", False):
        arguments = aligned_arguments(arguments)
        df, *rest = (arguments[place] for place in range(1 + len(args)))
        args, kwargs = tuple(rest), {name: arguments[name] for name in kwargs}
    halos = {
        place: halo.operands(value)[1:]
        for place, value in arguments.items()
        if place != "meta" and isinstance(value, Collection) and value.npartitions == df.npartitions
    }
    call = _Overlapping(func, halo, list(halos), len(halos[0]), _wants_partition_info(func))
    around = [each for operands in halos.values() for each in operands]
    kwargs.setdefault("token", name_of(func))
    return map_partitions(call, *around, df, *args, **kwargs)


@dataclass(frozen=True)
class _Overlapping:
    """Takes the halos first, `sides` for each of `places`, and then the function's own arguments."""

    function: Callable[..., Any]
    halo: Halo
    places: list[Any]
    sides: int
    wants_partition_info: bool

    def __call__(self, /, *values: Any, partition_info: Any = None, **kwargs: Any) -> Pandas:
        positional = values[len(self.places) * self.sides :]
        arguments: dict[Any, Any] = dict(enumerate(positional)) | kwargs
        pieces = {
            place: (arguments[place], *values[at * self.sides : (at + 1) * self.sides])
            for at, place in enumerate(self.places)
        }
        arguments |= {place: self.halo.joined(*pieces[place])[0] for place in self.places[1:]}
        others = [arguments[place] for place in range(1, len(positional))]
        keywords = {name: arguments[name] for name in kwargs}
        if self.wants_partition_info:
            keywords["partition_info"] = partition_info
        return self.halo.call(lambda rows: self.function(rows, *others, **keywords), *pieces[0])
