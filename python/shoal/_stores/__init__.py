"""Turns a URL and `storage_options` into plain data, with which any process can reach the store.

The environment and credential files are read here, when a plan is made. No message quotes a URL or a value.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from shoal._engine import Location
from shoal._stores import azure, google, s3, web
from shoal._stores.options import Options
from shoal._stores.others import locate_through_fsspec

_BUCKETS = {"s3": s3, "s3a": s3, "gs": google, "gcs": google, "az": azure, "abfs": azure, "abfss": azure}


def locate_url(url: str, storage_options: Mapping[str, Any]) -> Location:
    protocol, _, rest = url.partition("://")
    protocol = protocol.lower()
    if protocol in ("http", "https"):
        return web.locate(url, Options(protocol, storage_options))
    if protocol not in _BUCKETS:
        return locate_through_fsspec(url, storage_options)
    bucket, _, key = rest.partition("/")
    if _BUCKETS[protocol] is azure and (long := re.fullmatch(r"(.+)@(\w+)\.\w+\.core\.windows\.net", bucket)):
        bucket, storage_options = long[1], {**storage_options, "account_name": long[2]}
    if not re.fullmatch(r"[\w.$-]+", bucket):
        raise ValueError(
            f"{protocol}:// must be followed by the plain name of a bucket; credentials go in storage_options"
        )
    settings = _BUCKETS[protocol].settings(Options(protocol, storage_options))
    given = [(name, str(value)) for name, value in settings.items() if value]
    return Location.in_store(f"{protocol}://{bucket}", re.sub("/+", "/", key).strip("/"), given)
