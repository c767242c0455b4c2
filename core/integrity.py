"""Whether a run's files can be trusted. The scorer checks them as the commands do."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from voten.errors import VotenError

FORMAT_VERSION = 3
MANIFEST = "manifest.json"


def checksum(name: str, content: bytes) -> str:
    if name.endswith((".json", ".txt")):
        content = content.replace(b"\r\n", b"\n")  # git and Windows change line ends, which is no damage
    return hashlib.sha256(content).hexdigest()


def unchanged(name: str, content: bytes, expected: str | None) -> bytes:
    if expected and checksum(name, content) != expected:
        raise ValueError("it has changed since the run was saved")
    return content


def check_format(folder: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise VotenError(
            f"{folder} has format version {version}, but this voten reads up to version {FORMAT_VERSION}. "
            "Upgrade voten."
        )


@contextmanager
def reading(path: Path, remedy: str = "Copy the run again, or retrain.") -> Iterator[None]:
    """Report whatever goes wrong in the block as damage to this file of a run."""
    try:
        yield
    except Exception as error:
        raise VotenError(f"The run in {path.parent} is damaged: cannot read {path.name} ({error}). {remedy}") from error
