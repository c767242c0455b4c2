"""Downloads, from a server on this machine that gives faulty replies."""

import hashlib
import io
import random
import tarfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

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
        server.asked += 1
        fault = server.faults.pop(0) if server.faults else ""
        code = 404 if body is None else fault if isinstance(fault, int) else 200
        self.send_response(code)
        if code == 429:
            self.send_header("Retry-After", "30")
        if code != 200:
            fault, body = "", b"<html>Not the file</html>"
        if "no length" not in fault:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if "cut" in fault else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("VOTEN_OFFLINE")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files, server.faults, server.asked, server.pauses = {"/a": CONTENT}, [], 0, []
        monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(time=time.time, sleep=server.pauses.append))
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
    assert server.asked == 1
    assert ("Downloading a", len(CONTENT), len(CONTENT)) in updates


@pytest.mark.parametrize("checksum", [CHECKSUM, None], ids=["checked", "unchecked"])
@pytest.mark.parametrize("fault", [202, 429, 503, "cut", "cut, no length"])
def test_a_passing_fault_ends_with_the_right_file_and_a_lasting_one_with_none(server, fault, checksum):
    server.faults = [fault] * 20
    with pytest.raises(VotenError, match=r"The download of a failed.*Run this again"):
        got(server, checksum)
    assert not any(path.stat().st_size for path in Path("data/toy").iterdir())
    server.faults = [fault] * 2
    assert got(server, checksum) == CONTENT


def test_the_pause_that_a_server_asks_for_is_kept(server):
    server.faults = [429]
    assert (got(server), server.pauses) == (CONTENT, [30])


@pytest.mark.parametrize("code", [204, 206])
def test_a_reply_that_is_not_the_whole_file_is_never_kept(server, code):
    server.faults = [code]
    with pytest.raises(VotenError, match=f"failed: {code}"):
        got(server, checksum=None)


def test_a_file_of_no_stated_length_is_kept_if_its_checksum_is_right(server):
    server.faults = ["no length"]
    assert (got(server), server.asked) == (CONTENT, 1)


@pytest.mark.parametrize(("size", "asked"), [(1000, 1), (len(CONTENT), 0), (len(CONTENT) + 1, 1)])
def test_what_a_killed_download_left_is_used_only_if_it_is_the_file(server, size, asked):
    Path("data/toy").mkdir(parents=True)
    Path("data/toy/.a.partial").write_bytes((CONTENT + b"x")[:size])
    assert (got(server), server.asked) == (CONTENT, asked)


def test_a_wrong_file_is_discarded_and_an_absent_one_is_asked_for_once(server):
    server.files["/a"] = CONTENT[::-1]
    with pytest.raises(VotenError, match="checksum"):
        got(server)
    del server.files["/a"]
    with pytest.raises(VotenError, match="404"):
        got(server)
    server.files["/a"] = CONTENT
    assert (got(server), server.asked) == (CONTENT, 3)


def test_offline_the_message_says_which_file_goes_where(server, monkeypatch, tmp_path):
    monkeypatch.setenv("VOTEN_OFFLINE", "1")
    with pytest.raises(VotenError) as refusal:
        got(server)
    assert f"/a at {tmp_path / 'data/toy/a'}" in str(refusal.value)
    assert not server.asked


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
    server.faults = [404, "cut, no length", "no length"]
    for may_download in (True, False):
        paths = obtain(config, SILENT, download=may_download)
        assert [path.read_text() for path in paths] == ["census-income.data", "census-income.test"]
    assert (status(config), server.asked) == ("present", 3)
    Path("data/CI/census+income+kdd.zip").write_text("spoilt")
    with pytest.raises(VotenError, match="Delete it"):
        obtain(config, SILENT, download=False)


def test_all_absent_files_are_named_at_once(voten):
    Path("data/MR").mkdir(parents=True)
    Path("data/MR/train_plans.csv").touch()
    error = voten.refuses("train", "dataset=MR")
    assert "MR needs train_queries.csv, train_clicks.csv, profiles.csv. Put them in " in error
