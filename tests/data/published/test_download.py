"""Downloads, from a server on this machine that cuts transfers short."""

import hashlib
import io
import random
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from voten import VotenError
from voten.config.composer import compose_config
from voten.config.schema import DatasetConfig, FileConfig
from voten.data.published import download
from voten.data.published.catalogue import status
from voten.data.published.finding import obtain
from voten.progress import SILENT, Progress

PIECE = download.CHUNK_BYTES
CONTENT = random.Random(0).randbytes(8 * PIECE).hex().encode()[: 8 * PIECE]
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        server, body = self.server, self.server.files.get(self.path)
        goes_on = server.ranges and self.headers.get("If-Range", server.version) == server.version
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if goes_on else 0
        server.starts.append(start)
        fault = server.faults.pop(0) if server.faults else None
        if body is None or fault == "busy" or start >= len(body):
            self.send_error(404 if body is None else 503 if fault else 416)
            return
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body) - start))
        self.send_header("ETag", server.version)
        self.end_headers()
        self.wfile.write(body[start : start + PIECE] if fault == "cut" else body[start:])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("VOTEN_OFFLINE")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files, server.faults, server.starts, server.ranges, server.version = {"/a": CONTENT}, [], [], True, '"1"'
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def got(server, checksum=CHECKSUM, progress=SILENT):
    config = DatasetConfig("toy", "published", "y", 0.2, files=[FileConfig("a", "train", f"{server.url}/a", checksum)])
    [path] = obtain(config, progress, download=True)
    return path.read_bytes()


def test_four_jobs_fetch_a_file_once_and_show_progress(server):
    updates = []

    class Listener(Progress):
        def update(self, task, done, total, detail=""):
            updates.append((task, done, total))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: got(server, progress=Listener()), range(4))) == {CONTENT}
    assert server.starts == [0]
    assert updates[-1] == ("Downloading a", len(CONTENT), len(CONTENT))


def test_a_download_goes_on_from_where_it_was_cut(server):
    server.faults = ["busy", "cut", "cut", "busy", "cut", "cut"]
    assert got(server) == CONTENT
    assert server.starts == [PIECE * count for count in (0, 0, 1, 2, 2, 3, 4)]


@pytest.mark.parametrize(("change", "start"), [({}, PIECE), ({"ranges": False}, 0), ({"version": '"2"'}, 0)])
def test_a_later_command_goes_on_if_the_server_can_and_its_file_is_the_same(server, change, start):
    server.faults = ["cut", "busy", "busy"]
    with pytest.raises(VotenError, match=r"failed: 503.*Run this again"):
        got(server, checksum=None)
    assert not Path("data/toy/a").exists()
    vars(server).update(change)
    assert got(server, checksum=None) == CONTENT
    assert server.starts[-1] == start


def test_a_part_that_is_already_too_long_is_fetched_anew(server):
    Path("data/toy").mkdir(parents=True)
    Path("data/toy/.a.partial").write_bytes(CONTENT + b"x")
    assert got(server) == CONTENT


def test_a_wrong_file_is_discarded_and_an_absent_one_is_asked_for_once(server):
    server.files["/a"] = CONTENT[::-1]
    with pytest.raises(VotenError, match="checksum"):
        got(server)
    del server.files["/a"]
    with pytest.raises(VotenError, match="404"):
        got(server)
    server.files["/a"] = CONTENT
    assert (got(server), server.starts) == (CONTENT, [0, 0, 0])


def test_offline_the_message_says_which_file_goes_where(server, monkeypatch, tmp_path):
    monkeypatch.setenv("VOTEN_OFFLINE", "1")
    with pytest.raises(VotenError) as refusal:
        got(server)
    assert f"/a at {tmp_path / 'data/toy/a'}" in str(refusal.value)
    assert not server.starts


def test_census_income_comes_from_the_zip_when_the_old_addresses_are_gone(server):
    inner, outer = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=inner, mode="w:gz") as archive:
        for name in ("census-income.names", "census-income.test", "census-income.data"):
            member = tarfile.TarInfo(name)
            member.size = len(name)
            archive.addfile(member, io.BytesIO(name.encode()))
    with zipfile.ZipFile(outer, "w") as archive:
        archive.writestr("census.tar.gz", inner.getvalue())
    server.files["/static/public/117/census+income+kdd.zip"] = outer.getvalue()

    def here(files):
        return [replace(x, url=x.url and f"{server.url}/{x.url.split('/', 3)[3]}") for x in files]

    config = compose_config(["dataset=CI"]).dataset
    config = replace(config, files=here(config.files), archives=here(config.archives))
    assert status(config) == "absent"
    for may_download in (True, False):
        paths = obtain(config, SILENT, download=may_download)
        assert [path.read_text() for path in paths] == ["census-income.data", "census-income.test"]
    assert (status(config), len(server.starts)) == ("present", 2)
    Path("data/CI/census+income+kdd.zip").write_text("spoilt")
    with pytest.raises(VotenError, match="Delete it"):
        obtain(config, SILENT, download=False)


def test_all_absent_files_are_named_at_once(voten):
    Path("data/MR").mkdir(parents=True)
    Path("data/MR/train_plans.csv").touch()
    error = voten.refuses("train", "dataset=MR")
    assert "MR needs train_queries.csv, train_clicks.csv, profiles.csv. Put them in " in error
