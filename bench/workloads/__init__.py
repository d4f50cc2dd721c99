"""Every workload, by name. To add an area, write a module with a `WORKLOADS` list and name it here.

Each measured process imports all of these modules, so they import no third-party library at the top.
"""

from bench.workloads import (
    arrays,
    bags,
    cluster,
    csv,
    csv_write,
    dashboard,
    dates,
    delayed,
    engines,
    map_partitions,
    parquet,
    shuffles,
    small_files,
    spill,
    startup,
    strings,
    timeseries,
    tiny,
    tpch,
    windows,
    with_client,
)

AREAS = (
    csv,
    small_files,
    csv_write,
    parquet,
    strings,
    dates,
    shuffles,
    windows,
    tpch,
    spill,
    timeseries,
    map_partitions,
    tiny,
    delayed,
    cluster,
    engines,
    bags,
    arrays,
    dashboard,
    startup,
)

WORKLOADS = {workload.name: with_client.extended(workload) for area in AREAS for workload in area.WORKLOADS}
