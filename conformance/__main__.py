"""Runs Dask's tests against Shoal, one process for each file, and prints the pass rates."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import uuid

from conformance import report, suite


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", help=f"{', '.join(suite.AREAS)}, or a part of a file's path, or FILE::test")
    add("-k", default="", help="pytest's expression to pick cases by name")
    add("--sample", type=int, metavar="N", help="run at most N cases of each test function")
    add("--failed", action="store_true", help="leave out what passed, was skipped or is excluded")
    add("--timeout", type=int, default=30, help="seconds for each case (30)")
    add("--no-run", action="store_true", help="only print the latest results")
    add("--by-file", action="store_true", help="print a rate for each file")
    add("--failures", action="store_true", help="print the failures, grouped by message")
    add("--tracebacks", action="store_true", help="print a traceback for each function and message")
    add("--skips", action="store_true", help="print why Dask skips cases")
    add("--exclusions", action="store_true", help="print how many cases each reason excludes")
    return parser.parse_args()


def _chosen(targets: list[str], areas: dict[str, list[str]]) -> dict[str, list[str]]:
    """Files, and the names of the tests wanted from each. No names means all."""
    chosen: dict[str, list[str]] = {}
    for target in targets or areas:
        part, _, name = target.partition("::")
        files = areas.get(part) or [file for files in areas.values() for file in files if part in file]
        if not files:
            sys.exit(f"no area or file matches {part!r}")
        for file in files:
            chosen.setdefault(file, []).extend([name] if name else [])
    return chosen


def _run_file(file: str, names: list[str], options: argparse.Namespace, run: str) -> None:
    """Start pytest again after each crash, for as long as that gets further."""
    variables = os.environ | {
        "_CONFORMANCE": json.dumps(vars(options) | {"file": file, "names": names, "run": run}),
        "PYTHONPATH": os.pathsep.join([str(suite.ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]),
        "PYTHONHASHSEED": "0",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [suite.ROOT / "scripts/loopback-only", sys.executable, "-m", "pytest", suite.PACKAGE / file]
    command += ["-c", os.devnull, "--rootdir", suite.PACKAGE, "-k", options.k, "--tb=no", "-q"]
    command += ["-p", "conformance.plugin", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
    command += ["-p", "pytest_timeout", f"--timeout={options.timeout}", "-W", "ignore::pytest.PytestWarning"]
    reached = 0
    while True:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+", errors="replace") as log:
            ended = subprocess.run(
                [*command, "--basetemp", f"{folder}/pytest"],
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=False,
            )
            log.seek(0)
            output = log.read()
        before, reached = reached, sum(result["run"] == run for result in suite.results(file).values())
        if ended.returncode in (0, 1, 5) and "Timeout (" not in output:
            return
        print(f"{file}: pytest ended early\n{output[-1500:]}", file=sys.stderr)
        if reached == before:
            return


def main() -> None:
    options, areas, run = _arguments(), suite.files_by_area(), uuid.uuid4().hex
    chosen = _chosen(options.targets, areas)
    for file, names in () if options.no_run else chosen.items():
        _run_file(file, names, options, run)
    by_file = {
        file: [
            (file, case, result)
            for case, result in suite.results(file).items()
            if not names or {case, case.partition("[")[0]} & set(names)
        ]
        for file, names in chosen.items()
    }
    every = [case for cases in by_file.values() for case in cases]
    shown = [case for case in every if options.no_run or case[2]["run"] == run]
    if options.tracebacks:
        report.print_tracebacks(shown)
    if options.failures:
        report.print_by_message(shown, "failed")
    if options.skips:
        report.print_by_message(shown, "skipped")
    if options.exclusions:
        report.print_exclusions(every)
    by_area = {
        area: [case for file in files for case in by_file.get(file, ())] for area, files in areas.items()
    }
    groups = by_file if options.by_file else {area: cases for area, cases in by_area.items() if cases}
    report.print_rates(groups | ({"total": every} if len(groups) > 1 else {}))


if __name__ == "__main__":
    main()
