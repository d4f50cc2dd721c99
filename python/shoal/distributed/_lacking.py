"""What Dask's clients, clusters and futures can do and Shoal's cannot, with what to use instead."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

_ADVICE = {
    "a finished call is not kept; pass retries=, or release() the future and submit again": "retry",
    "workers print to the output of the program that started the cluster": (
        "forward_logging unforward_logging get_logs get_scheduler_logs get_worker_logs"
    ),
    "use scheduler_info() and shoal.diagnostics.task_events()": (
        "call_stack dump_cluster_state nbytes processing profile story"
    ),
    "read the topic with get_events()": "subscribe_topic unsubscribe_topic",
    "no worker holds values, so there are none to manage": "amm",
    "it has no event loop; pass asynchronous=True and await its methods": "loop sync",
    "other programs connect with the cluster's scheduler_address": "write_scheduler_file",
    "the scheduler is no Python object; use scheduler_info()": (
        "scheduler register_scheduler_plugin unregister_scheduler_plugin"
    ),
    "use scale()": "scale_up scale_down start_worker",
}


class Lacking:
    __slots__ = ()

    if not TYPE_CHECKING:  # The checker would take any name for an attribute.

        def __getattr__(self, name: str) -> NoReturn:
            advice = "".join(f": {text}" for text, names in _ADVICE.items() if name in names.split())
            raise AttributeError(f"Shoal's {type(self).__name__} has no attribute {name!r}{advice}")
