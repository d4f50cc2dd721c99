"""Lazy dataframes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame
from shoal.base import Lazy
from shoal.dataframe._analysis import Analysis
from shoal.dataframe._by_dtype import by_dtype
from shoal.dataframe._cleaning import Cleaning
from shoal.dataframe._concat import concat
from shoal.dataframe._convert import TEXT, literal, table_of
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._correlation import FrameCorrelation
from shoal.dataframe._delegated_labels import FrameLabels
from shoal.dataframe._delegated_rows import FrameRowMethods
from shoal.dataframe._delegated_summaries import FrameSummaries
from shoal.dataframe._elementwise import aligned, as_lazy, is_series, scalar_expr
from shoal.dataframe._functions import ACROSS
from shoal.dataframe._layout import Layout
from shoal.dataframe._merge import Joins
from shoal.dataframe._operators import Operators
from shoal.dataframe._order import FrameOrder
from shoal.dataframe._partitions import Partitioned
from shoal.dataframe._reshape import Reshaping
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._series import Series, filtered, is_mask, of_scalars
from shoal.dataframe._statistics import Reductions, Statistic, check_quantile_method, labelled_quantiles
from shoal.dataframe._true_divisions import TrueDivisions
from shoal.dataframe._unlabelled import dimensions, labelled_like
from shoal.dataframe._user_functions import UserFunctions
from shoal.dataframe._windows import Windows
from shoal.dataframe.io._delegated_writers import DelegatedWriters
from shoal.dataframe.io.writers import Writers

if TYPE_CHECKING:
    from shoal.dataframe._groupby import DataFrameGroupBy

_NUMBERS = ("integer", "float")


class DataFrame(
    Operators,
    Reductions,
    Cleaning,
    UserFunctions,
    Windows,
    Joins,
    FrameOrder,
    Reshaping,
    FrameCorrelation,
    FrameRowMethods,
    FrameSummaries,
    FrameLabels,
    Analysis,
    TrueDivisions,
    DelegatedWriters,
    Partitioned,
    Writers,
    Collection,
    form="frame",
):
    """A lazy pandas DataFrame."""

    ndim = 2

    @property
    def columns(self) -> pd.Index:
        """The column labels."""
        return self._layout.columns

    @columns.setter
    def columns(self, labels: Iterable[Hashable]) -> None:
        renamed = pd.DataFrame(columns=self.columns).set_axis(labels, axis=1).columns
        self._become(self._as_frame(self._frame.columns, renamed))

    @property
    def dtypes(self) -> pd.Series:
        """The dtypes. For CSV columns whose types were guessed, it takes a pass over the file to be sure."""
        return self._meta.dtypes

    @property
    def shape(self) -> tuple[Scalar, int]:
        """The lazy number of rows, and the number of columns."""
        return Scalar(self._frame.size()), len(self.columns)

    @property
    def size(self) -> Any:
        """The number of values."""
        return Scalar(self._frame.size()) * len(self.columns)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.columns)

    def __contains__(self, label: Hashable) -> bool:
        return label in self.columns

    def _unknown(self, label: object) -> str:
        return self._frame.unknown_column(str(label))

    def _positions(self, labels: Iterable[Hashable]) -> list[int]:
        positions: list[int] = []
        for label in labels:
            if label not in self.columns:
                raise KeyError(self._unknown(label))
            found = self.columns.get_loc(label)
            positions += [found] if isinstance(found, int) else np.arange(len(self.columns))[found].tolist()
        return positions

    def _pick(self, positions: Sequence[int]) -> DataFrame:
        columns = self._frame.columns
        return self._as_frame([columns[at] for at in positions], self.columns.take(positions))

    def __getitem__(self, key: Any) -> Any:
        if is_mask(key):
            return filtered(self, key)
        if isinstance(key, (DataFrame, pd.DataFrame)):
            return self.where(key)
        if callable(key):
            return self[key(self)]
        if isinstance(key, (list, np.ndarray, pd.Index, pd.Series)):
            return self._pick(self._positions(key))
        if isinstance(key, slice):
            return self.loc.sliced(key)
        if isinstance(key, Lazy):
            raise NotImplementedError(f"a lazy DataFrame cannot be indexed by a {type(key).__name__}")
        positions = self._positions([key])
        if isinstance(self.columns, pd.MultiIndex):
            # A label of fewer levels picks a group of columns, and pandas knows what to call them.
            picked: Any = pd.DataFrame([range(len(self.columns))], columns=self.columns)[key]
            if picked.ndim == 2:
                return self._as_frame(self._pick(positions)._frame.columns, picked.columns)
        return (
            self._as_series(self._frame.column(positions[0]), key)
            if len(positions) == 1
            else self._pick(positions)
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or hasattr(type(self), name):
            # A property that fails with this error ends up here. Asking again shows the real one.
            return object.__getattribute__(self, name)
        if name not in self.columns:
            raise AttributeError(f"a DataFrame has no attribute {name!r}, and {self._unknown(name)}")
        return self[name]

    def __dir__(self) -> list[str]:
        labels = [label for label in self.columns if isinstance(label, str) and label.isidentifier()]
        return [*super().__dir__(), *labels]

    def _ipython_key_completions_(self) -> list[Hashable]:
        return self.columns.tolist()

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(type(self), name) and name in self.columns:
            self[name] = value
        else:
            super().__setattr__(name, value)

    def __setitem__(self, key: Any, value: Any) -> None:
        value = as_lazy(value)
        if isinstance(key, (DataFrame, pd.DataFrame)) or (is_series(key) and is_mask(key)):
            self._become(self.mask(key, value, axis=0))
        elif not isinstance(key, (list, pd.Index)):
            self._become(self._assign([key], value, is_one=True))
        elif isinstance(value, DataFrame) and len(value.columns) != len(key):
            raise ValueError(f"cannot assign {len(value.columns)} columns to {len(key)} labels")
        else:
            self._become(self._assign(list(key), value))

    def __delitem__(self, label: Hashable) -> None:
        dropped = self._positions([label])
        self._become(self._pick([at for at in range(len(self.columns)) if at not in dropped]))

    def assign(self, **columns: Any) -> DataFrame:
        """A frame with columns added or replaced. A function is called with the frame so far."""
        frame = self.copy()
        for label, value in columns.items():
            frame[label] = value(frame) if callable(value) else value
        return frame

    def _assign(self, labels: list[Hashable], value: Any, is_one: bool = False) -> DataFrame:
        frame = self
        if dimensions(value) == 2 and not (is_one and isinstance(value, list)):
            value = labelled_like(self, value)
        elif dimensions(value) and is_one:
            value = labelled_like(self, pd.Series(value).array if dimensions(value) > 1 else value)
        if isinstance(value, Collection):
            frame, value = aligned([self, value], outer=False)
            exprs = value._frame.columns
            if len(exprs) != len(labels):
                raise ValueError(f"cannot assign {len(exprs)} columns to {len(labels)} labels")
        elif pd.api.types.is_list_like(value):
            raise TypeError(f"a {type(value).__name__} cannot be lined up with lazy rows; assign a Series")
        else:
            exprs = [scalar_expr(value)] * len(labels)
        columns, names = frame._frame.columns, frame.columns
        for label, expr in zip(labels, exprs, strict=True):
            if label in frame.columns:
                for position in frame._positions([label]):
                    columns[position] = expr
            else:
                columns, names = [*columns, expr], _appended(names, label)
        return frame._as_frame(columns, names)

    def _numeric(self) -> DataFrame:
        """The columns that `numeric_only=True` keeps, by the dtypes known so far."""
        kinds = [column.kind for column in self._frame.columns]
        if "foreign" in kinds:
            return self._pick(
                [
                    at
                    for at, dtype in enumerate(self._guessed_meta.dtypes)
                    if pd.api.types.is_numeric_dtype(dtype)
                ]
            )
        return self._pick([at for at, kind in enumerate(kinds) if kind in (*_NUMBERS, "bool")])

    def _scalars(self, statistics: Sequence[Statistic]) -> list[Expr]:
        """Each statistic of the first column, then of the second, and so on."""
        frame = self._frame
        columns = zip(frame.names, frame.columns, strict=True)
        requests = [(name, column, statistic) for name, column in columns for statistic in statistics]
        return self._checked(lambda: frame.reduce(requests))

    def _reduce(self, statistic: Statistic, axis: Any, numeric_only: bool) -> Any:
        if numeric_only:
            source = self.copy()
            return by_dtype(source, Series, lambda: source._numeric()._reduce(statistic, axis, False))
        if axis is None and statistic.name not in ("count", "nunique"):
            values = [column for _, column in self.items()] or [
                self._as_series(literal(np.nan), None).dropna()
            ]
            return concat(values, ignore_index=True)._reduce(statistic, 0, False)
        if axis in (1, "columns"):
            across = _AcrossColumns(statistic)
            if not len(self.columns):
                return self._as_series(literal(across.of(pd.DataFrame(index=[0])).iloc[0]), None)
            if statistic in map(Statistic, ACROSS) and any(
                dtype == "float64" for dtype in self._guessed_meta.dtypes
            ):
                return self._as_series(Expr.call(f"{statistic.name} across", self._frame.columns), None)
            return self._as_series(Expr.call(statistic.name, self._frame.columns, across), None)
        if axis not in (0, "index", "rows"):
            raise ValueError(f"a DataFrame has no axis {axis!r}")
        if not len(self.columns):
            return as_lazy(_AcrossColumns(statistic).of(self._guessed_meta.T))
        return of_scalars(self._scalars([statistic]), self.columns)

    def nunique(self, axis: Any = 0, dropna: bool = True, split_every: Any = None) -> Any:
        """The number of distinct values."""
        return self._reduce(Statistic("nunique", float(not dropna)), axis, False)

    def quantile(
        self, q: Any = 0.5, axis: Any = 0, numeric_only: bool = False, method: str = "default"
    ) -> Any:
        """The exact quantiles at `q`: a series for one fraction, and a frame for a list."""
        check_quantile_method(method)
        refuse(axis=(0 if axis == "index" else axis, 0))
        is_list = pd.api.types.is_list_like(q)
        if numeric_only:
            source = self.copy()
            return by_dtype(source, DataFrame if is_list else Series, lambda: source._numeric().quantile(q))
        if not is_list:
            return of_scalars(self._scalars([Statistic("quantile", q)]), self.columns, float(q))
        fractions = pd.Index(q, dtype="float64")
        scalars, layout = (
            self._scalars([Statistic("quantile", at) for at in fractions]),
            Layout("frame", self.columns),
        )
        columns = [
            scalars[at * len(fractions) : (at + 1) * len(fractions)] for at in range(len(self.columns))
        ]
        return wrap(Frame.from_scalars(table_of(fractions), layout.column_names, columns), layout)

    def describe(
        self,
        percentiles: Iterable[float] | None = None,
        include: Any = None,
        exclude: Any = None,
        split_every: Any = None,
        percentiles_method: str = "default",
    ) -> Any:
        """pandas' summary of the numbers and dates, or of the dtypes named, with exact quantiles."""
        check_quantile_method(percentiles_method)
        quantiles, source = labelled_quantiles(percentiles), self.copy()

        def build() -> Any:
            chosen = source._described(include, exclude)._with_native_numbers()
            return wrap(chosen._frame.describe(quantiles), Layout("frame", chosen.columns))

        if include is not None or exclude is not None:
            # A column that is left out is not read, so its guessed type would go unchecked.
            source._settle()
        return by_dtype(source, DataFrame, build)

    def _described(self, include: Any, exclude: Any) -> DataFrame:
        if not len(self.columns):
            raise ValueError("a DataFrame without columns cannot be described")
        if include is None and exclude is None:
            kinds = [column.kind for column in self._with_native_numbers()._frame.columns]
            positions = [at for at, kind in enumerate(kinds) if kind in (*_NUMBERS, "timestamp", "duration")]
            return self._pick(positions) if positions else self
        if isinstance(include, str) and include == "all":
            if exclude is not None:
                raise ValueError("exclude must be None when include is 'all'")
            return self
        numbered = self._guessed_meta.set_axis(range(len(self.columns)), axis=1)
        if not (positions := numbered.select_dtypes(include, exclude).columns.tolist()):
            raise ValueError("no column has the dtypes that include= and exclude= name")
        return self._pick(positions)

    def groupby(
        self,
        by: Any,
        group_keys: bool = True,
        sort: bool | None = True,
        observed: bool | None = True,
        dropna: bool | None = True,
        as_index: bool = True,
    ) -> DataFrameGroupBy:
        """Group by labels, levels of the index or series. Groups are sorted unless `sort=False`."""
        from shoal.dataframe._groupby import DataFrameGroupBy

        return DataFrameGroupBy.of(self, by, group_keys, sort, observed, dropna, as_index)


class _AcrossColumns(NamedTuple):
    statistic: Statistic

    def __call__(self, *columns: Any) -> Any:
        return self.of(pd.DataFrame(dict(enumerate(columns))))

    def of(self, frame: pd.DataFrame) -> Any:
        name, parameter, skipna, min_count = self.statistic
        options: dict[str, Any] = {} if skipna else {"skipna": False}
        options |= {"min_count": min_count} if min_count else {}
        if parameter is not None:
            options |= {"dropna": not parameter} if name == "nunique" else {"ddof": parameter}
        return getattr(frame, name)(axis=1, **options)


def _appended(labels: pd.Index, label: Hashable) -> pd.Index:
    if type(label) is str and labels.dtype == TEXT:
        # Several times as quick as `insert`, which is most of the cost of assigning to a small frame.
        return pd.Index([*labels.tolist(), label], dtype=TEXT, name=labels.name)
    return labels.insert(len(labels), label)
