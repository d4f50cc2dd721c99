"""Pass rates, and failures by kind."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import Any

from conformance import suite

Case = tuple[str, str, dict[str, Any]]
"""A file, the name of a case in it, and the result."""


def _rate(passed: int, total: int) -> str:
    return f"{passed}/{total} {passed / total:6.1%}" if total else "-"


def print_rates(groups: dict[str, list[Case]]) -> None:
    width = max(map(len, groups), default=0)
    row = f"{{:{width}}} {{:>20}} {{:>20}} {{:>9}} {{:>16}} {{:>8}}".format
    print(row("", "all cases", "after exclusions", "excluded", "skipped by Dask", "not run"))
    for name, cases in groups.items():
        every = Counter(result["outcome"] for _, _, result in cases)
        left = Counter(result["outcome"] for file, case, result in cases if not suite.exclusion(file, case))
        ran, counted = (each["passed"] + each["failed"] for each in (every, left))
        rates = _rate(every["passed"], ran), _rate(left["passed"], counted)
        print(row(name, *rates, ran - counted, every["skipped"], every["not run"]))


def _kind(message: str) -> str:
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    return re.sub(r"0x[0-9a-f]+|\b\d+(\.\d+)?\b", "N", " | ".join(lines[:2]))[:170]


def print_by_message(cases: list[Case], outcome: str) -> None:
    kinds: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for file, case, result in cases:
        if result["outcome"] == outcome and not suite.exclusion(file, case):
            kinds[_kind(result["message"])][file][case.partition("[")[0]] += 1
    sizes = {kind: sum(names.total() for names in files.values()) for kind, files in kinds.items()}
    for kind in sorted(kinds, key=lambda kind: -sizes[kind]):
        print(f"{sizes[kind]:5} {kind}")
        for file, names in kinds[kind].items():
            print(f"        {file}:", *(name if n == 1 else f"{name}({n})" for name, n in names.items()))


def print_tracebacks(cases: list[Case]) -> None:
    """One for each test function and kind of failure."""
    seen = set()
    for file, case, result in cases:
        if result["outcome"] == "failed" and not suite.exclusion(file, case):
            key = file, case.partition("[")[0], _kind(result["message"])
            if key not in seen:
                seen.add(key)
                print(f"\n=== {file}::{case}\n{result['details'] or result['message']}")


def print_exclusions(cases: list[Case]) -> None:
    reasons: dict[str, list[Case]] = defaultdict(list)
    for file, case, result in cases:
        if reason := suite.exclusion(file, case):
            reasons[reason].append((file, case, result))
    for reason, excluded in reasons.items():
        passing = sum(result["outcome"] == "passed" for _, _, result in excluded)
        print(f"{len(excluded):5} {reason}" + (f" ({passing} of them pass)" if passing else ""))
