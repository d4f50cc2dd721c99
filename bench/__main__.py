"""The command line."""

import argparse
import math
import sys

from bench import report, runner
from bench.workloads import WORKLOADS


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Time Shoal beside its peers. Exits with 1 if an engine fails or answers disagree.",
        epilog="Workloads: " + ", ".join(WORKLOADS),
    )
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="part of a workload's name")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs per engine (default 3)")
    parser.add_argument("--scale", type=float, default=1.0, metavar="S", help="multiplies rows and calls")
    parser.add_argument("--engines", metavar="A,B", help="run only these engines")
    options = parser.parse_intermixed_args()

    if options.repeats < 1 or not 0 < options.scale < math.inf:
        parser.error("--repeats and --scale must be positive")
    for part in options.filters:
        if not any(part in name for name in WORKLOADS):
            parser.error(f"no workload matches {part!r}; the workloads are {', '.join(WORKLOADS)}")
    chosen = [
        workload
        for name, workload in WORKLOADS.items()
        if not options.filters or any(part in name for part in options.filters)
    ]
    available = {engine.name for workload in chosen for engine in workload.engines}
    engines = set(options.engines.split(",")) if options.engines else available
    if not engines <= available:
        parser.error(f"the engines of these workloads are {', '.join(sorted(available))}")

    report.print_heading(options.repeats, options.scale)
    results: dict[str, list[runner.Outcome]] = {}
    for workload in chosen:
        if outcomes := runner.run(workload, engines, options.repeats, options.scale):
            report.print_workload(workload, outcomes, options.scale)
            results[workload.name] = outcomes
    for suite in dict.fromkeys(workload.suite for workload in chosen if workload.suite):
        members = [workload for workload in WORKLOADS.values() if workload.suite == suite]
        report.print_suite(suite, members, results, options.scale)
    report.print_client_cost(WORKLOADS.values(), results, options.scale)
    return 1 if any(outcome.problem for outcomes in results.values() for outcome in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
