"""The pytest plug-in in the process that runs one file. It picks cases and records how they end."""

from __future__ import annotations

import faulthandler
import json
import os
import random
import resource
from collections import defaultdict
from collections.abc import Generator
from typing import Any

import pytest

from conformance import suite

_ORDERS = json.loads(os.environ["_CONFORMANCE"])
_FILE = _ORDERS["file"]
_WHOLE_FILE = "(the whole file)"
_ERRORS = os.dup(2)
_importorskip = pytest.importorskip


def _import_or_skip(name: str, *args: Any, **kwargs: Any) -> Any:
    """A module that Shoal lacks is a failure, where a missing library is not."""
    if name.partition(".")[0] in ("dask", "distributed"):
        return __import__(name, fromlist=["__name__"])
    return _importorskip(name, *args, **kwargs)


def pytest_configure() -> None:
    pytest.importorskip = _import_or_skip
    # Some cases describe huge arrays, which a fault could try to fill.
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    resource.setrlimit(resource.RLIMIT_DATA, (memory // 2, memory // 2))


def _record(case: str, outcome: str, message: str = "", details: str = "") -> None:
    suite.record(_FILE, case=case, outcome=outcome, message=message, details=details, run=_ORDERS["run"])


def _case(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        suite.record(_FILE, cases=[_WHOLE_FILE])
        _record(_WHOLE_FILE, report.outcome, report.longreprtext.splitlines()[-1], report.longreprtext)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Generator[None]:
    if items:
        suite.record(_FILE, cases=[_case(item) for item in items])
    yield
    known = suite.results(_FILE)
    by_function = defaultdict(list)
    for item in items:
        case, function = _case(item), _case(item).partition("[")[0]
        is_settled = known[case]["outcome"] in ("passed", "skipped") or suite.exclusion(_FILE, case)
        is_named = not _ORDERS["names"] or {case, function} & set(_ORDERS["names"])
        if is_named and not (_ORDERS["failed"] and is_settled):
            by_function[function].append(item)
    chosen = {
        item
        for cases in by_function.values()
        for item in random.Random(0).sample(cases, min(len(cases), _ORDERS["sample"] or len(cases)))
    }
    items[:] = [item for item in items if item in chosen and known[_case(item)]["run"] != _ORDERS["run"]]
    for item in items:
        if item.get_closest_marker("network"):
            item.add_marker(pytest.mark.skip(reason="needs the internet"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, Any]:
    # This stands if nothing replaces it. The second timer ends a case that no signal can interrupt.
    _record(_case(item), "failed", "the process crashed or hung")
    faulthandler.dump_traceback_later(_ORDERS["timeout"] + 10, exit=True, file=_ERRORS)
    try:
        return (yield)
    finally:
        faulthandler.cancel_dump_traceback_later()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
    report = yield
    if hasattr(report, "wasxfail"):
        _record(_case(item), "skipped", "Dask expects it to fail")
    elif report.skipped:
        _record(_case(item), "skipped", report.longrepr[2])
    elif call.excinfo is not None:
        details = str(item._repr_failure_py(call.excinfo, style="short"))
        _record(_case(item), "failed", call.excinfo.exconly()[:1000], details[-6000:])
    elif report.failed:
        _record(_case(item), "skipped", "Dask expects it to fail")
    elif call.when == "call":
        _record(_case(item), "passed")
    return report


@pytest.fixture(params=["disk", "tasks"])
def shuffle_method(request: pytest.FixtureRequest) -> str:
    """Dask's ways to shuffle, which its tests pass on as arguments."""
    return request.param


@pytest.fixture
def xfail(request: pytest.FixtureRequest) -> Any:
    return lambda reason, strict=None: request.applymarker(pytest.mark.xfail(reason=reason))
