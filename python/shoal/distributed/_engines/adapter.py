"""What Shoal asks of a distributed engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

# The name of a function of `tasks`, and its first arguments. They are of built-in and NumPy types, so that
# a scheduler, or a worker that lacks Shoal, can read them.
Job = tuple[str, tuple[Any, ...]]
# Takes the address where a job ran and its head, or None and the engine's own exception, on any thread.
Done = Callable[[str | None, Any], None]

CONNECT_SECONDS = 10


class Node(NamedTuple):
    address: str
    name: object
    host: str
    threads: int
    memory: int
    process_memory: int
    """What Shoal's own data may take in one of its processes."""
    resources: dict[str, float]


class Started(NamedTuple):
    references: list[Any]
    cancel: Callable[[], None]


class Adapter(ABC):
    """A job gives a small *head*, which comes to the client, and outputs, which stay behind references."""

    name: str
    address: str
    cluster: Any = None

    @abstractmethod
    def nodes(self) -> list[Node]:
        """Those that can run tasks."""

    @abstractmethod
    def submit(
        self, name: str, job: Job, inputs: Sequence[Any], outputs: int, wishes: dict[str, Any], done: Done
    ) -> Started:
        """`inputs` are references, and `wishes` the keywords of `Options`. Keep what it gives."""

    @abstractmethod
    def run(self, job: Job, addresses: list[str]) -> dict[str, Any]:
        """The heads of a job that runs at once on each node, however busy."""

    @abstractmethod
    def keep(self, value: Any) -> Any:
        """A reference to a value that outlasts the loss of a node."""

    @abstractmethod
    def scatter(self, value: Any, addresses: list[str] | None, broadcast: bool) -> Any:
        """A reference to a value that only the nodes hold."""

    @abstractmethod
    def fetch(self, references: list[Any]) -> list[Any]: ...

    @abstractmethod
    def close(self) -> None: ...

    def check(self, wishes: dict[str, Any]) -> None:
        """Refuse the wishes that the engine cannot meet."""
        if wishes.get("stays"):
            raise self.lacks("actors")

    def check_python(self) -> None:  # noqa: B027
        """Refuse workers with another Python, unless the engine does so itself."""

    def set_plugin(self, name: str, jobs: tuple[Job, Job] | None) -> None:
        """Have every worker process run one job as it starts and another as it ends. None removes them."""
        raise self.lacks("plugins and uploads", "pass runtime_env= to RayCluster or ray.init")

    def shutdown(self) -> None:
        raise self.lacks("shutdown", "use close(), and end the cluster as it was started")

    def restart(self, timeout: float | None, waits: bool) -> None:
        raise self.lacks("restart", "close the client and open another")

    def lacks(self, what: str, advice: str = "a LocalCluster has that") -> NotImplementedError:
        return NotImplementedError(f"Shoal has no {what} on {self.name}; {advice}")


def entrance() -> Callable[..., list[Any]]:
    """The function that runs a job. It is pickled by value, so that it can tell of a worker without Shoal."""
    from shoal._engine import VERSION

    def enter(place: tuple[str, str | None], job: Job, inputs: Sequence[Any], outputs: int) -> list[Any]:
        import importlib

        try:
            found = importlib.import_module("shoal").__version__
        except (ImportError, AttributeError):
            found = None
        if found != VERSION:
            return [("unfit", place[0], found)] * (1 + outputs)
        return importlib.import_module("shoal.distributed._engines.tasks").run(place, job, inputs, outputs)

    return enter
