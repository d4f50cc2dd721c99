"""Files on web servers."""

from __future__ import annotations

import base64
from urllib.parse import unquote_to_bytes, urlsplit

from shoal._engine import Location
from shoal._stores.options import Options


def locate(url: str, options: Options) -> Location:
    headers = dict(options.take("headers", "client_kwargs.headers") or {})
    options.refuse_the_rest()
    try:
        parts = urlsplit(url)
        is_valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError("the URL's host or port is not valid; a password in it must be percent-encoded")
    if "*" in parts.path:
        raise NotImplementedError("a web server's files cannot be listed; pass a list of URLs, not a pattern")
    if parts.username is not None:
        login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
    key = parts.path.removeprefix("/") + (f"?{parts.query}" if parts.query else "")
    return Location.in_store(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", key, [*headers.items()])
