"""Shoal's benchmarks: each workload is timed beside its peers. Run `python -m bench --help`."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
