"""`compute` and `persist`, for any mix of lazy values."""

from __future__ import annotations

from shoal._annotations import annotate, get_annotations, innermost
from shoal._containers import is_foreign, parts, substitute
from shoal._executor import choose_scheduler, get_executor
from shoal.tokenize import normalize_token, tokenize

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self

    from shoal._engine import Executor, Plan, Task

    # What to run, and what to make of its value.
    Request = tuple[Task | Plan, Callable[[Any], Any] | None]

__all__ = [
    "DaskMethodsMixin",
    "Lazy",
    "annotate",
    "compute",
    "get_annotations",
    "get_scheduler",
    "is_dask_collection",
    "normalize_token",
    "optimize",
    "persist",
    "tokenize",
]


class DaskMethodsMixin:
    """The methods of Shoal's lazy values, and of any class with Dask's collection protocol."""

    __slots__ = ()

    def compute(self, **options: Any) -> Any:
        """Run the work and return its result. The options are those of `shoal.compute`."""
        return compute(self, traverse=False, **options)[0]

    def persist(self, **options: Any) -> Self:
        """Run the work and return a lazy value like this one that holds the result in memory."""
        return persist(self, traverse=False, **options)[0]

    def visualize(self, filename: Any = "mydask", format: str | None = None, **options: Any) -> Any:
        """Draw the tasks. The options are those of `shoal.visualize`."""
        from shoal._pictures import visualize

        return visualize(self, filename=filename, format=format, **options)


class Lazy(DaskMethodsMixin):
    """A value that is computed on request."""

    __slots__ = ()

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        if block := innermost.get():
            block.has_collection = True
        return super().__new__(cls)

    def __shoal_compute__(self) -> Request:
        raise NotImplementedError

    def __shoal_persist__(self) -> Request:
        raise NotImplementedError


class _LazyOrForeign(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Lazy) or is_foreign(value)


class AnyLazy(metaclass=_LazyOrForeign):
    """Its instances are Shoal's lazy values, and all others that follow Dask's collection protocol."""


def lazy_values(container: object) -> list[Any]:
    found: list[Any] = []
    substitute(container, AnyLazy, lambda item: found.append(item) or item)  # type: ignore[func-returns-value]
    return found


def is_dask_collection(x: object) -> bool:
    """Whether `x` is one of Shoal's lazy values, or follows Dask's collection protocol."""
    return isinstance(x, AnyLazy) or (hasattr(type(x), "chunksizes") and parts(x) is not None)


def get_scheduler(get: None = None, scheduler: Any = None, collections: Any = None, cls: Any = None) -> Any:
    """The `get` function of the scheduler that `compute` would use, which no collection has a say in."""
    from shoal._task_graphs import Scheduler

    if get is not None:
        raise TypeError("get= is now called scheduler=")
    chosen = choose_scheduler(scheduler)
    if chosen is None:
        return Scheduler("threads") if collections or cls else None
    return chosen if callable(chosen) else getattr(chosen, "get", None) or Scheduler(chosen)


def optimize(*args: Any, traverse: bool = True) -> tuple[Any, ...]:
    """Return the arguments, since `compute` optimises all that it is given together."""
    return args


def compute(
    *args: Any,
    traverse: bool = True,
    optimize_graph: bool = True,
    scheduler: Any = None,
    num_workers: int | None = None,
    **wishes: Any,
) -> tuple[Any, ...]:
    """Return the arguments with every lazy value in them replaced by its result.

    All are computed in one graph, so the work that they share is done once.

    Parameters
    ----------
    traverse
        Whether to look inside lists, tuples, sets, dicts, dataclasses and iterators.
    optimize_graph
        Whether to prune columns, push filters down and share scans.
    scheduler
        "threads", "processes", a Client, or "synchronous" to run every task on the calling thread. The
        default is the open Client, or else threads.
    num_workers
        The most tasks to run at once. By default one for each core, and more while tasks only wait.
    wishes
        On a Client, the `workers`, `allow_other_workers`, `resources`, `retries` and `priority` of `submit`.
    """
    return _run(
        args, "__shoal_compute__", traverse, optimize_graph, get_executor(scheduler, num_workers, wishes)
    )


def persist(
    *args: Any,
    traverse: bool = True,
    optimize_graph: bool = True,
    scheduler: Any = None,
    num_workers: int | None = None,
    **wishes: Any,
) -> tuple[Any, ...]:
    """As `compute`, but each result stays inside a lazy value of the kind that it came from."""
    return _run(
        args, "__shoal_persist__", traverse, optimize_graph, get_executor(scheduler, num_workers, wishes)
    )


def _run(
    args: tuple[Any, ...], method: str, traverse: bool, optimize: bool, executor: Executor
) -> tuple[Any, ...]:
    found: dict[int, Any] = {}
    shapes = [_shape(arg, found, [] if traverse else None) for arg in args]
    if not found:
        return tuple(_fill(shape, {}) for shape in shapes)
    lazy = list(found.values())
    # A cluster holds delayed values itself, so nobody need wait for them.
    held = (
        executor.hold(lazy, optimize) if method == "__shoal_persist__" and hasattr(executor, "hold") else None
    )
    results = dict(zip(found, held or evaluate(lazy, method, executor, optimize), strict=True))
    return tuple([_fill(shape, results) for shape in shapes])


def evaluate(lazy: list[Any], method: str, executor: Executor, optimize: bool) -> list[Any]:
    if foreign := [item for item in lazy if not isinstance(item, Lazy)]:
        from shoal._foreign import Foreign

        wrapped = iter(Foreign.together(foreign, optimize))
        lazy = [item if isinstance(item, Lazy) else next(wrapped) for item in lazy]
    requests: list[Request] = [getattr(item, method)() for item in lazy]
    values = executor.compute([root for root, _ in requests], optimize)
    return [finish(value) if finish else value for (_, finish), value in zip(requests, values, strict=True)]


class _Container:
    """A container that holds lazy values, taken apart."""

    def __init__(self, rebuild: Callable[..., Any], items: list[Any]) -> None:
        self.rebuild, self.items = rebuild, items


class _Untouched:
    """A container that holds none, or that was not searched."""

    def __init__(self, value: object) -> None:
        self.value = value


def _shape(value: Any, found: dict[int, Any], searching: list[int] | None) -> Any:
    """Add the lazy values in `value` to `found`, and return what `_fill` rebuilds it from."""
    if isinstance(value, Lazy) or is_foreign(value):
        found[id(value)] = value
        return value
    if searching is None and is_dask_collection(value):
        searching = []
    if searching is None or id(value) in searching:
        return _Untouched(value)
    # A file is an iterator too, but reading it would be a surprise.
    if hasattr(type(value), "__next__") and not hasattr(value, "read"):
        value = list(value)
    if (taken_apart := parts(value)) is None:
        return _Untouched(value)
    searching.append(id(value))
    items = [_shape(item, found, searching) for item in taken_apart[1]]
    searching.pop()
    is_plain = all(type(item) is _Untouched for item in items)
    is_unchanged = is_plain and all(
        item.value is old for item, old in zip(items, taken_apart[1], strict=True)
    )
    return _Untouched(value) if is_unchanged else _Container(taken_apart[0], items)


def _fill(shape: Any, results: dict[int, Any]) -> Any:
    if type(shape) is _Container:
        return shape.rebuild(*[_fill(item, results) for item in shape.items])
    return shape.value if type(shape) is _Untouched else results[id(shape)]
