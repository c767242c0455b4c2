"""Fetching one file, once however many processes ask. urllib3 retries, waits as it is told, and checks the length."""

from collections.abc import Callable
from pathlib import Path

import filelock
import requests
import urllib3
from requests.adapters import HTTPAdapter

from voten.errors import VotenError
from voten.progress import Progress

RETRY = urllib3.Retry(4, backoff_factor=1, status_forcelist=[202, 408, 429, 500, 502, 503, 504], retry_after_max=300)
TRANSFERS = 3  # at most, if they are cut short
TIMEOUT, CHUNK_BYTES = 30, 1 << 16


class DownloadError(VotenError):
    """The server did not give the file."""


def fetch(url: str, path: Path, is_right: Callable[[Path], bool] | None, progress: Progress) -> None:
    """The file appears at `path` whole. `is_right` checks its content, where that is known."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part, lock = (path.with_name(f".{path.name}.{end}") for end in ("partial", "lock"))
    progress.update(f"Downloading {path.name}", 0, None)
    with filelock.FileLock(lock):
        if path.exists():
            return
        try:
            if not (is_right and part.exists() and is_right(part)):  # a process was stopped while it checked this
                _fetch_part(url, part, path.name, is_right, progress)
        except VotenError:
            part.unlink(missing_ok=True)
            raise
        part.replace(path)


def _fetch_part(url: str, part: Path, name: str, is_right: Callable[[Path], bool] | None, progress: Progress) -> None:
    for _ in range(TRANSFERS):
        try:
            whole = _transfer(url, part, name, progress)
        except requests.RequestException as error:
            raise DownloadError(f"The download of {name} failed: {error}.") from error
        except urllib3.exceptions.HTTPError:  # it was cut short
            continue
        if is_right(part) if is_right else whole:
            return
        if whole:
            raise VotenError(
                f"The download of {url} is not the published file, by its checksum or its form, and was discarded. "
                "Try again. If the publisher has changed the file and you trust it, add dataset.verify=false."
            )
    raise DownloadError(f"The download of {name} failed: in {TRANSFERS} attempts, no file came that was surely whole.")


def _transfer(url: str, part: Path, name: str, progress: Progress) -> bool:
    """Whether the server marked the file's end. If it only hung up, the file may be cut."""
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        answer = session.get(url, headers={"Accept-Encoding": "identity"}, stream=True, timeout=TIMEOUT)
        if answer.status_code != 200:
            raise requests.HTTPError(f"{answer.status_code} {answer.reason}")
        total = answer.raw.length_remaining
        with answer, part.open("wb") as file:
            for chunk in answer.raw.stream(CHUNK_BYTES, decode_content=False):
                file.write(chunk)
                progress.update(f"Downloading {name}", file.tell(), total, f"{file.tell() / 1e6:.1f} MB")
        return total is not None or answer.raw.chunked
