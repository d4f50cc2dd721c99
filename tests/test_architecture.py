"""The manual's claims that a test can check."""

import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_crates_depend_only_on_those_below_them_in_the_table():
    rows = re.findall(
        r"^\| (`crates/.*?) \|", (ROOT / "docs/architecture.md").read_text(), flags=re.MULTILINE
    )
    level = {name: depth for depth, row in enumerate(rows) for name in re.findall(r"crates/(\w+)", row)}
    manifests = {
        path.parent.name: tomllib.loads(path.read_text()) for path in ROOT.glob("crates/*/Cargo.toml")
    }
    assert set(level) == set(manifests)
    for name, manifest in manifests.items():
        ours = [
            other.removeprefix("shoal-") for other in manifest["dependencies"] if other.startswith("shoal")
        ]
        assert all(level[other] > level[name] for other in ours), name
        assert ("pyo3" in manifest["dependencies"]) == (name == "python")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("README.md", "Makefile", "orders-1.csv"):
        Path(name).write_text("city,price\nOslo,3.5\nRome,2\n")
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), flags=re.DOTALL):
        exec(example, scope)  # noqa: S102
    assert "shoal" in scope or "dd" in scope
