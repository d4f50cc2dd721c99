"""Settings for Google Cloud Storage, from gcsfs' options and the environment."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from shoal._stores.options import Options, Settings, checked_endpoint, environment


def settings(options: Options) -> Settings:
    token, is_anonymous = options.take("token"), options.take("anon")
    endpoint = options.take("endpoint_url") or environment("STORAGE_EMULATOR_HOST")
    # gcsfs needs the project only to list and make buckets, so it cannot change what is read or written.
    options.take("project")
    options.refuse_the_rest()
    if is_anonymous and token not in (None, "anon"):
        raise ValueError("storage_options has both anon=True and a token")
    return {"base_url": checked_endpoint(endpoint)} | _credentials("anon" if is_anonymous else token)


def _credentials(token: Any) -> Settings:
    if isinstance(token, Mapping):
        return {"service_account_key": json.dumps(dict(token))}
    if token in (None, "google_default"):
        return {"application_credentials": environment("GOOGLE_APPLICATION_CREDENTIALS")}
    if token == "anon":
        return {"skip_signature": True}
    if not isinstance(token, (str, os.PathLike)) or token in ("browser", "cache", "cloud"):
        raise NotImplementedError(
            "token must be 'anon', 'google_default', an access token, a file of credentials, "
            "or a service account's key as a dict"
        )
    path = os.path.expanduser(token)
    if isinstance(token, os.PathLike) or path.endswith(".json") or os.path.exists(path):
        return {"application_credentials": os.path.abspath(path)}
    return {"bearer_token": token}
