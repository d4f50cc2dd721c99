"""One run of one engine, in a process of its own. The measurement is the last line of its output."""

from __future__ import annotations

import importlib
import json
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from bench import memory
from bench.digest import Digest, digest
from bench.workload import Library, Program
from bench.workloads import WORKLOADS

# Every answer is delivered through these, so no engine is charged for importing them.
COMMON_IMPORTS = ("pandas", "pyarrow")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int | None
    answer: Digest
    # Early in the run and at its end.
    resident_bytes: Sequence[int] | None = None
    remark: str = ""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> Measurement:
        fields = json.loads(text)
        return Measurement(**fields | {"answer": Digest(**fields["answer"])})


def _measure_library(engine: Library, argument: object) -> Measurement:
    for name in COMMON_IMPORTS:
        importlib.import_module(name)
    module = importlib.import_module(engine.module)
    with engine.setup(module, argument) as prepared:
        start = time.perf_counter()
        result = engine.run(module, prepared)
        seconds = time.perf_counter() - start
        peak_bytes = memory.peak_bytes() if engine.has_peak else None
        return Measurement(seconds, peak_bytes, digest(engine.answer(result)), engine.resident(result))


def _measure_program(engine: Program, argument: object) -> Measurement:
    output = subprocess.run(engine.command(argument), stdout=subprocess.PIPE, text=True, check=True).stdout
    figures, _, remark = output.strip().partition("\n")
    seconds, *rows = figures.split()
    # The program inherits this small process's peak, so only a higher figure is its own.
    peak_bytes = memory.maxrss_bytes(resource.RUSAGE_CHILDREN)
    own_peak_bytes = peak_bytes if peak_bytes > memory.own_peak_bytes() else None
    return Measurement(float(seconds), own_peak_bytes, Digest(int(rows[0]) if rows else None), remark=remark)


def main(workload_name: str, engine_name: str, argument_json: str) -> None:
    (engine,) = (engine for engine in WORKLOADS[workload_name].engines if engine.name == engine_name)
    argument = json.loads(argument_json)
    if isinstance(engine, Library):
        measurement = _measure_library(engine, argument)
    else:
        measurement = _measure_program(engine, argument)
    print("\n" + measurement.to_json())


if __name__ == "__main__":
    main(*sys.argv[1:])
