"""The connection to a cluster."""

from __future__ import annotations

import contextlib
import gc
import itertools
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

import shoal
from shoal._engine import Claim, Options, Session
from shoal.delayed import name_of
from shoal.distributed import _current, _waiting
from shoal.distributed._administration import Administration
from shoal.distributed._asynchronous import Closing, blocking
from shoal.distributed._background import Background
from shoal.distributed._calls import Sender
from shoal.distributed._cluster import LocalCluster
from shoal.distributed._collections import Collections
from shoal.distributed._datasets import Datasets
from shoal.distributed._future import Callbacks, Future
from shoal.distributed._joblib_names import offer_backend
from shoal.distributed._lacking import Lacking
from shoal.distributed._pickling import Packed
from shoal.distributed._records import Records
from shoal.distributed._resizing import Resizing
from shoal.distributed._standard_executor import StandardExecutor
from shoal.distributed._views import ClientViews
from shoal.tokenize import tokenize
from shoal.utils import format_bytes


class Client(ClientViews, Administration, Collections, Datasets, Records, Resizing, Closing, Lacking):
    """Submits work to a cluster, and becomes the default for every collection.

    `address` is a `LocalCluster`, or the `scheduler_address` of one that another of this user's programs
    runs. Without it, a new cluster is made from the other keywords, and closed with the client.
    It may also be a `RayCluster`, a cluster of Dask's `distributed`, or the address of either. The other
    keywords then go to `ray.init` or to Dask's client, and connecting waits for at most `timeout`.
    """

    def __new__(cls, address: Any = None, **options: Any) -> Any:
        address = shoal.config.get("scheduler-address", None, override_with=address)
        if cls is Client and (options.get("scheduler_file") or _is_another_engines(address)):
            from shoal.distributed._engines.client import EngineClient

            return super().__new__(EngineClient)
        return super().__new__(cls)

    def __init__(
        self,
        address: str | LocalCluster | None = None,
        *,
        set_as_default: bool = True,
        asynchronous: bool = False,
        name: str | None = None,
        timeout: Any = None,
        **cluster_options: Any,
    ) -> None:
        address = shoal.config.get("scheduler-address", None, override_with=address)
        if address is not None and cluster_options:
            raise ValueError(
                f"{', '.join(cluster_options)} can be given only for a new cluster, not with an address"
            )
        cluster = LocalCluster(**cluster_options) if address is None else address
        if not isinstance(cluster, (str, LocalCluster)):
            raise TypeError(f"Client takes a cluster or its address, not a {type(cluster).__name__}")
        location = cluster if isinstance(cluster, str) else cluster.scheduler_address
        try:
            session = Session(location)
        except OSError as error:
            raise ConnectionError(f"cannot reach a cluster at {location}: {error}") from None
        self._start(location, session, set_as_default)
        self.cluster = None if isinstance(cluster, str) else cluster
        self.asynchronous, self.name, self._owns_cluster = asynchronous, name, address is None

    def _start(self, address: str, session: Session, is_default: bool) -> None:
        self._address, self._session, self._is_default = address, session, is_default
        self.asynchronous = self._owns_cluster = False
        self._callbacks, self._background = Callbacks(), Background()
        self._functions: dict[int, Claim] = {}
        offer_backend()
        self._latest: Callable[[], Future | None] = lambda: None
        _current.clients[:] = [*(client for client in _current.clients if client._is_open), self]

    @classmethod
    def _of_worker(cls, address: str, session: Session) -> Self:
        self = object.__new__(cls)
        self._start(address, session, is_default=False)
        self._shares_surroundings = False
        return self

    @classmethod
    def current(cls, allow_global: bool = True) -> Client:
        """The default client. Without `allow_global`, only one that `as_current` chose."""
        if not allow_global and _current.thread.client is None:
            raise ValueError("no client is current on this thread; use `with client.as_current()`")
        return default_client()

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        """Make this the default client on this thread."""
        outer, _current.thread.client = _current.thread.client, self
        try:
            yield
        finally:
            _current.thread.client = outer

    @property
    def _is_open(self) -> bool:
        return not self._session.is_closed

    @property
    def status(self) -> str:
        return "running" if self._is_open else "closed"

    @blocking
    def close(self, timeout: Any = None) -> None:
        """Let go of every future, and end the cluster if this client started it."""
        # A worker's client shares its connection.
        if not self._shares_surroundings:
            return
        self._session.close()
        _current.clients[:] = [client for client in _current.clients if client is not self]
        if self._owns_cluster and self.cluster:
            self.cluster.close(asynchronous=False)

    @blocking
    def shutdown(self) -> None:
        """End the cluster, whoever started it."""
        if self.cluster:
            self.cluster.close(asynchronous=False)
        with contextlib.suppress(ConnectionError):
            self._session.order("close")
        self.close(asynchronous=False)

    def _submit(
        self,
        function: Callable[..., Any],
        calls: Iterable[tuple[Any, ...]],
        kwargs: Mapping[str, Any],
        keys: Iterable[Hashable] | None,
        is_pure: bool,
        wishes: dict[str, Any],
        name: str | None = None,
    ) -> list[Future]:
        if not callable(function):
            raise TypeError(f"the first argument must be a function, not {function!r}")
        name, sender, options = name or name_of(function), Sender(self), Options(**wishes)
        claim, submit = sender.function(function, name), sender.submit
        if keys is None:
            futures = [
                Future(self, submit(name, claim, args, kwargs, options, None, is_pure), name)
                for args in calls
            ]
        else:
            futures = [
                Future(
                    self, submit(name, claim, args, kwargs, options, int(tokenize("key", key), 16)), name, key
                )
                for args, key in zip(calls, keys, strict=True)
            ]
        self._session.flush()
        # The next call may well have the same large arguments, and this task may be done by then.
        if earlier := self._latest():
            earlier._large_arguments = None
        if sender.large and len(futures) == 1:
            futures[0]._large_arguments, self._latest = sender.large, weakref.ref(futures[0])
        return futures

    def submit(
        self,
        func: Callable[..., Any],
        /,
        *args: Any,
        key: Hashable = None,
        workers: Any = None,
        resources: Mapping[str, float] | None = None,
        retries: int | None = None,
        priority: float = 0,
        allow_other_workers: bool = False,
        actor: bool = False,
        actors: bool = False,
        pure: bool = True,
        fifo_timeout: Any = None,
        **kwargs: Any,
    ) -> Future:
        """Start `func(*args, **kwargs)`. A future among the arguments stands for its result.

        Parameters
        ----------
        pure
            Equal calls share one task for as long as a future of it lives. Pass False if the function is
            random or has effects.
        key
            Names the task, in place of its call.
        workers
            The names or addresses of those that may run it, unless none is there and `allow_other_workers`.
        resources
            What it takes, while it runs, of the resources that the cluster gave each worker.
        retries
            How often to try again after an exception.
        priority
            Higher goes first. Equals go in the order that they came, whatever `fifo_timeout` says.
        actor
            The result stays on its worker, and the future gives an `Actor`.
        """
        wishes = self._wishes(workers, allow_other_workers, resources, retries, priority)
        if actor or actors:
            wishes["stays"], pure = True, False
        return self._submit(func, [args], kwargs, None if key is None else [key], pure, wishes)[0]

    def map(
        self,
        func: Callable[..., Any],
        /,
        *iterables: Iterable[Any],
        key: str | list[Hashable] | None = None,
        workers: Any = None,
        resources: Mapping[str, float] | None = None,
        retries: int | None = None,
        priority: float = 0,
        allow_other_workers: bool = False,
        actor: bool = False,
        actors: bool = False,
        pure: bool = True,
        batch_size: int | None = None,
        fifo_timeout: Any = None,
        **kwargs: Any,
    ) -> list[Future]:
        """As `submit`, for each item of the iterables. `key` is a list of keys, or how they start.

        Tasks start while later ones are still being sent, at the latest after each `batch_size`.
        """
        if not iterables:
            raise TypeError("map needs at least one iterable after the function")
        wishes = self._wishes(workers, allow_other_workers, resources, retries, priority)
        if actor or actors:
            wishes["stays"], pure = True, False
        calls = (
            self._in_batches(zip(*iterables, strict=False), batch_size)
            if batch_size
            else zip(*iterables, strict=False)
        )
        name, keys = (key, None) if isinstance(key, str) else (None, key)
        return self._submit(func, calls, kwargs, keys, pure, wishes, name)

    def _in_batches(self, calls: Iterator[tuple[Any, ...]], size: int) -> Iterator[tuple[Any, ...]]:
        while batch := list(itertools.islice(calls, size)):
            yield from batch
            self._session.flush()

    @blocking
    def gather(self, futures: Any, errors: str = "raise", direct: bool | None = None) -> Any:
        """The results of futures, in containers like theirs. `errors="skip"` leaves out those that failed.

        Results always come by the shortest way, whatever `direct` says.
        """
        return _waiting.gather(futures, errors)

    @blocking
    def scatter(
        self,
        data: Any,
        workers: Any = None,
        broadcast: bool = False,
        direct: bool | None = None,
        hash: bool = True,
        timeout: Any = None,
    ) -> Any:
        """Store data on the cluster. A list, tuple, set or dict gives one like it, of futures.

        It is kept where every worker can read it and none can lose it, which meets any wish for `workers`,
        `broadcast` or `direct`. With `hash`, equal data is stored once.
        """
        if workers is not None:
            self._addresses(workers)

        def store(value: object, key: Hashable = None) -> Future:
            claim = Packed(value, "the scattered data").put(self._session, hash)
            self._store(claim, workers, broadcast)
            return Future(self, claim, type(value).__name__, key)

        data = list(data) if isinstance(data, (Iterator, range)) else data
        if isinstance(data, dict):
            futures: Any = {key: store(value, key) for key, value in data.items()}
        else:
            futures = (
                type(data)(map(store, data)) if type(data) in (list, tuple, set, frozenset) else store(data)
            )
        self._session.flush()
        _waiting._wait(found := _waiting.futures_of(futures), len(found), False, timeout)
        return futures

    def _store(self, claim: Claim, workers: Any, broadcast: bool) -> None:
        """The hub has it already."""

    @blocking
    def cancel(self, futures: Any, *, force: bool = False) -> None:
        """Stop tasks, even running ones, and all that wait for them: for every client, as with `force`."""
        for future in _waiting.futures_of(futures):
            future._claim.cancel()
        # Once the answer is here, so is the news of the tasks that waited for them.
        with contextlib.suppress(ConnectionError):
            self._session.order()

    def futures_of(self, futures: Any) -> list[Future]:
        return _waiting.futures_of(futures)

    @blocking
    def has_what(self, workers: Any = None) -> dict[str, tuple[Hashable, ...]]:
        """By worker, the keys of this client's results that it can read, which is all of them."""
        keys = tuple(key for key, readers in self.who_has(asynchronous=False).items() if readers)
        return dict.fromkeys(self._addresses(workers), keys)

    @blocking
    def who_has(self, futures: Any = None) -> dict[Hashable, tuple[str, ...]]:
        """By key, the workers that can read each result, which is all of them once it is there."""
        if futures is None:
            # A list of its futures would cost every `submit` some time.
            futures = [each for each in gc.get_objects() if type(each) is Future and each.client is self]
        everyone = tuple(self._addresses(None))
        return {
            future.key: everyone if future.status == "finished" else ()
            for future in _waiting.futures_of(futures)
        }

    @blocking
    def replicate(self, futures: Any, n: int | None = None, workers: Any = None) -> None:
        """Wait for the results. Every worker can then read them, which meets any wish for `n` copies."""
        self._addresses(workers)
        _waiting.wait(futures)

    @blocking
    def rebalance(self, futures: Any = None, workers: Any = None) -> None:
        """Wait for the results. No worker holds any, so there is nothing to move."""
        self.replicate(futures, None, workers, asynchronous=False)

    def get_executor(self, pure: bool = False, **wishes: Any) -> StandardExecutor:
        """An executor of `concurrent.futures`, with the keywords of `compute`."""
        return StandardExecutor(self, pure, self._wishes(**wishes))

    def __reduce__(self) -> Any:
        raise TypeError("a Client cannot be sent to a worker; call get_client() inside the task")

    def __repr__(self) -> str:
        if not self._is_open:
            return "<Client: closed>"
        info = self.scheduler_info()
        memory = f", memory={format_bytes(info['total_memory'])}" if info["total_memory"] else ""
        size = f"processes={info['n_workers']} threads={info['total_threads']}{memory}"
        return f"<Client: {self._address!r} {size}>"


def _is_another_engines(address: Any) -> bool:
    if isinstance(address, str):
        return ":" in address and not address.startswith("unix://")
    is_cluster_or_client = hasattr(address, "scheduler_address") or hasattr(type(address), "scheduler_info")
    return is_cluster_or_client and not isinstance(address, (LocalCluster, Client))


def default_client(c: Client | None = None) -> Client:
    """The client that was opened last, or inside a task its worker's."""
    if (client := c or _current.default()) is None:
        raise ValueError("No global client found: start one with Client()")
    return client


def get_client(address: str | None = None, timeout: Any = None) -> Client:
    """The default client, or one of the cluster at an address. Connecting never waits."""
    if address is None:
        return default_client()
    try:
        return _current.client_at(address)
    except ValueError:
        return Client(address)


@contextlib.contextmanager
def worker_client(timeout: Any = None, separate_thread: bool = True) -> Iterator[Client]:
    """Inside a task, a client for more tasks. With `separate_thread`, the task secedes meanwhile."""
    client, steps_aside = _current.get_worker().client, separate_thread and not _current.thread.has_seceded
    if steps_aside:
        _current.secede()
    try:
        with client.as_current():
            yield client
    finally:
        if steps_aside:
            _current.rejoin()
