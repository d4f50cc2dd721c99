"""The cost of the first import, in an interpreter that has loaded nothing else."""

import sys

from bench.workload import SHOAL, Bounds, Program, Workload


def _importing(module: str) -> Program:
    script = f"from time import perf_counter as now; start = now(); import {module}; print(now() - start)"
    return Program(module, lambda _: [sys.executable, "-c", script])


WORKLOADS = [Workload("import", (_importing(SHOAL), _importing("dask")), speedup=Bounds(2))]
