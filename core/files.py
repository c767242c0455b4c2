"""Writing files so that they are whole or absent."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from voten.errors import VotenError

PARTIAL = ".*.partial"  # the pattern of a file that is being written


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block ends well, and disappears if not."""
    if path.exists() and not path.is_file():
        raise VotenError(f"Cannot write {path}: it is not an ordinary file. Give a file name.")
    scratch = path.with_name(PARTIAL.replace("*", uuid.uuid4().hex))
    try:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch.touch()
        except OSError as error:
            raise VotenError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def to_json(values: Any, indent: int | None = None) -> str:
    """Strict JSON: a number that is not finite, such as an undefined score, becomes null."""
    strict = json.loads(json.dumps(values, default=str), parse_constant=lambda _: None)
    return json.dumps(strict, indent=indent)
