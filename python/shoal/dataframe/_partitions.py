"""How rows are divided into partitions, and what depends on their order."""

from __future__ import annotations

import bisect
import itertools
import secrets
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shoal._engine import Frame
from shoal._executor import get_executor
from shoal.dataframe._core import Collection, State, refuse, wrap
from shoal.dataframe._loc import Loc, between_labels
from shoal.utils import parse_bytes

_NO_NAME: Any = object()


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int.from_bytes(random_state.bytes(8))
    return (
        secrets.randbits(64)
        if random_state is None
        else int.from_bytes(np.random.default_rng(random_state).bytes(8))
    )


@dataclass
class Partitions:
    """Picks partitions by position: one, a slice or a list."""

    source: Partitioned

    def __getitem__(self, key: Any) -> Any:
        count = self.source.npartitions
        try:
            picked = np.atleast_1d(np.arange(count)[key]).tolist()
        except IndexError:
            raise IndexError(f"there is no partition {key!r} among {count}") from None
        return self.source._regrouped([[partition] for partition in picked])

    def __iter__(self) -> Iterator[Any]:
        return (self[partition] for partition in range(self.source.npartitions))

    def __len__(self) -> int:
        return self.source.npartitions


def repartition(df: Any, divisions: Any, force: bool = False) -> Any:
    """A lazy or a pandas frame or series, cut at these labels. `force` lets them reach past a lazy one's."""
    from shoal.dataframe.io.memory import from_pandas

    if not isinstance(df, Collection):
        lazy = from_pandas(df)
        # Labels are as good as any for no rows.
        df, force = lazy if len(df) else lazy._divided(lazy._frame, [divisions[0], divisions[-1]]), True
    return df.repartition(divisions=divisions, force=force)


class Partitioned(Collection):
    @property
    def known_divisions(self) -> bool:
        """Whether the index is sorted, and the label at which each partition starts is known."""
        return self._layout.divisions is not None

    @property
    def divisions(self) -> tuple[Any, ...]:
        """The first label of each partition and then the last of all, or None for each if unknown."""
        return self._layout.divisions or (None,) * (self.npartitions + 1)

    def clear_divisions(self) -> Any:
        """The same rows, with their divisions forgotten."""
        return self._divided(self._frame, None)

    @property
    def partitions(self) -> Partitions:
        """Index this to get some of the partitions."""
        return Partitions(self)

    def get_partition(self, n: int) -> Any:
        """One partition."""
        if not 0 <= n < self.npartitions:
            raise ValueError(f"n must be from 0 to {self.npartitions - 1}, not {n}")
        return self.partitions[n]

    @property
    def loc(self) -> Loc:
        """Index this to get rows by label or by mask, and columns by label."""
        return Loc(self)

    def _divided(self, frame: Frame, divisions: Sequence[Any] | None) -> Any:
        layout = self._layout.with_fewer_rows()
        return wrap(frame, layout._replace(divisions=None if divisions is None else tuple(divisions)))

    def _regrouped(self, groups: Sequence[Sequence[int]]) -> Any:
        frame, known = self._frame.regroup(groups), self._layout.divisions
        order = [partition for group in groups for partition in group]
        if known is None or not all(groups) or any(one >= other for one, other in itertools.pairwise(order)):
            return self._divided(frame, None)
        return self._divided(frame, [*(known[group[0]] for group in groups), known[order[-1] + 1]])

    def repartition(
        self,
        divisions: Any = None,
        npartitions: Any = None,
        partition_size: int | str | None = None,
        freq: Any = None,
        force: bool = False,
    ) -> Any:
        """The same rows in other partitions. Neighbours are joined or split; nothing is shuffled.

        Give one of these.

        Parameters
        ----------
        divisions
            The labels to cut at, if the present divisions are known. With `force`, they may reach past
            the present ends. A number here is taken for `npartitions`.
        npartitions
            How many partitions, or a function of how many there are.
        partition_size
            The most memory for each, such as "100MB". Measuring takes a pass over the rows.
        freq
            The period that each covers, if the index holds times and its divisions are known.
        """
        if sum(option is not None for option in (divisions, npartitions, partition_size, freq)) != 1:
            raise ValueError("pass exactly one of divisions, npartitions, partition_size and freq")
        if isinstance(divisions, (int, np.integer)):
            divisions, npartitions = None, divisions
        if npartitions is not None:
            return self._by_count(npartitions(self.npartitions) if callable(npartitions) else npartitions)
        if partition_size is not None:
            source, limit = self.copy(), parse_bytes(partition_size)
            if limit < 1:
                raise ValueError(f"partition_size must be positive, not {partition_size!r}")
            return type(self)(lambda: source._by_size(limit))
        if not self.known_divisions:
            raise ValueError(
                "the divisions are not known; repartition by npartitions or partition_size instead"
            )
        return self._by_divisions(list(divisions) if freq is None else self._periods(freq), force)

    def _by_count(self, count: int) -> Any:
        if not isinstance(count, (int, np.integer)) or count < 1:
            raise ValueError(f"npartitions must be a positive integer, not {count!r}")
        present = self.npartitions
        if count <= present:
            edges = [position * present // count for position in range(count + 1)]
            return self._regrouped([range(start, stop) for start, stop in itertools.pairwise(edges)])
        each, more = divmod(count, present)
        return self._divided(
            self._frame.split([each + (position < more) for position in range(present)]), None
        )

    def _by_size(self, limit: int) -> State:
        (sizes,) = get_executor().compute([self._frame.partition_sizes()], True)
        counts = [max(1, -(-size // limit)) for size in sizes]
        source = self if max(counts) == 1 else self._divided(self._frame.split(counts), None)
        pieces = [size / count for size, count in zip(sizes, counts, strict=True) for _ in range(count)]
        groups: list[list[int]] = []
        room = -1.0
        for position, size in enumerate(pieces):
            if size > room:
                groups.append([])
                room = limit
            groups[-1].append(position)
            room -= size
        return source._regrouped(groups)._state

    def _periods(self, freq: Any) -> list[Any]:
        first, last = self.divisions[0], self.divisions[-1]
        if not isinstance(first, pd.Timestamp):
            raise TypeError("freq needs an index of timestamps")
        offset = pd.tseries.frequencies.to_offset(freq)
        is_fixed = isinstance(offset, (pd.offsets.Tick, pd.offsets.Day))
        starts = pd.date_range(first.ceil(offset) if is_fixed else first.normalize(), last, freq=offset)
        return [first, *(start for start in starts if first < start < last), last]

    def _by_divisions(self, wanted: list[Any], force: bool) -> Any:
        known = self.divisions
        if len(wanted) < 2 or wanted != sorted(wanted) or len(set(wanted[:-1])) < len(wanted) - 1:
            raise ValueError(f"divisions must be two or more labels in ascending order, not {wanted}")
        if (
            wanted[0] > known[0]
            or wanted[-1] < known[-1]
            or (not force and (wanted[0], wanted[-1]) != (known[0], known[-1]))
        ):
            raise ValueError(
                f"divisions must run from {known[0]!r} to {known[-1]!r}, or beyond those with force=True, "
                f"not from {wanted[0]!r} to {wanted[-1]!r}"
            )
        pieces = []
        for position, (start, stop) in enumerate(itertools.pairwise(wanted), start=2):
            is_last = position == len(wanted)
            frame = self._frame.regroup([self._covering(start, stop, is_last)])
            pieces.append(between_labels(frame, start, stop, includes_stop=is_last))
        return self._divided(Frame.concat(pieces), wanted)

    def _covering(self, start: Any, stop: Any, includes_stop: bool) -> range:
        """The partitions that may hold labels from `start` to `stop`, and at least one. None is no limit."""
        starts = self.divisions[:-1]
        first = 0 if start is None else max(bisect.bisect_right(starts, start) - 1, 0)
        end = (
            len(starts)
            if stop is None
            else (bisect.bisect_right if includes_stop else bisect.bisect_left)(starts, stop)
        )
        return range(first, max(end, first + 1))

    def tail(self, n: int = 5, compute: bool = True) -> Any:
        """The last `n` rows, from as many partitions as it takes."""
        known = self._layout.divisions
        tail = self._divided(
            self._frame.tail(n if n >= 0 else max(0, len(self) + n)), known and (known[0], known[-1])
        )
        return tail.compute() if compute else tail

    def sample(
        self, n: None = None, frac: float | None = None, replace: bool = False, random_state: Any = None
    ) -> Any:
        """A random fraction of each partition's rows, which are the same whenever they are computed."""
        refuse(n=(n, None))
        if frac is None or not 0 <= frac <= (100_000 if replace else 1):
            raise ValueError(f"frac must be from 0 to 1, or above with replace=True, not {frac!r}")
        return self._divided(self._frame.sample(frac, replace, _seed(random_state)), None)

    def random_split(
        self, frac: Sequence[float], random_state: Any = None, shuffle: bool = False
    ) -> list[Any]:
        """Deal each row at random to one of several frames, with these probabilities."""
        if not np.isclose(sum(frac), 1) or min(frac) < 0:
            raise ValueError(f"frac must be fractions that add up to 1, not {frac!r}")
        seed, edges = _seed(random_state), [0, *itertools.accumulate(frac[:-1]), 1]
        divisions = None if shuffle else self._layout.divisions
        return [
            self._divided(self._frame.portion(*ends, shuffle, seed), divisions)
            for ends in itertools.pairwise(edges)
        ]

    def reset_index(self, drop: bool = False, name: Hashable = _NO_NAME) -> Any:
        """Number the rows from zero through all partitions. Unless `drop`, the old index becomes columns."""
        frame, layout = self._frame, self._layout
        if name is not _NO_NAME and layout.form != "series":
            raise TypeError("only a Series takes name=")
        if not drop:
            options = {} if name is _NO_NAME else {"name": name}
            layout = layout.as_frame(self._guessed_meta.reset_index(**options).columns)
            frame = frame.select(layout.column_names, frame.index + frame.columns)
        return wrap(
            frame.numbered(),
            layout._replace(index_names=(None,), freq=None, divisions=None, known_index=None),
        )
