"""What the workloads that write files have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.datasets import scratch_folder
from bench.workload import Library


def writer(
    name: str, module: str, write: Callable[[Any, str, Path], object], read_back: Callable[[Path], object]
) -> Library:
    """An engine timed as `write(module, input, empty folder)`, whose answer is `read_back(folder)`."""

    def run(library: Any, paths: tuple[str, Path]) -> Path:
        source, output = paths
        write(library, source, output)
        return output

    return Library(name, module, run, setup=_with_output_folder, answer=read_back)


@contextmanager
def _with_output_folder(_: Any, source: str) -> Iterator[tuple[str, Path]]:
    with scratch_folder() as output:
        yield source, Path(output)
