"""Every workload, by name. To add an area, write a module with a `WORKLOADS` list and name it here.

Each measured process imports all of these modules, so they import no third-party library at the top.
"""

from bench.workloads import (
    csv,
    csv_write,
    dates,
    delayed,
    map_partitions,
    parquet,
    small_files,
    startup,
    strings,
    timeseries,
    tiny,
    tpch,
)

AREAS = (
    csv,
    small_files,
    csv_write,
    parquet,
    strings,
    dates,
    timeseries,
    map_partitions,
    tiny,
    tpch,
    delayed,
    startup,
)

WORKLOADS = {workload.name: workload for area in AREAS for workload in area.WORKLOADS}
