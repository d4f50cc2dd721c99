"""Looks at a dashboard. `browser` and `requests` print a line once they do, and end with their input."""

import http.client
import select
import sys
from urllib.parse import urlsplit

from bench import tasks

POLL_SECONDS = 0.5
# A timer that should fire every 10 ms is late by as long as the page's thread was busy.
WATCH_FOR_STALLS = """() => {
    let last = performance.now();
    window.longest = 0;
    setInterval(() => { longest = Math.max(longest, -last + (last = performance.now())); }, 10);
}"""
BATCH = 50_000


def browser(link: str) -> None:
    from tests.browser import open_page

    with open_page() as page:
        page.goto(link or "about:blank")
        # By then the browser has finished starting.
        page.wait_for_timeout(2000)
        print(flush=True)
        sys.stdin.read()


def requests(link: str) -> None:
    def poll() -> None:
        if link:
            connection.request("GET", "/api/state")
            connection.getresponse().read()

    connection = http.client.HTTPConnection(urlsplit(link).netloc)
    poll()
    print(flush=True)
    # Most jobs are over in less than one period, and must not escape every request.
    pause = POLL_SECONDS / 4
    while not select.select([sys.stdin], [], [], pause)[0]:
        poll()
        pause = POLL_SECONDS


def stall(count: str) -> None:
    """Print the longest that the page did not answer while a cluster ran so many tasks."""
    from shoal.distributed import Client
    from tests.browser import open_page

    with Client(dashboard_address=":0") as client, open_page() as page:
        page.goto(client.dashboard_link)
        page.wait_for_timeout(2000)
        page.evaluate(WATCH_FOR_STALLS)
        for start in range(0, int(count), BATCH):
            client.gather(client.map(tasks.increment, range(start, min(int(count), start + BATCH))))
        page.locator("#progress").get_by_text(f"{int(count):,} / {int(count):,}").wait_for()
        print(page.evaluate("longest") / 1000)


if __name__ == "__main__":
    {"browser": browser, "requests": requests, "stall": stall}[sys.argv[1]](sys.argv[2])
