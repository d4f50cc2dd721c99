"""Prints the compatibility page. With --names, first lists the pinned Dask's public names again."""

import json
import sys
from collections import Counter, defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from scripts.compatibility import places
from scripts.compatibility.probe import DELEGATED, MISSING, NATIVE, UNKNOWN, out_of_the_way, presence, probe
from shoal._redirect._names import DASK_VERSION
from shoal.distributed import Client

HERE = Path(__file__).resolve().parent
KINDS = (NATIVE, DELEGATED, UNKNOWN, MISSING)


def _by_kind(area: str, make: Any, names: list[str], its: Any) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in names:
        is_probed = area in ("Dataframes", "Arrays")
        found[probe(make, name, its, area) if is_probed else presence(make(its), name)].append(name)
    return found


def page(client: Client) -> str:
    names = json.loads((HERE / "dask_names.json").read_text())
    its = places.samples("shoal", client=client, future=client.scatter(1), cluster=client.cluster)
    counts, lines = [f"| Area | {' | '.join(KINDS)} |", "|---|---|---|---|---|"], []
    for area, modules in places.MODULES.items():
        owners = {module: lambda its, module=module: its.module(module) for module in modules.split()}
        lines += ["", f"## {area}", "", "| In | Kind | Names |", "|---|---|---|"]
        total = Counter()
        for place, make in (owners | places.CLASSES.get(area, {})).items():
            found, label = _by_kind(area, make, names[place].split(), its), f"`{place}`"
            for kind in filter(found.get, KINDS):
                lines.append(f"| {label} | {kind} | `{' '.join(found[kind])}` |")
                total[kind], label = total[kind] + len(found[kind]), ""
        counts.append(f"| {area} | {' | '.join(str(total[kind]) for kind in KINDS)} |")
    fields = {"version": DASK_VERSION, "counts": "\n".join(counts), "names": "\n".join(lines[1:])}
    return (HERE / "page.md").read_text().format(**fields)


def main() -> None:
    if sys.argv[1:] == ["--names"]:
        if version("dask") != DASK_VERSION:
            sys.exit(f"the names come from Dask {DASK_VERSION}, but {version('dask')} is installed")
        (HERE / "dask_names.json").write_text(json.dumps(places.names_in_dask(), indent=1) + "\n")
    with out_of_the_way(), Client(processes=False, dashboard_address=None, set_as_default=False) as client:
        text = page(client)
    print(text, end="")


if __name__ == "__main__":
    main()
