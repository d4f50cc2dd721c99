"""What is running and what has run. All of it reads the one event log."""

from shoal.callbacks import Callback
from shoal.diagnostics._dashboard import Dashboard
from shoal.diagnostics._events import Advice, TaskEvent, advice, task_events, write_trace
from shoal.diagnostics._profilers import CacheProfiler, Profiler, ResourceProfiler
from shoal.diagnostics._progress import ProgressBar
from shoal.diagnostics._recordings import get_task_stream, performance_report

__all__ = [
    "Advice",
    "CacheProfiler",
    "Callback",
    "Dashboard",
    "Profiler",
    "ProgressBar",
    "ResourceProfiler",
    "TaskEvent",
    "advice",
    "get_task_stream",
    "performance_report",
    "task_events",
    "write_trace",
]
