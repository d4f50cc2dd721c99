"""Getting into a store, failing to, and keeping secrets either way."""

import json
import os
import socket
import traceback
from pathlib import Path

import pandas as pd
import pytest
from werkzeug import Response

import shoal.dataframe as dd
from s3_server import KEY, SECRET, serving
from shoal._files import find, locate
from shoal._stores import azure, google
from shoal._stores.options import Options
from shoal.tokenize import tokenize

HIDDEN = "hunter2"
USES = {
    "file": lambda url, options: dd.read_csv(f"{url}/t.csv", storage_options=options),
    "pattern": lambda url, options: dd.read_json(f"{url}/*.json", storage_options=options),
    "folder": lambda url, options: dd.read_parquet(f"{url}/data", storage_options=options),
    "write": lambda url, options: dd.from_dict({"n": [1]}, 1).to_csv(f"{url}/*.csv", storage_options=options),
}


def told(caught):
    return "".join(traceback.format_exception(caught.value.with_traceback(None)))


def assert_reads(s3, options, url=None):
    s3.put("t.csv", "n\n1\n")
    assert USES["file"](url or s3.url, options).n.compute().tolist() == [1]


def test_the_spellings_of_s3fs(s3):
    nested = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "endpoint_url": s3.endpoint}
    assert_reads(
        s3, {"client_kwargs": nested | {"region_name": "eu-north-1"}, "anon": False, "profile": None}
    )
    assert_reads(s3, s3.options | {"token": "session"}, f"s3a://{s3.name}")


def test_anonymous(s3):
    s3.put("t.csv", "n\n1\n")
    assert len(find(f"{s3.url}/*", {"anon": True, "endpoint_url": s3.endpoint})) == 1


def test_the_environment(s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
    with pytest.raises(PermissionError, match="found no credentials"):
        assert_reads(s3, None)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    assert_reads(s3, None)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "another")
    assert_reads(s3, {"key": KEY, "secret": SECRET})


def test_the_role_of_a_machine(s3, monkeypatch):
    role = {"AccessKeyId": KEY, "SecretAccessKey": SECRET, "Token": "t", "Expiration": "2999-01-01T00:00:00Z"}

    def metadata(environ, start_response):
        answer = json.dumps(role) if environ["PATH_INFO"].endswith("/reader") else "reader"
        return Response(answer)(environ, start_response)

    with serving(metadata) as with_role, serving(Response(status=404)) as without_role:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", with_role)
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        assert_reads(s3, {"endpoint_url": s3.endpoint})
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", without_role)
        with pytest.raises(PermissionError, match="found no credentials"):
            assert_reads(s3, {"endpoint_url": s3.endpoint})


def test_profiles(s3, monkeypatch):
    credentials = Path(os.environ["AWS_SHARED_CREDENTIALS_FILE"])
    credentials.write_text(
        "[default]\naws_access_key_id = another\naws_secret_access_key = x\n"
        f"[work]\naws_access_key_id = {KEY}\naws_secret_access_key = 100%{SECRET}\n"
    )
    Path(os.environ["AWS_CONFIG_FILE"]).write_text(
        f"[default]\nendpoint_url = {s3.endpoint}\n[profile work]\nendpoint_url = {s3.endpoint}\n"
        "[profile sso]\nsso_session = company\n"
    )
    assert_reads(s3, {"profile": "work"})
    with pytest.raises(PermissionError):
        assert_reads(s3, None)
    with pytest.raises(ValueError, match="no AWS profile named 'play'"):
        assert_reads(s3, {"profile": "play"})
    with pytest.raises(NotImplementedError, match="sso_session"):
        assert_reads(s3, {"profile": "sso"})
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert_reads(s3, None)
    credentials.write_text(f"aws_secret_access_key = {HIDDEN}\n")
    with pytest.raises(ValueError, match="not a valid file") as caught:
        assert_reads(s3, None)
    assert HIDDEN not in told(caught)


@pytest.mark.parametrize("use", USES)
def test_a_missing_bucket(s3, use):
    with pytest.raises(FileNotFoundError, match=r"s3://nowhere/.*the bucket does not exist"):
        USES[use]("s3://nowhere", s3.options)


@pytest.mark.parametrize("use", USES)
def test_refused_credentials(s3, use):
    with pytest.raises(PermissionError, match=r"access was refused.*InvalidAccessKeyId") as caught:
        USES[use](s3.url, s3.options | dict.fromkeys(("key", "secret", "token"), HIDDEN))
    assert HIDDEN not in told(caught)
    assert len(s3.requests) <= 2


def test_an_endpoint_that_does_not_listen(s3):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        options = s3.options | {"endpoint_url": f"http://127.0.0.1:{unused.getsockname()[1]}"}
        with pytest.raises(ConnectionError, match="cannot reach the server"):
            USES["file"](s3.url, options)


def test_plans_and_reprs_have_no_secrets(s3, capsys):
    s3.put("t.csv", "n\n1\n")
    s3.put("data/0.parquet", pd.DataFrame({"n": [1]}).to_parquet())
    frames = [USES[use](s3.url, s3.options) for use in ("file", "folder")]
    task = frames[0].to_parquet(f"{s3.url}/out", compute=False, storage_options=s3.options)
    things = [*frames, task, *find(f"{s3.url}/t.csv", s3.options), locate(s3.url, s3.options)]
    shown = repr([things, task.key, [*map(tokenize, things)], [frame.explain() for frame in frames]])
    shown += capsys.readouterr().out
    assert f"read_csv {s3.url}/t.csv" in shown
    assert KEY not in shown and SECRET not in shown


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("s3://b/k", {"secrett": HIDDEN}, "cannot have secrett; it takes anon, profile, key"),
        ("s3://b/k", {"config_kwargs": {"proxies": HIDDEN}}, "cannot have config_kwargs.proxies"),
        ("s3://b/k", {"secret": HIDDEN}, "both an access key and its secret"),
        ("s3://b/k", {"anon": True, "key": "k", "secret": HIDDEN}, "both anon=True and keys"),
        ("s3://b/k", {"anon": True, "endpoint_url": f"http://me:{HIDDEN}@localhost"}, "no credentials in it"),
        (f"s3://me:{HIDDEN}/x@b/k", {"anon": True}, "credentials go in storage_options"),
        (f"http://me:{HIDDEN}/x@localhost/k", None, "percent-encoded"),
        (f"http://localhost/*.csv?sig={HIDDEN}", None, "cannot be listed"),
        ("gs://b/k", {"token": "browser"}, "token must be"),
        ("az://b/k", {"credential": HIDDEN}, "cannot have credential"),
        ("local.csv", {"secret": HIDDEN}, "no use with the local path"),
    ],
)
def test_options_are_honoured_or_refused(s3, url, options, message):
    with pytest.raises((ValueError, NotImplementedError), match=message) as caught:
        locate(url, options)
    assert HIDDEN not in told(caught)


def test_the_spellings_of_gcsfs_and_adlfs():
    assert google.settings(Options("gs", {"token": "anon"}))["skip_signature"]
    assert google.settings(Options("gs", {"token": "/k.json"}))["application_credentials"] == "/k.json"
    assert google.settings(Options("gs", {"token": {"a": 1}}))["service_account_key"] == '{"a": 1}'
    text = "DefaultEndpointsProtocol=https;AccountName=me;AccountKey=YQ==;EndpointSuffix=example"
    assert azure.settings(Options("az", {"connection_string": text})) == {
        "account_name": "me",
        "account_key": "YQ==",
        "endpoint": "https://me.blob.example",
        "skip_signature": False,
    }


def test_google_lists_as_s3_does(s3):
    s3.put("a/t.csv", "n\n1\n")
    (file,) = find(f"gs://{s3.name}/a/*.csv", {"token": "anon", "endpoint_url": s3.endpoint})
    assert (file.path, file.size) == (f"gs://{s3.name}/a/t.csv", 4)
