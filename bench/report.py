"""The table of results, printed a workload at a time."""

import os
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import geometric_mean

from bench.runner import Outcome
from bench.workload import CLIENT_SLOWDOWN, SHOAL, SHOAL_CLIENT, Bounds, Calls, Suite, Workload, is_peer


def print_heading(repeats: int, scale: float) -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.")
    print(f"Best time and highest peak of up to {repeats} runs. Speed is relative to the fastest peer.")
    print("A peak includes the workers' peaks. It is left out where those cannot be added up.")
    if scale != 1:
        print(f"Scale {scale:g}: floors and targets are judged at scale 1 only.")
    print()
    _print_row("workload", "engine", "seconds", "peak MB", "speed", "")


def print_workload(workload: Workload, outcomes: list[Outcome], scale: float) -> None:
    peers = [outcome for outcome in outcomes if is_peer(outcome.engine) and not outcome.problem]
    fastest_peer = min((peer.seconds for peer in peers), default=None)
    seconds = _seconds(outcomes)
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
            "; ".join(
                filter(None, [*_notes(workload, outcome, speedup, seconds, scale), outcome.runs[0].remark])
            ),
        )


def print_suite(
    suite: Suite, members: Sequence[Workload], outcomes: Mapping[str, list[Outcome]], scale: float
) -> None:
    """Sum up those of the suite's `members` that have `outcomes`, which are by the workload's name."""
    timings = [_seconds(outcomes.get(member.name, [])) for member in members]
    peers = dict.fromkeys(engine.name for member in members for engine in member.engines if is_peer(engine))
    speedups = {
        peer: [seconds[peer] / seconds[SHOAL] for seconds in timings if {peer, SHOAL} <= seconds.keys()]
        for peer in peers
    }
    means = {peer: geometric_mean(ratios) for peer, ratios in speedups.items() if ratios}
    if not means:
        return
    print(f"\n{suite.name}, by geometric mean:")
    for peer, mean in means.items():
        print(f"  {mean:.2f}x the speed of {peer}, on {len(speedups[peer])} of {len(members)} workloads")
    # A workload or a peer that is left out could be the one that Shoal loses to.
    judged = scale == 1 and all(len(ratios) == len(members) for ratios in speedups.values())
    worst = min(means.values())
    goals = _goals(suite.speedup, "x", worst if judged else None, higher_is_better=True)
    print(f"  {worst:.2f}x the speed of the fastest peer: {goals}", flush=True)


def print_client_cost(
    workloads: Iterable[Workload], outcomes: Mapping[str, list[Outcome]], scale: float
) -> None:
    """Sum up what a Client costs on those `workloads` that have `outcomes`, which are by name."""
    members = [each for each in workloads if any(engine.name == SHOAL_CLIENT for engine in each.engines)]
    slowdowns = (_client_slowdown(_seconds(outcomes.get(member.name, []))) for member in members)
    ratios = [ratio for ratio in slowdowns if ratio]
    if not ratios:
        return
    mean = geometric_mean(ratios)
    goals = _goals(CLIENT_SLOWDOWN, "x", mean if scale == 1 and len(ratios) == len(members) else None)
    print("\nShoal with a Client, by geometric mean:")
    print(
        f"  {mean:.2f}x its time without, on {len(ratios)} of {len(members)} workloads: {goals}", flush=True
    )


def _client_slowdown(seconds: dict[str, float]) -> float | None:
    return seconds[SHOAL_CLIENT] / seconds[SHOAL] if {SHOAL_CLIENT, SHOAL} <= seconds.keys() else None


def _seconds(outcomes: list[Outcome]) -> dict[str, float]:
    return {outcome.engine.name: outcome.seconds for outcome in outcomes if not outcome.problem}


def _print_row(workload: str, engine: str, seconds: str, peak: str, speed: str, notes: str) -> None:
    print(f"{workload:<22} {engine:<15} {seconds:>8} {peak:>8} {speed:>8}  {notes}".rstrip(), flush=True)


def _notes(
    workload: Workload, outcome: Outcome, speedup: float | None, seconds: dict[str, float], scale: float
) -> Iterator[str]:
    if isinstance(workload.input, Calls):
        yield f"{outcome.seconds / workload.input.prepare(scale) * 1e6:,.1f} us per call"
    judged = scale == 1
    if outcome.engine.name == SHOAL_CLIENT and (ratio := _client_slowdown(seconds)):
        yield f"{ratio:.2f}x the time of {SHOAL}: {_goals(CLIENT_SLOWDOWN, 'x', ratio if judged else None)}"
    if outcome.engine.name != SHOAL:
        return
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
    if workload.memory_growth and outcome.resident_megabytes:
        early, last = outcome.resident_megabytes
        goals = _goals(workload.memory_growth, "x", last / early if judged else None)
        yield f"{early:.0f} MB resident early and {last:.0f} MB at the end, {last / early:.2f}x: {goals}"


def _goals(bounds: Bounds, unit: str, value: float | None, higher_is_better: bool = False) -> str:
    def goal(kind: str, bound: float) -> str:
        if value is None:
            return f"{kind} {bound:g}{unit}"
        met = value >= bound if higher_is_better else value <= bound
        return f"{kind} {bound:g}{unit} {'met' if met else 'MISSED'}"

    kinds = {"floor": bounds.floor, "target": bounds.target}
    return ", ".join(goal(kind, bound) for kind, bound in kinds.items() if bound is not None)
