"""One run of one engine, in a process of its own. The measurement is the last line of its output."""

from __future__ import annotations

import importlib
import json
import resource
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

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

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> Measurement:
        fields = json.loads(text)
        return Measurement(fields["seconds"], fields["peak_bytes"], Digest(**fields["answer"]))


def _measure_library(engine: Library, argument: object) -> Measurement:
    for name in COMMON_IMPORTS:
        importlib.import_module(name)
    module = importlib.import_module(engine.module)
    with engine.setup(module, argument) as prepared:
        start = time.perf_counter()
        result = engine.run(module, prepared)
        seconds = time.perf_counter() - start
        peak_bytes = _own_peak_bytes()
        return Measurement(seconds, peak_bytes, digest(engine.answer(result)))


def _measure_program(engine: Program, argument: object) -> Measurement:
    output = subprocess.run(engine.command(argument), stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds, *rows = output.split()
    # The program inherits this small process's peak, so only a higher figure is its own.
    peak_bytes = _maxrss_bytes(resource.RUSAGE_CHILDREN)
    own_peak_bytes = peak_bytes if peak_bytes > _own_peak_bytes() else None
    return Measurement(float(seconds), own_peak_bytes, Digest(int(rows[0]) if rows else None))


def _own_peak_bytes() -> int:
    # On Linux, ru_maxrss survives fork and exec and so includes the parent's peak. VmHWM starts afresh.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return _maxrss_bytes(resource.RUSAGE_SELF)


def _maxrss_bytes(who: int) -> int:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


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
