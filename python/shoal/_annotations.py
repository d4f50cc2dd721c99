"""Notes on tasks, of which a cluster heeds those that say where and when to run."""

from __future__ import annotations

from contextvars import ContextVar

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Mapping
    from typing import Any

WISHES = {
    "workers": (list, tuple, set, str, int),
    "allow_other_workers": bool,
    "resources": dict,
    "retries": int,
    "priority": (int, float),
}

innermost: ContextVar[annotate | None] = ContextVar("shoal.annotations", default=None)


class annotate:
    """Within a `with` block, add notes to each delayed call that is made, and to all that is submitted.

    A `Client` heeds `workers`, `allow_other_workers`, `resources`, `retries` and `priority`, as in `submit`.
    For a delayed call, a value may be a function of its key.
    """

    def __init__(self, **annotations: Any) -> None:
        for name, value in annotations.items():
            if name in WISHES and not (callable(value) or isinstance(value, WISHES[name])):  # type: ignore[arg-type]
                raise TypeError(f"the annotation {name} cannot be {value!r}")
        self._own = annotations
        self.outer: annotate | None = None
        self.has_collection = self.has_computed = False

    def __enter__(self) -> None:
        self.outer, self.annotations = innermost.get(), get_annotations() | self._own
        self._entered = innermost.set(self)

    def __exit__(self, kind: object, *details: object) -> None:
        innermost.reset(self._entered)
        if self.outer:
            self.outer.has_collection |= self.has_collection
            self.outer.has_computed |= self.has_computed
        if self.has_collection and not self.has_computed and kind is None and wishes_in(self._own):
            import warnings

            warnings.warn(
                "the steps of a frame, array or bag keep no annotations; compute it inside the `with` block",
                stacklevel=2,
            )


def get_annotations() -> dict[str, Any]:
    """The notes of the `annotate` blocks that this code is in."""
    block = innermost.get()
    return {} if block is None else dict(block.annotations)


def wishes_in(annotations: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in annotations.items() if name in WISHES}


def wishes_for_all() -> dict[str, Any]:
    """What the open blocks ask of all the work that is about to start."""
    if (block := innermost.get()) is None:
        return {}
    block.has_computed = True
    return {name: value for name, value in wishes_in(block.annotations).items() if not callable(value)}


class Annotated:
    """A task's function, which carries the task's notes through any plan."""

    def __init__(
        self, function: Callable[..., Any], annotations: Mapping[str, Any], key: Hashable = None
    ) -> None:
        self.function = function
        self.wishes = {
            name: value(key) if callable(value) else value for name, value in wishes_in(annotations).items()
        }

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)
