"""moto's S3 server on loopback, behind a proxy that checks keys and injects faults.

Tests use the fixture `s3`, which `conftest.py` offers to all of them.
"""

import contextlib
import itertools
import logging
import os
import re
import threading
from dataclasses import dataclass

import pytest

KEY, SECRET = "AKIASHOALTEST", "the-secret-of-the-tests"
_BUCKET_NUMBERS = itertools.count()


@contextlib.contextmanager
def serving(application):
    """Serve a WSGI application on loopback, and give its URL."""
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        thread.join()


@dataclass
class Fault:
    pattern: str
    status: int | None
    times: float
    every: int
    seen: int = 0
    injected: int = 0

    def strikes(self, request):
        if self.injected >= self.times or not re.search(self.pattern, request):
            return False
        self.seen += 1
        strikes = (self.seen - 1) % self.every == 0
        self.injected += strikes
        return strikes


class Proxy:
    def __init__(self, application):
        self.application, self.lock = application, threading.Lock()
        self.faults, self.requests = [], []

    def __call__(self, environ, start_response):
        method = "COPY" if "HTTP_X_AMZ_COPY_SOURCE" in environ else environ["REQUEST_METHOD"]
        request = f"{method} {environ['PATH_INFO']}?{environ['QUERY_STRING']}"
        with self.lock:
            self.requests.append(request)
            fault = next((fault for fault in self.faults if fault.strikes(request)), None)
        signed = environ.get("HTTP_AUTHORIZATION", f"Credential={KEY}/")
        if f"Credential={KEY}/" not in signed:
            # Like Amazon's, the answer quotes what it was sent.
            echo = signed + environ.get("HTTP_X_AMZ_SECURITY_TOKEN", "")
            return _refuse(environ, start_response, 403, "InvalidAccessKeyId", echo)
        if fault and fault.status:
            return _refuse(environ, start_response, fault.status, "Injected", "")
        body = b"".join(self.application(environ, start_response))
        return [body[: len(body) // 2] if fault else body]


def _refuse(environ, start_response, status, code, message):
    environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
    start_response(f"{status} {code}", [("Content-Length", str(len(body)))])
    return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]


class Bucket:
    """An empty bucket. Its own methods go straight to moto's memory, so they are quick and meet no faults."""

    def __init__(self, endpoint, proxy):
        from moto.core import DEFAULT_ACCOUNT_ID
        from moto.s3.models import s3_backends

        self.name = f"bucket{next(_BUCKET_NUMBERS)}"
        self.url, self.endpoint = f"s3://{self.name}", endpoint
        self.options = {"key": KEY, "secret": SECRET, "endpoint_url": endpoint}
        self.faults, self.requests = proxy.faults, proxy.requests = [], []
        self._backend = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
        self._bucket = self._backend.create_bucket(self.name, "us-east-1")

    def put(self, key, content):
        self._backend.put_object(self.name, key, content.encode() if isinstance(content, str) else content)

    def objects(self):
        """Every key, with its bytes."""
        return {key: self._bucket.keys[key].value for key in sorted(self._bucket.keys)}

    def open_uploads(self):
        return len(self._bucket.multiparts)

    def fail(self, pattern, status=503, times=float("inf"), every=1):
        """Answer with `status` when `pattern` is in a request's "METHOD /bucket/key?query".

        A copy's method is COPY. With `status=None`, the true answer is cut off halfway.
        """
        self.faults.append(Fault(pattern, status, times, every))
        return self.faults[-1]


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import create_backend_app

    proxy = Proxy(create_backend_app("s3"))
    with serving(proxy) as endpoint:
        yield endpoint, proxy


@pytest.fixture
def s3(s3_server, monkeypatch, tmp_path):
    """A new `Bucket`, with the user's own AWS settings out of sight."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    return Bucket(*s3_server)
