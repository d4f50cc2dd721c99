"""The table of results, printed a workload at a time."""

import os
import platform
from collections.abc import Iterator

from bench.runner import Outcome
from bench.workload import SHOAL, Bounds, Calls, Workload, is_peer


def print_heading(repeats: int, scale: float) -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.")
    print(f"Best time and highest peak of up to {repeats} runs. Speed is relative to the fastest peer.")
    if scale != 1:
        print(f"Scale {scale:g}: floors and targets are judged at scale 1 only.")
    print()
    _print_row("workload", "engine", "seconds", "peak MB", "speed", "")


def print_workload(workload: Workload, outcomes: list[Outcome], scale: float) -> None:
    peers = [outcome for outcome in outcomes if is_peer(outcome.engine) and not outcome.problem]
    fastest_peer = min((peer.seconds for peer in peers), default=None)
    seconds = {outcome.engine.name: outcome.seconds for outcome in outcomes if not outcome.problem}
    print()
    for outcome in outcomes:
        title = workload.name if outcome is outcomes[0] else ""
        if outcome.problem:
            _print_row(title, outcome.engine.name, "-", "-", "-", outcome.problem)
            continue
        speedup = fastest_peer / outcome.seconds if fastest_peer else None
        _print_row(
            title,
            outcome.engine.name,
            f"{outcome.seconds:.4f}",
            f"{outcome.peak_megabytes:.0f}" if outcome.peak_megabytes else "-",
            f"{speedup:.2f}x" if speedup else "-",
            "; ".join(_notes(workload, outcome, speedup, seconds, scale)),
        )


def _print_row(workload: str, engine: str, seconds: str, peak: str, speed: str, notes: str) -> None:
    print(f"{workload:<22} {engine:<10} {seconds:>8} {peak:>8} {speed:>8}  {notes}".rstrip(), flush=True)


def _notes(
    workload: Workload, outcome: Outcome, speedup: float | None, seconds: dict[str, float], scale: float
) -> Iterator[str]:
    if isinstance(workload.input, Calls):
        yield f"{outcome.seconds / workload.input.prepare(scale) * 1e6:,.1f} us per call"
    if outcome.engine.name != SHOAL:
        return
    judged = scale == 1
    if workload.speedup:
        yield _goals(workload.speedup, "x", speedup if judged else None, higher_is_better=True)
    for name, bounds in workload.speedup_over.items():
        if name in seconds:
            ratio = seconds[name] / outcome.seconds
            goals = _goals(bounds, "x", ratio if judged else None, higher_is_better=True)
            yield f"{ratio:.2f}x the speed of {name}: {goals}"
    for name, bounds in workload.slowdown_over.items():
        if name in seconds:
            ratio = outcome.seconds / seconds[name]
            yield f"{ratio:.2f}x the time of {name}: {_goals(bounds, 'x', ratio if judged else None)}"
    if workload.seconds:
        yield _goals(workload.seconds, " s", outcome.seconds if judged else None)
    if workload.peak_megabytes:
        yield _goals(workload.peak_megabytes, " MB", outcome.peak_megabytes if judged else None)


def _goals(bounds: Bounds, unit: str, value: float | None, higher_is_better: bool = False) -> str:
    def goal(kind: str, bound: float) -> str:
        if value is None:
            return f"{kind} {bound:g}{unit}"
        met = value >= bound if higher_is_better else value <= bound
        return f"{kind} {bound:g}{unit} {'met' if met else 'MISSED'}"

    kinds = {"floor": bounds.floor, "target": bounds.target}
    return ", ".join(goal(kind, bound) for kind, bound in kinds.items() if bound is not None)
