"""The dashboard's address and lifetime. The server is the engine's."""

from __future__ import annotations

import os
from typing import Self

from shoal._engine import Server

DEFAULT_ADDRESS = "127.0.0.1:8787"
# Like threads, a dashboard goes on although nothing refers to it.
_serving: dict[Dashboard, Server] = {}


def _host_and_port(address: str | int) -> tuple[str, int]:
    text = str(address).removeprefix("http://").rstrip("/")
    host, _, port = text.rpartition(":") if ":" in text or text.isdecimal() else (text, "", "8787")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"a dashboard's address is like '127.0.0.1:8787' or ':8787', not {address!r}")
    return host.strip("[]") or "127.0.0.1", int(port)


class Dashboard:
    """Serves live views of all that this process and its clusters compute, until it is closed.

    A Client has one already. If the port is taken, the next free one is used, and 0 means any. Without a
    host it listens on loopback; with "0.0.0.0" other machines can open `link`, which then holds `token`.
    """

    def __init__(self, address: str | int = DEFAULT_ADDRESS) -> None:
        (host, port), machine = _host_and_port(address), os.uname().nodename
        try:
            server = Server(host, port, [machine])
        except OSError as error:
            raise OSError(f"cannot serve a dashboard at {address}: {error}") from None
        ip, self.port, is_on_loopback, self.token = server.details()
        name = machine if ip in ("0.0.0.0", "::") else f"[{ip}]" if ":" in ip else ip
        self.link = f"http://{name}:{self.port}/status" + ("" if is_on_loopback else f"?token={self.token}")
        _serving[self] = server

    def close(self) -> None:
        _serving.pop(self, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Dashboard: {self.link if self in _serving else 'closed'}>"

    def _repr_html_(self) -> str:
        from shoal._display import card, link

        return card("Dashboard", {"Link": link(self.link) if self in _serving else "closed"})


def serve_unless_off(address: str | int | None) -> Dashboard | None:
    """For a `dashboard_address`, of which None and False mean no dashboard, and 0 any port."""
    return None if address is None or address is False else Dashboard(address)
