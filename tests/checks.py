"""Checkers shared by the tests. Expected answers always come from pandas or plain Python."""

import os
import subprocess
import sys
import textwrap

HANG_GUARD_SECONDS = 60


def run_python(program, **variables):
    """Run `program` in a fresh interpreter and return what it printed."""
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=HANG_GUARD_SECONDS,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()
