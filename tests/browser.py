"""Debian's Chromium, without a window and without a way off this machine."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def open_page(**options):
    """A blank page, whose `problems` collects its console's errors."""
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH; install Debian's package of that name"
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
        page = playwright.chromium.launch(executable_path=program, args=arguments).new_page(**options)
        page.problems = []
        page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        yield page
