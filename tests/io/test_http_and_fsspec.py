"""Web servers, and the protocols that go through fsspec."""

import gzip
import sys
import traceback
import zipfile

import fsspec
import pandas as pd
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from pandas.testing import assert_frame_equal
from werkzeug import Request, Response

import shoal.dataframe as dd
from s3_server import serving
from shoal._files import find, open_file

ROWS = pd.DataFrame({"n": range(500), "city": ["Oslo", "Rome"] * 250})
CSV = ROWS.to_csv(index=False).encode()
FILES = {"a b.csv": CSV, "t.csv.gz": gzip.compress(CSV), "t.parquet": ROWS.to_parquet(), "empty": b""}
HIDDEN = "hunter2"


@Request.application
def _site(request):
    _, manner, name = request.path.split("/")
    is_let_in = {
        "signed": request.method == "GET" and request.query_string == f"sig={HIDDEN}%2F".encode(),
        "private": request.authorization and request.authorization.password == f"{HIDDEN}@",
        "keyed": request.headers.get("X-Key") == HIDDEN,
    }.get(manner, True)
    if not is_let_in or name not in FILES:
        return Response(f"{request.url} {request.authorization}", 404 if is_let_in else 403)
    if manner == "moved":
        return Response(status=302, headers={"Location": f"/ranges/{name}"})
    if manner in ("whole", "chunked"):
        return Response(FILES[name] if manner == "whole" else iter([FILES[name]]))
    return Response(FILES[name]).make_conditional(request, True, len(FILES[name]))


@pytest.fixture(scope="module")
def site():
    with serving(_site) as url:
        yield url


@pytest.mark.parametrize("manner", ["ranges", "whole", "chunked", "moved"])
def test_servers_with_and_without_ranges(site, manner):
    assert_frame_equal(dd.read_csv(f"{site}/{manner}/a%20b.csv", blocksize=1000).compute(), ROWS)
    assert_frame_equal(dd.read_csv(f"{site}/{manner}/t.csv.gz").compute(), ROWS)
    assert_frame_equal(dd.read_parquet(f"{site}/{manner}/t.parquet").compute(), ROWS)
    assert open_file(*find(f"{site}/{manner}/empty")).read() == b""
    with pytest.raises(FileNotFoundError, match="404"):
        dd.read_csv(f"{site}/{manner}/nothing.csv")


def test_secrets_in_urls_are_sent_and_never_shown(site, capsys):
    private = site.replace("://", f"://me:{HIDDEN}%40@")
    for url, options in [
        (f"{site}/signed/t.csv.gz?sig={HIDDEN}%2F", None),
        (f"{private}/private/t.csv.gz", None),
        (f"{site}/keyed/t.csv.gz", {"headers": {"X-Key": HIDDEN}}),
    ]:
        lazy = dd.read_csv(url, include_path_column=True, storage_options=options)
        assert_frame_equal(lazy.compute().drop(columns="path"), ROWS)
        assert HIDDEN not in f"{lazy} {lazy.explain()} {lazy.path.head(1).iloc[0]} {capsys.readouterr().out}"
    with pytest.raises(PermissionError, match=f"{site}/signed/t.csv.gz: access was refused") as caught:
        dd.read_csv(f"{private}/signed/t.csv.gz?sig={HIDDEN}")
    assert HIDDEN not in str(caught.value)


def test_a_web_server_is_not_written_to(site):
    with pytest.raises(OSError, match="can only be read"):
        dd.from_pandas(ROWS).to_parquet(f"{site}/ranges/out")


@pytest.fixture
def memory():
    system = fsspec.filesystem("memory")
    yield system
    system.store.clear()
    system.pseudo_dirs[:] = [""]


def test_fsspec_round_trips(memory, any_scheduler):
    lazy = dd.from_pandas(ROWS, npartitions=2)
    assert lazy.to_csv("memory://t/*.csv", index=False) == ["memory://t/0.csv", "memory://t/1.csv"]
    assert_frame_equal(dd.read_csv("memory://t/*.csv", blocksize=1000).compute(), ROWS)
    lazy.to_parquet("memory://data", partition_on="city")
    lazy[lazy.city == "Oslo"].to_parquet("memory://data", partition_on="city", overwrite=True)
    assert dd.read_parquet("memory://data").n.compute().tolist() == [*range(0, 500, 2)]
    assert memory.ls("data", detail=False) == ["/data/city=Oslo"]
    with pytest.raises(FileNotFoundError):
        dd.read_csv("memory://nothing.csv")


def test_a_chain_of_protocols(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("1.csv", CSV)
        archive.writestr("2.csv", CSV)
    assert len(dd.read_csv(f"zip://*.csv::file://{tmp_path}/all.zip")) == 1000


class _Indiscreet(MemoryFileSystem):
    def info(self, path, **_):
        raise PermissionError(f"cannot log in with {self.storage_options}")


def test_secrets_are_taken_out_of_fsspec_errors():
    fsspec.register_implementation("indiscreet", _Indiscreet, clobber=True)
    with pytest.raises(PermissionError, match="cannot log in") as caught:
        dd.read_csv("indiscreet://t.csv", storage_options={"password": HIDDEN})
    assert HIDDEN not in "".join(traceback.format_exception(caught.value))


def test_other_protocols_need_fsspec(monkeypatch):
    with pytest.raises(ValueError, match="nonsense"):
        dd.read_csv("nonsense://t.csv")
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(ImportError, match="memory:// needs fsspec"):
        dd.read_csv("memory://t.csv")
