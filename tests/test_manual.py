"""The manual's examples run, its links lead somewhere, and its generated page is current.

An example that needs an outside service is only compiled. Mark it on the line above its fence:

    <!-- needs a Ray cluster -->
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(<!-- needs .*-->\s*)?^```python\n((?s:.*?))^```", re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path):
    """As one program, in a process of its own, with the page's line numbers."""
    text, program = page.read_text(), ""
    for example in EXAMPLE.finditer(text):
        compile(example[2], page.name, "exec")
        if not example[1]:
            program += "\n" * (text.count("\n", 0, example.start(2)) - program.count("\n")) + example[2]
    for name in ("README.md", "Makefile", "orders-1.csv"):
        (tmp_path / name).write_text("city,price\nOslo,3.5\nRome,2\n")
    (tmp_path / "examples.py").write_text(program)
    ran = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, ran.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]+\.md|(?=#))#?([\w-]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            if not target.exists() or anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_compatibility_page_is_current():
    written = subprocess.check_output([sys.executable, "-m", "scripts.compatibility"], cwd=ROOT, text=True)
    assert written == (ROOT / "docs/compatibility.md").read_text(), "run `make compatibility`"
