"""HDF5 files, read and written by pandas with PyTables."""

from __future__ import annotations

import contextlib
import fnmatch
import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import IO, Any

import pandas as pd

from shoal._engine import Write
from shoal._files import File, Location, StorageOptions, find, locate, open_file
from shoal._writing import begin_parts, commit_writes, publish, staged_path
from shoal.dataframe._core import refuse
from shoal.dataframe._layout import Pandas
from shoal.dataframe._results import Results, Tasks
from shoal.dataframe.io._commit import HostEncoder, run_write
from shoal.delayed import Delayed

# The HDF5 library is not safe for threads, even across files.
_LOCK = threading.RLock()
_WHOLE = "staged.h5"
_TABLE = ("table", "t")


@contextlib.contextmanager
def _store(path: str, mode: str) -> Iterator[Any]:
    with _LOCK, pd.HDFStore(path, mode) as store:
        yield store


def _download(file: File, copy: IO[bytes]) -> None:
    with open_file(file) as opened:
        shutil.copyfileobj(opened, copy)
    copy.flush()


@lru_cache(maxsize=2)
def _local_copy(pickled_file: bytes) -> IO[bytes]:
    """The HDF5 library reads only from disk, and the partitions of a file should share one download."""
    copy = tempfile.NamedTemporaryFile(suffix=".h5")  # noqa: SIM115
    _download(pickle.loads(pickled_file), copy)
    return copy


@contextlib.contextmanager
def _reading(file: File) -> Iterator[Any]:
    with _LOCK, _store(_local_copy(pickle.dumps(file)).name if file.is_remote else file.path, "r") as store:
        yield store


def _read(file: File, key: str, **selection: Any) -> Pandas:
    with _reading(file) as store:
        return store.select(key, **selection)


def _lengths(file: File, pattern: str) -> dict[str, int | None]:
    """The number of rows at each key that matches, if its format says. An empty table has no key."""
    with _reading(file) as store:
        keys = sorted(key for key in list(store) if fnmatch.fnmatchcase(key, "/" + pattern.lstrip("/")))
        storers = {key: store.get_storer(key) for key in keys}
        return {key: int(storer.nrows) if storer.is_table else None for key, storer in storers.items()}


def read_hdf(
    pattern: Any,
    key: str,
    start: int = 0,
    stop: int | None = None,
    columns: Sequence[str] | None = None,
    chunksize: int = 1_000_000,
    sorted_index: bool = False,
    lock: bool = True,
    mode: str = "r",
    storage_options: StorageOptions = None,
) -> Any:
    """A lazy frame or series from HDF5 files. Both `pattern` and `key` may have wildcards.

    A table is cut into partitions of `chunksize` rows, and a node of the fixed format is one partition.
    With `sorted_index`, the divisions are computed now.
    """
    refuse(lock=(lock, True), mode=(mode, "r"))
    if chunksize < 1 or start < 0:
        raise ValueError(f"chunksize must be positive and start not negative, not {chunksize} and {start}")
    files = find(pattern, storage_options)
    nodes = [(file, *node) for file in files for node in _lengths(file, key).items()]
    if not nodes:
        raise KeyError(f"no key matches {key!r} in {', '.join(file.path for file in files[:3])}")
    if (start or stop is not None) and len(nodes) > 1:
        raise NotImplementedError("start and stop need a single key of a single file")
    tasks = []
    for file, name, length in nodes:
        spans = [(start, stop)]
        if length is not None:
            rows = range(length)[start:stop]
            spans = [(at, min(at + chunksize, rows.stop)) for at in rows[::chunksize]] or [(0, 0)]
        reads = [partial(_read, file, name, start=first, stop=last, columns=columns) for first, last in spans]
        tasks += [Delayed(read, "read_hdf", (), internal=True) for read in reads]
    collection = Results(Tasks("read_hdf", tasks)).like(None)
    return collection.compute_current_divisions(set_divisions=True) if sorted_index else collection


def _copy_old(final: Location, staged: str, must_exist: bool) -> bool:
    if not (must_exist or final.is_remote or os.path.exists(final.path)):
        return False
    if not final.is_remote:
        shutil.copy(final.path, staged)
        return True
    try:
        (old,) = find(final)
    except FileNotFoundError:
        if must_exist:
            raise
        return False
    with open(staged, "wb") as copy:
        _download(old, copy)
    return True


def _begin(final: Location, staged: str, mode: str, replaced_keys: Sequence[str]) -> None:
    """Start the new file as a copy of the old, whose other keys must stay."""
    keeps_old = mode != "w" and _copy_old(final, staged, mode == "r+")
    with _store(staged, "a" if keeps_old else "w") as store:
        for key in replaced_keys:
            if key in store:
                store.remove(key)


def _add(staged: str, key: str, rows: Pandas, options: dict[str, Any], _previous: object = None) -> None:
    is_table = options["format"] in _TABLE
    with _store(staged, "a") as store:
        if len(rows) or not is_table:
            rows.to_hdf(store, key=key, append=is_table, **options)


def _write_file(
    finals: list[Location],
    key: str,
    mode: str,
    append: bool,
    options: dict[str, Any],
    number: int,
    rows: Pandas,
    staged: str,
) -> None:
    _begin(finals[number], staged, mode, [] if append else [key])
    _add(staged, key, rows, options)


def _publish(commit: bytes, _previous: object) -> list[str]:
    return publish(commit, _WHOLE)


def _longest_text(rows: Pandas) -> int:
    texts = pd.DataFrame(rows).select_dtypes(["str", "object"]).to_numpy().ravel()
    return max((len(text.encode()) for text in texts if isinstance(text, str)), default=0)


def _text_widths(df: Any, parts: list[Delayed]) -> dict[str, Delayed]:
    """A table's text has a fixed width, which the first partition alone would set too narrow."""

    def widest(measure: Callable[[Pandas], int]) -> Delayed:
        # A missing value is stored as "nan".
        return Delayed(max, "max", (3, *(Delayed(measure, "text_width", (part,)) for part in parts)))

    meta, widths = df._meta, {}
    if len(pd.DataFrame(meta).select_dtypes(["str", "object"]).columns) or _has_text_levels(meta.index):
        widths["values"] = widest(lambda rows: max(_longest_text(rows), _longest_text(rows.index.to_frame())))
    if meta.index.nlevels == 1 and _has_text_levels(meta.index):
        widths["index"] = widths["values"]
    return widths


def _has_text_levels(index: pd.Index) -> bool:
    return any(dtype in ("str", object) for dtype in index.to_frame().dtypes)


def to_hdf(
    df: Any,
    path: Any,
    key: str,
    mode: str = "a",
    append: bool = False,
    scheduler: str | None = None,
    name_function: Callable[[int], str] | None = None,
    compute: bool = True,
    lock: Any = None,
    dask_kwargs: Mapping[str, Any] | None = None,
    storage_options: StorageOptions = None,
    **kwargs: Any,
) -> Any:
    """Write one HDF5 table, or with a `*` in `path` or in `key` one for each partition. Returns the paths.

    A file that exists is copied, changed and swapped in, so a failure leaves it as it was. Other
    keywords are those of pandas' `to_hdf`.
    """
    refuse(lock=(True if lock is None else lock, True))
    target, options = locate(path, storage_options), {"format": "table", **kwargs}
    stars = target.path.count("*") + key.count("*")
    if stars > 1 or (name_function and not stars):
        raise ValueError("path and key may have one * between them, and name_function needs one")
    if mode not in ("a", "w", "r+"):
        raise ValueError(f"mode must be 'a', 'w' or 'r+', not {mode!r}")
    if options["format"] not in _TABLE and (append or not stars):
        raise ValueError("only format='table' can be appended to, or hold several partitions at one key")
    settings = {**(dask_kwargs or {}), **({"scheduler": scheduler} if scheduler else {})}
    if settings and not compute:
        raise ValueError("scheduler and dask_kwargs have no use with compute=False; pass them to compute()")

    if "*" in target.path:
        write, names = begin_parts(target, df.npartitions, "", "replace", name_function)
        finals = [target.parent.child(name) for name in names]
        encoder = HostEncoder(partial(_write_file, finals, key, mode, append, options), df._layout)
        return run_write(write, df._frame, names, encoder, compute, settings)

    parts = df.to_delayed()
    number = name_function or (lambda position: f"{position:0{len(str(len(parts) - 1))}}")
    keys = [key.replace("*", str(number(position))) for position in range(len(parts))]
    if stars and len(set(keys)) < len(keys):
        raise ValueError("name_function must give each partition its own name")
    if not stars and "min_itemsize" not in options:
        options["min_itemsize"] = _text_widths(df, parts) or None
    write = Write(target, None, "replace")
    staged = staged_path(write.commit, _WHOLE)
    task = Delayed(_begin, "to_hdf", (target, staged, mode, [] if append else keys))
    for name, part in zip(keys, parts, strict=True):
        task = Delayed(_add, "to_hdf", (staged, name, part, options, task))
    return commit_writes(write, Delayed(_publish, "to_hdf", (write.commit, task)), compute, settings)
