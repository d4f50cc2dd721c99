"""Measuring partitions."""

from shoal.sizeof import sizeof


def total_mem_usage(partition):
    return sizeof(list(partition))
