"""The architecture page's claims that a test can check."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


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
