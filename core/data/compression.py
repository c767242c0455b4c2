"""Opening a file by what it holds, whatever its name says."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, cast

UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error)  # what a cut or damaged file raises
OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def magic(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(8)


def open_bytes(path: Path) -> IO[bytes]:
    """The file's uncompressed bytes."""
    start = magic(path)
    opener = next((opener for mark, opener in OPENERS.items() if start.startswith(mark)), open)
    return cast(IO[bytes], opener(path, "rb"))
