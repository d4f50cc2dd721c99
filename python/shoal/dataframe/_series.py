"""Lazy series."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shoal._engine import Expr, Frame
from shoal.dataframe._analysis import Analysis
from shoal.dataframe._by_dtype import by_dtype
from shoal.dataframe._cleaning import Cleaning
from shoal.dataframe._convert import levels_of, literal, table_of
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._correlation import SeriesCorrelation
from shoal.dataframe._delegated_labels import SeriesLabels
from shoal.dataframe._delegated_rows import SeriesRowMethods
from shoal.dataframe._delegated_summaries import SeriesSummaries
from shoal.dataframe._elementwise import aligned, as_lazy, elementwise
from shoal.dataframe._exchange import splits_out
from shoal.dataframe._layout import Layout
from shoal.dataframe._operators import Operators
from shoal.dataframe._order import SeriesOrder
from shoal.dataframe._partitions import Partitioned
from shoal.dataframe._scalar import Scalar
from shoal.dataframe._statistics import Reductions, Statistic, check_quantile_method, labelled_quantiles
from shoal.dataframe._true_divisions import TrueDivisions
from shoal.dataframe._unlabelled import as_operand, dimensions, is_lazy_array
from shoal.dataframe._user_functions import UserFunctions
from shoal.dataframe._windows import Windows
from shoal.dataframe.io._delegated_writers import DelegatedWriters
from shoal.dataframe.io.writers import Writers

if TYPE_CHECKING:
    from shoal.dataframe._groupby import SeriesGroupBy


def of_scalars(scalars: Sequence[Expr], index: pd.Index, name: Hashable = None) -> Series:
    """A series of one partition, from one scalar for each label."""
    layout = Layout("series", None, name, tuple(index.names), known_index=index)
    return wrap(Frame.from_scalars(table_of(*levels_of(index)), layout.column_names, [scalars]), layout)


def is_mask(key: Any) -> bool:
    """Whether it is a lazy Series or Index, or else a Series, an array or a list of booleans."""
    if isinstance(key, Collection):
        return key._layout.form != "frame"
    if is_lazy_array(key):
        return key.dtype.kind == "b"
    is_flat = isinstance(key, pd.Series) or dimensions(key) == 1
    return is_flat and pd.api.types.infer_dtype(key) == "boolean"


def filtered(collection: Any, mask: Any) -> Any:
    """The rows of `collection` where a Series, an array or a list is true."""
    mask = as_lazy(as_operand(collection, mask))
    if mask._expr.kind not in ("bool", "foreign") and mask.dtype.kind != "b" and mask.dtype != object:
        raise NotImplementedError(
            f"selecting rows with a Series of {mask.dtype} is not supported; use a mask"
        )
    rows, mask = aligned([collection, mask], outer=False)
    return rows._with_rows(rows._frame.filter(mask._expr))


class Series(
    Operators,
    Reductions,
    Cleaning,
    UserFunctions,
    Windows,
    SeriesOrder,
    SeriesCorrelation,
    SeriesRowMethods,
    SeriesSummaries,
    SeriesLabels,
    Analysis,
    TrueDivisions,
    DelegatedWriters,
    Partitioned,
    Writers,
    Collection,
    form="series",
):
    """A lazy pandas Series."""

    @property
    def _expr(self) -> Expr:
        return self._frame.column(0)

    @property
    def name(self) -> Hashable:
        """The series' name."""
        return self._layout.name

    @name.setter
    def name(self, name: Hashable) -> None:
        self._become(self._as_series(self._expr, name))

    @property
    def dtype(self) -> Any:
        """The dtype. For a CSV column whose type was guessed, it takes a pass over the file to be sure."""
        return self._meta.dtype

    dtypes = dtype
    ndim = 1

    @property
    def size(self) -> Scalar:
        """The number of values."""
        return Scalar(self._frame.size())

    @property
    def shape(self) -> tuple[Scalar]:
        """The lazy number of rows, in a tuple."""
        return (self.size,)

    def __getitem__(self, key: Any) -> Any:
        if is_mask(key):
            return filtered(self, key)
        if isinstance(key, slice):
            return self.loc.sliced(key)
        if isinstance(key, (list, np.ndarray, pd.Index, pd.Series)):
            return self.loc[list(key)]
        if callable(key):
            return self[key(self)]
        known = self._layout.known_index
        if known is None or not isinstance(key, Hashable):
            raise NotImplementedError(
                "one label may have any number of lazy rows; use loc, which gives them all"
            )
        known.get_loc(key)
        return self._at(key)

    def _at(self, label: Any) -> Scalar:
        """The value at the first row with this label."""
        frame = self._frame
        for level, part in zip(frame.index, label if len(frame.index) > 1 else [label], strict=True):
            frame = frame.filter(Expr.call("eq", [level, literal(part)]))
        return Scalar(frame.reduce([(str(label), self._expr, Statistic("first"))])[0])

    def __iter__(self) -> Iterator[Any]:
        return (value for partition in self._each_partition() for value in partition)

    def to_frame(self, name: Hashable = None) -> Any:
        """A frame with this series as its only column."""
        label = self.name if name is None else name
        return self._as_frame([self._expr], pd.RangeIndex(1) if label is None else pd.Index([label]))

    def _scalars(self, statistics: Iterable[Statistic]) -> list[Expr]:
        requests = [(self._frame.names[0], self._expr, statistic) for statistic in statistics]
        return self._checked(lambda: self._frame.reduce(requests))

    def _reduce(self, statistic: Statistic, axis: Any, numeric_only: bool) -> Scalar:
        if axis not in (0, "index", None):
            raise ValueError(f"a Series has no axis {axis!r}")
        if numeric_only and self.dtype == object:
            raise TypeError(f"numeric_only=True needs numbers, but this Series holds {self.dtype}")
        return Scalar(self._scalars([statistic])[0])

    def nunique(self, dropna: bool = True, split_every: Any = None, split_out: Any = True) -> Scalar:
        """The number of distinct values."""
        return self._reduce(Statistic("nunique", float(not dropna)), 0, False)

    def quantile(self, q: Any = 0.5, method: str = "default") -> Any:
        """The exact quantile at `q`, or a series of those at each of a list."""
        check_quantile_method(method)
        if not pd.api.types.is_list_like(q):
            return self._reduce(Statistic("quantile", q), 0, False)
        fractions = pd.Index(q, dtype="float64")
        return of_scalars(self._scalars(Statistic("quantile", at) for at in fractions), fractions, self.name)

    def describe(
        self,
        percentiles: Iterable[float] | None = None,
        include: Any = None,
        exclude: Any = None,
        split_every: Any = None,
        percentiles_method: str = "default",
    ) -> Any:
        """pandas' summary, with exact quantiles."""
        check_quantile_method(percentiles_method)
        refuse(include=(None if include == "all" else include, None), exclude=(exclude, None))
        quantiles, source = labelled_quantiles(percentiles), self.copy()
        layout = Layout("series", None, self.name)
        return by_dtype(
            source, Series, lambda: wrap(source._with_native_numbers()._frame.describe(quantiles), layout)
        )

    @splits_out
    def value_counts(
        self,
        sort: bool | None = True,
        ascending: bool = False,
        dropna: bool = True,
        normalize: bool = False,
        split_every: Any = None,
        split_out: Any = True,
    ) -> Any:
        """How often each value occurs, the most frequent first."""
        is_category = self._expr.kind == "category"
        order = "first-seen" if sort is False or is_category else "ascending" if ascending else "descending"
        counts = wrap(self._frame.value_counts(dropna, order), Layout("series", None, "count", (self.name,)))
        if is_category:
            counts = counts._map("list_categories", _EveryCategory(sort is not False, ascending))
        if self._expr.kind == "foreign" or self._expr.is_masked:
            dtype = self._guessed_meta.value_counts().dtype
            counts = counts if dtype == "int64" else elementwise("astype", counts, dtype)
        if normalize:
            counts = counts._as_series((counts / counts.sum())._expr, "proportion")
        return counts

    def groupby(self, by: Any, **options: Any) -> SeriesGroupBy:
        """Group by one or more series or levels of the index. The options are `DataFrame.groupby`'s."""
        from shoal.dataframe._groupby import SeriesGroupBy

        return SeriesGroupBy.of(self, by, **options)


class _EveryCategory:
    """Lists the categories that do not occur too, as pandas does."""

    def __init__(self, sort: bool, ascending: bool) -> None:
        self.sort, self.ascending = sort, ascending

    def __call__(self, counts: pd.Series) -> pd.Series:
        every = counts.groupby(level=0, observed=False, dropna=False).sum()
        return every.sort_values(ascending=self.ascending, kind="stable") if self.sort else every
