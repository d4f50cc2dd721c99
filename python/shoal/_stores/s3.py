"""Settings for S3, from s3fs' options, the environment and the AWS profiles, in that order."""

from __future__ import annotations

import configparser
import os

from shoal._stores.options import Options, Settings, checked_endpoint, environment

_KEYS = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
_CONTAINER = (
    "aws_container_credentials_relative_uri",
    "aws_container_credentials_full_uri",
    "aws_container_authorization_token_file",
)
_WEB_IDENTITY = ("aws_web_identity_token_file", "aws_role_arn", "aws_role_session_name")
_UNSUPPORTED_IN_PROFILES = ("role_arn", "credential_process", "sso_session", "sso_start_url")


def settings(options: Options) -> Settings:
    is_anonymous, profile_name = options.take("anon"), options.take("profile")
    keys = [
        options.take("key", "username", "client_kwargs.aws_access_key_id"),
        options.take("secret", "password", "client_kwargs.aws_secret_access_key"),
        options.take("token", "client_kwargs.aws_session_token"),
    ]
    endpoint = options.take("endpoint_url", "client_kwargs.endpoint_url")
    region, verify = options.take("client_kwargs.region_name"), options.take("client_kwargs.verify")
    others = {
        "request_payer": bool(options.take("requester_pays")),
        "server_side_encryption": options.take("s3_additional_kwargs.ServerSideEncryption"),
        "sse_kms_key_id": options.take("s3_additional_kwargs.SSEKMSKeyId"),
        "allow_invalid_certificates": verify is False,
    }
    uses_ssl = options.take("use_ssl", "client_kwargs.use_ssl")
    options.refuse_the_rest()
    if verify not in (None, True, False):
        raise NotImplementedError("verify must be True or False; set SSL_CERT_FILE to use other certificates")
    if is_anonymous and any(keys):
        raise ValueError("storage_options has both anon=True and keys")

    profile = _profile(profile_name or environment("AWS_PROFILE", "AWS_DEFAULT_PROFILE"))
    endpoint = (
        endpoint or environment("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL") or profile.get("endpoint_url")
    )
    # As in boto3, an endpoint's own scheme decides.
    if uses_ssl is False and not endpoint:
        raise NotImplementedError("use_ssl=False needs an endpoint_url")
    others["endpoint"] = checked_endpoint(endpoint)
    others["region"] = region or environment("AWS_REGION", "AWS_DEFAULT_REGION") or profile.get("region")
    if is_anonymous:
        return others | {"skip_signature": True}
    return others | (_static(keys, "storage_options") or _ambient(profile, is_chosen=bool(profile_name)))


def _static(keys: list[str | None], source: str) -> Settings:
    if any(keys) and not (keys[0] and keys[1]):
        raise ValueError(f"{source} must have both an access key and its secret, or neither")
    return dict(zip(_KEYS, keys, strict=True)) if any(keys) else {}


def _from_environment(names: tuple[str, ...]) -> Settings:
    return {name: value for name in names if (value := environment(name.upper()))}


def _ambient(profile: dict[str, str], is_chosen: bool) -> Settings:
    if not is_chosen:
        if environment("AWS_ACCESS_KEY_ID"):
            return _static([environment(name.upper()) for name in _KEYS], "the environment")
        if environment("AWS_WEB_IDENTITY_TOKEN_FILE"):
            return _from_environment(_WEB_IDENTITY)
    if unsupported := [name for name in _UNSUPPORTED_IN_PROFILES if name in profile]:
        raise NotImplementedError(
            f"an AWS profile with {unsupported[0]} is not supported; put its keys in the environment with "
            "`aws configure export-credentials --format env`"
        )
    found = _static([*map(profile.get, _KEYS)], "an AWS profile") or _from_environment(_CONTAINER)
    if not found and (environment("AWS_EC2_METADATA_DISABLED") or "").lower() == "true":
        raise PermissionError(
            "found no credentials for S3; pass key and secret or a profile in storage_options, "
            "or anon=True for public data"
        )
    return found or {
        "metadata_endpoint": (environment("AWS_EC2_METADATA_SERVICE_ENDPOINT") or "").rstrip("/")
    }


def _profile(name: str | None) -> dict[str, str]:
    own = name or "default"
    sections = [
        _section(
            environment("AWS_CONFIG_FILE") or "~/.aws/config", own if own == "default" else f"profile {own}"
        ),
        _section(environment("AWS_SHARED_CREDENTIALS_FILE") or "~/.aws/credentials", own),
    ]
    if own != "default" and sections == [None, None]:
        raise ValueError(f"there is no AWS profile named {name!r}")
    return {key: value for section in sections for key, value in (section or {}).items()}


def _section(path: str, name: str) -> dict[str, str] | None:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read(os.path.expanduser(path), "utf-8-sig")
    except (configparser.Error, UnicodeError):
        # The parser's message quotes the line.
        raise ValueError(f"{path} is not a valid file of AWS profiles") from None
    return dict(parser[name]) if name in parser else None
