"""The page, in a browser."""

import time

import pandas as pd
import pytest
from playwright.sync_api import expect

import shoal
import shoal.dataframe as dd
from browser import open_page
from shoal.distributed import Client, Event, performance_report, wait

MARKUP = 'a</script><img src=x onerror="document.title=1"><!--'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def page():
    with open_page() as page:
        yield page


def pass_gate(gate):
    Event(gate).wait()


def refuse(text):
    raise ValueError(text)


def test_a_job_is_seen_as_it_runs(page):
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=":0") as client:
        page.goto(client.dashboard_link)
        expect(page.locator("#summary")).to_have_text("Idle")
        futures = client.map(pass_gate, ["first"] * 3 + ["second"] * 2, pure=False)
        progress, stream = page.locator("#progress"), page.locator("#stream canvas")
        expect(progress).to_contain_text("0 / 5")
        expect(page.locator("#running")).to_contain_text("pass_gate  " + __file__)
        expect(page.locator("#workers")).to_contain_text("worker 1")
        Event("first").set()
        expect(progress).to_contain_text("3 / 5")
        expect(stream).to_have_attribute("data-tasks", "3")
        Event("second").set()
        wait(futures)
        expect(stream).to_have_attribute("data-tasks", "5")

        wait(client.submit(refuse, MARKUP))
        traceback = page.locator("#failures pre")
        expect(traceback).to_be_hidden()
        page.click("#failures summary")
        expect(traceback).to_be_visible()
        expect(traceback).to_contain_text("raise ValueError(text)")
        expect(traceback).to_contain_text(MARKUP)

        dd.from_pandas(pd.DataFrame({MARKUP: [1, 2, 2], "x": 1})).groupby(MARKUP).x.sum().compute()
        expect(page.locator("#plan")).to_contain_text(f"aggregate sum(x) by {MARKUP}")
        assert (page.title(), page.problems) == ("Shoal", [])
        page.goto("about:blank")


def test_a_report_needs_no_server_and_holds_only_its_block(page, tmp_path):
    def task(name):
        function = lambda: time.sleep(0.01)  # noqa: E731
        function.__name__ = name
        return shoal.delayed(function)()

    task("earlier").compute()
    with pytest.raises(ValueError), performance_report(tmp_path / "report.html"):
        task(MARKUP).compute()
        shoal.delayed(refuse)("/* code */ " + MARKUP).compute()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#progress")).to_contain_text(MARKUP)
    expect(page.locator("#failures")).to_contain_text("ValueError: /* code */ " + MARKUP)
    expect(page.locator("#stream canvas")).to_have_attribute("data-tasks", "2")
    expect(page.locator("main")).not_to_contain_text("earlier")

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.click("#theme")
    assert background() != light
    assert (page.title(), page.problems, len(requests)) == ("Shoal", [], 1)


def test_a_report_in_a_missing_folder_is_refused_before_the_work(tmp_path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        performance_report(tmp_path / "missing" / "report.html").__enter__()
