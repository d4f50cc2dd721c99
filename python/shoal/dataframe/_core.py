"""What frames, series and indexes have in common: a plan, labels, and ways to get results."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, NoReturn, Self, TypeVar

import pandas as pd

from shoal._engine import Expr, Frame, Table, Task
from shoal._executor import get_executor
from shoal.base import Lazy
from shoal.dataframe._layout import Layout, Pandas, to_table
from shoal.delayed import Delayed
from shoal.tokenize import tokenize

if TYPE_CHECKING:
    from shoal.base import Request
    from shoal.dataframe._index import Index

T = TypeVar("T")


class State(NamedTuple):
    frame: Frame
    layout: Layout


class Collection(Lazy):
    """Rows in partitions. Its state may be a function, if it takes a computation to know it."""

    _classes: ClassVar[dict[str, type[Collection]]] = {}
    # Makes NumPy and pandas hand `array + lazy` to our reflected operators.
    __array_priority__ = 1000
    __pandas_priority__ = 5000

    def __init_subclass__(cls, form: str | None = None) -> None:
        if form:
            Collection._classes[form] = cls

    def __init__(self, state: State | Callable[[], State]) -> None:
        self.__dict__["_known"] = state

    @property
    def _state(self) -> State:
        known: State | Callable[[], State] = self.__dict__["_known"]
        if not isinstance(known, State):
            known = self.__dict__["_known"] = known()
        return known

    @property
    def _frame(self) -> Frame:
        return self._state.frame

    @property
    def _layout(self) -> Layout:
        return self._state.layout

    def _become(self, other: Collection) -> None:
        self.__dict__.clear()
        self.__dict__["_known"] = other._state

    @property
    def _guessed_meta(self) -> Pandas:
        """An empty pandas object like this one, with the dtypes that are known without reading."""
        return self._layout.to_pandas(self._frame.meta())

    @property
    def _meta(self) -> Pandas:
        """An empty pandas object like this one."""
        self._settle()
        return self._guessed_meta

    @property
    def _meta_nonempty(self) -> Pandas:
        """Two made-up rows like these, under the name that libraries built on Dask ask for."""
        from shoal.dataframe._examples import meta_nonempty

        return meta_nonempty(self)

    def _settle(self) -> None:
        self._frame.settle(get_executor())

    def _checked(self, build: Callable[[], T]) -> T:
        """Call `build`. If it objects to a dtype that was only a guess, find the true one and ask again."""
        return checked(build, [self])

    def _with_rows(self, frame: Frame) -> Self:
        return type(self)(State(frame, self._layout.with_fewer_rows()))

    def _as_series(self, column: Expr, name: Hashable) -> Any:
        layout = self._layout.as_series(name)
        return wrap(self._frame.select(layout.column_names, [column]), layout)

    def _as_frame(self, columns: Sequence[Expr], labels: pd.Index) -> Any:
        layout = self._layout.as_frame(labels)
        return wrap(self._frame.select(layout.column_names, columns), layout)

    def _with_columns(self, columns: Sequence[Expr]) -> Self:
        return type(self)(State(self._frame.select(self._frame.names, columns), self._layout))

    def _map(
        self, name: str, function: Callable[..., Pandas], *others: Collection, keeps_divisions: bool = False
    ) -> Any:
        """Apply one of pandas' own operations to each partition, and the same one of each of `others`."""
        operands = (self, *others)
        meta = function(*(operand._meta for operand in operands))
        layout = Layout.of(meta)._replace(divisions=self._layout.divisions if keeps_divisions else None)
        call = _OnPartition(function, [operand._layout for operand in operands])
        frames, empty = [operand._frame for operand in operands], to_table(meta.take([]))
        return wrap(
            Frame.map_partitions(frames, name, call, empty, layout.levels, layout.table_names, False), layout
        )

    def _in_one_partition(self) -> Self:
        layout = self._layout._replace(divisions=None)
        return wrap(self._frame.regroup([range(self.npartitions)]), layout)

    def compute(self, **options: Any) -> Any:
        """Run the work and return a pandas object. The options are those of `shoal.compute`."""
        known = self.__dict__["_known"]
        return known.compute(options) if hasattr(known, "compute") else super().compute(**options)

    def __shoal_compute__(self) -> Request:
        return self._frame.plan(), self._layout.to_pandas

    def __shoal_persist__(self) -> Request:
        layout = self._layout

        def keep(tables: list[Table]) -> Collection:
            return wrap(Frame.from_tables(tables, layout.levels, layout.table_names), layout)

        return self._frame.plan_of_partitions(), keep

    def __shoal_task__(self) -> Task:
        return to_task(*self.__shoal_compute__(), self._layout)

    def __dask_tokenize__(self) -> object:
        return self._frame.token, self._layout

    def __reduce__(self) -> tuple[Any, ...]:
        """A plan cannot leave its process, so the partitions are computed and go in its place."""
        layout = self._layout
        (tables,) = get_executor().compute([self._frame.plan_of_partitions()], True)
        return _unpickled, (layout, [layout.to_pandas(table) for table in tables])

    def __copy__(self, memo: object = None) -> Self:
        return self.copy()

    __deepcopy__ = __copy__

    @property
    def npartitions(self) -> int:
        """The number of partitions."""
        return self._frame.npartitions

    @property
    def index(self) -> Index:
        """The row labels."""
        layout = self._layout._replace(form="index", columns=None, name=self._layout.index_names[0])
        return wrap(self._frame.select([], []), layout)

    def head(self, n: int = 5, npartitions: int | None = None, compute: bool = True) -> Any:
        """The first `n` rows, from as many partitions as it takes, or from the first `npartitions`."""
        frame = self._frame
        if npartitions is not None and npartitions != -1:
            if not 0 < npartitions <= frame.npartitions:
                raise ValueError(
                    f"npartitions must be -1 or from 1 to {frame.npartitions}, not {npartitions}"
                )
            frame = frame.regroup([[partition] for partition in range(npartitions)])
        rows = n if n >= 0 else max(0, len(self._with_rows(frame)) + n)
        divisions = self._layout.divisions
        layout = self._layout.with_fewer_rows()._replace(
            divisions=divisions and (divisions[0], divisions[-1])
        )
        head = wrap(frame.head(rows), layout)
        return head.compute() if compute else head

    def to_delayed(self, optimize_graph: bool = True) -> list[Delayed]:
        """One `Delayed` for each partition. Whether the graph is optimised is up to `compute`."""
        labels = tokenize(self._layout)
        return [to_task(plan, self._layout.to_pandas, labels) for plan in self._frame.partition_plans()]

    def to_bag(self, index: bool = False, format: str = "tuple") -> Any:
        """A bag of the rows, each a "tuple" or a "dict", or of the partitions with "frame".

        `index` puts each row's label first. A Series gives its plain values as "tuple".
        """
        from shoal.dataframe.io.bags import to_bag

        return to_bag(self, index, format)

    def to_dask_array(self, lengths: Any = None, meta: Any = None, optimize: bool = True) -> Any:
        """A lazy array of what `to_numpy` gives, with a block for each partition.

        The partitions' `lengths` are counted when they are first needed, or now if this is True, unless they
        are given. `meta` is an array of the wanted dtype. Whether to `optimize` is up to `compute`.
        """
        from shoal.dataframe.io.lazy_arrays import to_dask_array

        return to_dask_array(self, lengths, meta)

    @property
    def values(self) -> Any:
        """As `to_dask_array()`."""
        return self.to_dask_array()

    def to_records(self, index: bool = True, lengths: Any = None) -> Any:
        """A lazy structured array with a field for each column, and with `index` for the labels too."""
        from shoal.dataframe.io.lazy_arrays import to_records

        return to_records(self, index, lengths)

    def explain(self, analyze: bool = False) -> None:
        """Print the optimised plan, each step above its inputs. `[pandas]` marks a delegated step.

        With `analyze` it is computed first, and each step shows its rows, bytes and time.
        """
        from shoal.dataframe._analysis import explanation

        print(explanation(self._frame, analyze), end="")

    pprint = explain

    def optimize(self, fuse: bool = True) -> Self:
        """A copy. Every plan is optimised and fused when it is computed, which no answer depends on."""
        return self.copy()

    def simplify(self) -> Self:
        """A copy. Every plan is simplified when it is computed."""
        return self.copy()

    lower_once = simplify

    def to_backend(self, backend: str | None = None) -> Self:
        """A copy. Partitions are always pandas objects."""
        refuse(backend=(backend or "pandas", "pandas"))
        return self.copy()

    def _each_partition(self) -> Iterator[Pandas]:
        return (partition.compute() for partition in self.to_delayed())

    def copy(self, deep: bool = False) -> Self:
        """A copy that can be assigned to. The data is never changed in place, so none is copied."""
        return type(self)(self._state)

    def pipe(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        """Call `func` with this object, as pandas' `pipe` does."""
        if isinstance(func, tuple):
            return func[0](*args, **kwargs, **{func[1]: self})
        return func(self, *args, **kwargs)

    def __len__(self) -> int:
        from shoal.dataframe._scalar import Scalar

        return int(Scalar(self._frame.size()).compute())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.compute().__array__(dtype)

    def __bool__(self) -> NoReturn:
        raise ValueError(f"a {type(self).__name__} is neither true nor false; use any(), all() or len()")

    def _repr_html_(self) -> str:
        from shoal._display import card, table

        meta = self._guessed_meta
        dtypes = list(meta.dtypes.items()) if isinstance(meta, pd.DataFrame) else [(meta.name, meta.dtype)]
        shown = dtypes if len(dtypes) <= 20 else [*dtypes[:10], ("…", "…"), *dtypes[-10:]]
        columns = table([["dtype", *(dtype for _, dtype in shown)]], ["", *(label for label, _ in shown)])
        facts = {"Partitions": self.npartitions, "Columns": len(dtypes)}
        return card(f"Shoal {type(self).__name__}", facts, columns)

    def __repr__(self) -> str:
        meta = self._guessed_meta
        if isinstance(meta, pd.DataFrame):
            contents = "\n".join(f"  {label!s:<24} {dtype}" for label, dtype in meta.dtypes.items())
        else:
            contents = f"  {meta.name!s:<24} {meta.dtype}"
        return f"Shoal {type(self).__name__}, npartitions={self.npartitions}\n{contents}"


class _OnPartition(NamedTuple):
    function: Callable[..., Pandas]
    layouts: list[Layout]

    def __call__(self, _: int, *tables: Table) -> Table:
        return to_table(self.function(*map(Layout.to_pandas, self.layouts, tables)))


def wrap(frame: Frame, layout: Layout) -> Any:
    """The lazy DataFrame, Series or Index that `layout` describes."""
    return Collection._classes[layout.form](State(frame, layout))


def _unpickled(layout: Layout, partitions: list[Pandas]) -> Any:
    tables = [to_table(partition) for partition in partitions]
    return wrap(Frame.from_tables(tables, layout.levels, layout.table_names), layout)


def to_task(plan: Any, finish: Any, labels: object) -> Delayed:
    """A plan's value in the form that a user's function takes."""
    return Delayed(finish, "to_pandas", (plan,), token=int(tokenize(plan.token, labels), 16), internal=True)


def checked(build: Callable[[], T], inputs: Sequence[Collection]) -> T:
    try:
        return build()
    except (TypeError, ValueError, AttributeError):
        unsettled = [collection for collection in inputs if not collection._frame.is_settled()]
        if not unsettled:
            raise
    for collection in unsettled:
        collection._settle()
    return build()


def refuse(**arguments: tuple[object, object]) -> None:
    """Raise for any argument, given as (value, default), that is not at its default."""
    for name, (value, default) in arguments.items():
        if default is None and value is not None:
            raise NotImplementedError(f"{name}={value!r} is not supported; {name} must be None")
        if value is not default and value != default:
            raise NotImplementedError(f"{name}={value!r} is not supported")
