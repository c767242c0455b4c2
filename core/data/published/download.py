"""Fetching one file: once however many processes ask, and from where an earlier attempt was cut."""

import time
from collections.abc import Callable
from pathlib import Path

import filelock
import requests
import urllib3

from voten.errors import VotenError
from voten.progress import Progress

PAUSES = (1, 2, 4, 8)  # seconds, after each attempt in a row that brings nothing new
TIMEOUT, CHUNK_BYTES = 30, 1 << 16
PASSING = (408, 416, 429, 500, 502, 503, 504)  # answers after which another attempt may do better


class DownloadError(VotenError):
    """The server did not give the file."""


def fetch(url: str, path: Path, is_right: Callable[[Path], bool] | None, progress: Progress) -> None:
    """The file appears at `path` whole. `is_right` checks its content, where that is known."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        progress.notice(f"Waiting for another process, which is downloading {path.name}.")
        lock.acquire()
    try:
        if path.exists():
            return
        transfer = Transfer(url, path, progress, checked=is_right is not None)
        transfer.complete()
        if is_right and not is_right(transfer.part):
            transfer.discard()
            raise VotenError(
                f"The download of {url} does not have the expected checksum, and was discarded. Try again. "
                "If the publisher has changed the file and you trust it, add dataset.verify=false."
            )
        transfer.part.replace(path)
        transfer.discard()
    finally:
        lock.release()


class Transfer:
    """What has arrived stays in a hidden file. Beside it is the server's name for that version of the file."""

    def __init__(self, url: str, path: Path, progress: Progress, *, checked: bool) -> None:
        self.url, self.name, self.progress, self.checked = url, path.name, progress, checked
        self.part, self.version = (path.with_name(f".{path.name}.{end}") for end in ("partial", "version"))

    @property
    def size(self) -> int:
        return self.part.stat().st_size if self.part.exists() else 0

    def discard(self) -> None:
        self.part.unlink(missing_ok=True)
        self.version.unlink(missing_ok=True)

    def complete(self) -> None:
        furthest, failures = self.size, 0
        while True:
            try:
                self._attempt()
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                failures, furthest = 0 if self.size > furthest else failures, max(furthest, self.size)
                if failures == len(PAUSES) or not _may_pass(error):
                    raise DownloadError(f"The download of {self.name} failed: {error}.") from error
                self.progress.notice(f"The download of {self.name} stopped at {self.size / 1e6:.1f} MB. Trying again.")
                time.sleep(PAUSES[failures])
                failures += 1
            else:
                return

    def _attempt(self) -> None:
        version = self.version.read_text("utf-8") if self.version.exists() else ""
        headers = {"Accept-Encoding": "identity"}
        if self.size and (version or self.checked):  # or else nothing would notice a join of two versions
            headers |= {"Range": f"bytes={self.size}-"} | ({"If-Range": version} if version else {})
        with requests.get(self.url, headers=headers, stream=True, timeout=TIMEOUT) as answer:
            if answer.status_code in (200, 416):  # it sends the whole, or has no such rest
                self.discard()
            answer.raise_for_status()
            if answer.status_code == 200:
                self.version.write_text(answer.headers.get("Last-Modified") or answer.headers.get("ETag", ""), "utf-8")
            rest, done = answer.headers.get("Content-Length", ""), self.size
            total = done + int(rest) if rest.isdigit() else None
            with self.part.open("ab") as file:
                for chunk in answer.raw.stream(CHUNK_BYTES, decode_content=False):
                    done += file.write(chunk)
                    self.progress.update(f"Downloading {self.name}", done, total, f"{done / 1e6:.1f} MB")


def _may_pass(error: Exception) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in PASSING
    return not isinstance(error, ValueError)  # as a bad address is
