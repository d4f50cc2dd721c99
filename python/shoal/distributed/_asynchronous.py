"""With `asynchronous=True`, what would block inside an event loop gives an awaitable instead."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any


def in_event_loop() -> bool:
    asyncio = sys.modules.get("asyncio")
    return asyncio is not None and asyncio._get_running_loop() is not None


def in_thread(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    import asyncio

    return asyncio.get_running_loop().run_in_executor(None, functools.partial(function, *args, **kwargs))


def blocking(method: Callable[..., Any]) -> Callable[..., Any]:
    """For a method of something with an `asynchronous` attribute, which a keyword can override."""

    @functools.wraps(method)
    def call(self: Any, /, *args: Any, asynchronous: bool | None = None, **kwargs: Any) -> Any:
        if (self.asynchronous if asynchronous is None else asynchronous) and in_event_loop():
            return in_thread(method, self, *args, **kwargs)
        return method(self, *args, **kwargs)

    return call


class Closing:
    """`with`, `async with` and `await`, for something that is ready when made and has `close`."""

    def __enter__(self) -> Any:
        return self

    def __exit__(self: Any, *exception: object) -> None:
        self.close(asynchronous=False)

    async def __aenter__(self) -> Any:
        return self

    async def __aexit__(self: Any, *exception: object) -> None:
        await self.close(asynchronous=True)

    def __await__(self) -> Any:
        return self.__aenter__().__await__()
