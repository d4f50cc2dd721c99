"""Every workload, by name. To add an area, write a module with a `WORKLOADS` list and name it here.

Each measured process imports all of these modules, so they import no third-party library at the top.
"""

from bench.workloads import csv, delayed, startup

WORKLOADS = {workload.name: workload for workload in (*csv.WORKLOADS, *delayed.WORKLOADS, *startup.WORKLOADS)}
