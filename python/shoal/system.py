"""What this process may use of the machine."""

from shoal._engine import machine

__all__ = ["CPU_COUNT", "cpu_count"]


def cpu_count() -> int:
    """The cores that this process may use, within its affinity and its cgroup's quota."""
    return machine()[0]


CPU_COUNT = cpu_count()
