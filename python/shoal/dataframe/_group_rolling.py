"""Moving windows that stay within a group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shoal.base import Lazy
from shoal.dataframe._convert import levels_of
from shoal.dataframe._core import refuse
from shoal.dataframe._examples import meta_nonempty
from shoal.dataframe._group_functions import (
    _OTHER_ROWS,
    Keys,
    _Groups,
    _InGroupOrder,
    _no_groups,
    _placed,
    _whole_groups,
)
from shoal.dataframe._group_tables import with_typed_keys
from shoal.dataframe._layout import Pandas
from shoal.dataframe._results import Calls
from shoal.dataframe._rolling import Rolling, WindowStatistic


@dataclass(frozen=True)
class _InEachGroup:
    statistic: WindowStatistic

    def __call__(self, groups: _Groups) -> Pandas:
        if not len(groups.values):
            return self.placed(groups, self.statistic(groups.values), has_numbers=False)
        numbers = groups.by_key(groups.values).ngroup().to_numpy()
        return self.placed(groups, self.statistic(groups.values.groupby(numbers)))

    def meta(self, nothing: _Groups) -> Pandas | None:
        """From made-up rows, as pandas gives other labels for none. A user's function sees only real ones."""
        if self.statistic.has_function:
            return None
        example = meta_nonempty(nothing.values)
        return self.placed(nothing, self.statistic(example.groupby(np.zeros(len(example), int))).iloc[:0])

    @staticmethod
    def placed(groups: _Groups, result: Pandas, has_numbers: bool = True) -> Pandas:
        """The result with each group's place and keys for its number."""
        levels, starts = levels_of(result.index), groups.first_places()
        starts = starts.take(levels.pop(0)) if has_numbers else starts
        return _placed(result, [*levels_of(starts.index), *levels], starts.to_numpy(), _OTHER_ROWS)


class _WithTypedKeys(_InGroupOrder):
    def _ordered(self, placed: Any) -> Any:
        result = super()._ordered(placed)
        return result._with_rows(with_typed_keys(result._frame, self.keys))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroupRolling(Rolling):
    """A window at each row of each group. Results are labelled by the keys and the rows' own labels."""

    _keys: Keys

    def _apply(self, statistic: WindowStatistic) -> Any:
        if isinstance(statistic.other, (Lazy, pd.Series, pd.DataFrame)):
            raise NotImplementedError("a group's window takes no other=; select both columns instead")
        source, keys, call = self._source, self._keys, _InEachGroup(statistic)
        groups = _whole_groups(source, keys, keeps_every_row=False)
        calls = Calls(f"group-rolling-{statistic.name}", call, [groups], is_users=statistic.has_function)
        return _WithTypedKeys(calls, keys, source.npartitions).like(call.meta(_no_groups(groups)))


class GroupWindows:
    def rolling(self: Any, window: Any, *args: Any, **options: Any) -> GroupRolling:
        """A moving window within each group. The options are those of `DataFrame.rolling`."""
        keys, values = self._keys, self._values
        refuse(as_index=(keys.as_index, True), axis=(options.pop("axis", 0), 0))
        plain = values.rolling(window, *args, **options)
        return GroupRolling(values.copy(), plain._options, plain._halo, _keys=keys._replace(group_keys=True))
