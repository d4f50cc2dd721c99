"""Runs a workload's engines in turns, and checks their answers against each other."""

import json
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from bench import REPOSITORY
from bench.child import Measurement
from bench.datasets import Files
from bench.digest import Digest, digest
from bench.workload import Engine, Workload, is_peer

# A run this long is not repeated: noise is a small part of it.
SINGLE_RUN_SECONDS = 12


@dataclass
class Outcome:
    """All the runs of one engine on one workload."""

    engine: Engine
    runs: list[Measurement] = field(default_factory=list)
    problem: str | None = None

    @property
    def seconds(self) -> float:
        return min(run.seconds for run in self.runs)

    @property
    def peak_megabytes(self) -> float | None:
        """The worst of the runs, since a ceiling has to hold every time."""
        return max((run.peak_bytes / 1e6 for run in self.runs if run.peak_bytes), default=None)

    @property
    def resident_megabytes(self) -> tuple[float, float] | None:
        """Early and at the end, in the run that grew most."""
        pairs = (run.resident_bytes for run in self.runs if run.resident_bytes)
        megabytes = [(early / 1e6, last / 1e6) for early, last in pairs]
        return max(megabytes, key=lambda pair: pair[1] / pair[0], default=None)


def run(workload: Workload, engine_names: Collection[str], repeats: int, scale: float) -> list[Outcome]:
    outcomes = [Outcome(engine) for engine in workload.engines if engine.name in engine_names]
    if not outcomes:
        return []
    argument = workload.input.prepare(scale) if workload.input else None
    if isinstance(workload.input, Files):
        _load_into_page_cache(Path(str(argument)))
    # Taking turns spreads the machine's slow spells over all the engines.
    for _ in range(repeats):
        for outcome in outcomes:
            if not outcome.problem and (not outcome.runs or outcome.seconds <= SINGLE_RUN_SECONDS):
                _run_once(workload, outcome, argument)
    _check_answers(outcomes, digest(workload.expected(argument)) if workload.expected else None)
    return outcomes


def _load_into_page_cache(path: Path) -> None:
    """Otherwise the first engine alone would wait for the disk."""
    buffer = bytearray(1 << 20)
    for member in filter(Path.is_file, [path, *path.rglob("*")]):
        with member.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def _run_once(workload: Workload, outcome: Outcome, argument: object) -> None:
    command = [sys.executable, "-m", "bench.child", workload.name, outcome.engine.name, json.dumps(argument)]
    child = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    if child.returncode == 0:
        outcome.runs.append(Measurement.from_json(child.stdout.splitlines()[-1]))
    else:
        print(child.stderr, end="", file=sys.stderr)
        outcome.problem = f"FAILED with exit status {child.returncode}"


def _check_answers(outcomes: list[Outcome], expected: Digest | None) -> None:
    finished = [outcome for outcome in outcomes if not outcome.problem]
    if not finished:
        return
    if expected is None:
        reference = next((outcome for outcome in finished if is_peer(outcome.engine)), finished[0])
        source, expected = reference.engine.name, reference.runs[0].answer
    else:
        source = "the expected answer"
    for outcome in finished:
        for measurement in outcome.runs:
            if difference := measurement.answer.difference(expected):
                outcome.problem = f"DISAGREES with {source}: {difference}"
