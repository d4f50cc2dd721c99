"""Settings for Azure Blob Storage, from adlfs' options and the environment."""

from __future__ import annotations

from shoal._stores.options import Options, Settings, checked_endpoint, environment

_CREDENTIALS = ("account_key", "sas_token", "tenant_id", "client_id", "client_secret", "connection_string")
_IN_CONNECTION_STRINGS = {
    "accountname": "account_name",
    "accountkey": "account_key",
    "sharedaccesssignature": "sas_token",
    "blobendpoint": "endpoint",
}


def settings(options: Options) -> Settings:
    account, is_anonymous = options.take("account_name"), options.take("anon")
    found = {name: value for name in _CREDENTIALS if (value := options.take(name))}
    options.refuse_the_rest()
    if is_anonymous and found:
        raise ValueError("storage_options has both anon=True and credentials")
    if not (is_anonymous or found):
        found = {
            name: environment(f"AZURE_STORAGE_{name.upper()}", f"AZURE_{name.upper()}")
            for name in (*_CREDENTIALS, "federated_token_file")
        }
    found |= _parse(found.pop("connection_string", None) or "")
    account = found.get("account_name") or account or environment("AZURE_STORAGE_ACCOUNT_NAME")
    if not account:
        raise ValueError("Azure needs account_name or connection_string in storage_options")
    return found | {"account_name": account, "skip_signature": bool(is_anonymous)}


def _parse(connection_string: str) -> Settings:
    pairs = (field.strip().partition("=") for field in connection_string.split(";"))
    fields = {name.lower(): value for name, _, value in pairs}
    found = {ours: fields[name] for name, ours in _IN_CONNECTION_STRINGS.items() if name in fields}
    if "endpointsuffix" in fields:
        scheme = fields.get("defaultendpointsprotocol", "https")
        found.setdefault(
            "endpoint", f"{scheme}://{found.get('account_name')}.blob.{fields['endpointsuffix']}"
        )
    checked_endpoint(found.get("endpoint"))
    return found
