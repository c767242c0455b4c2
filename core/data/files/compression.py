"""Opening a file by what it holds, whatever its name says."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, cast

UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)  # what a cut or damaged file raises
OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def magic(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(8)


def _zipped(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]


def is_zipped_file(path: Path) -> bool:
    """Whether a zip archive holds one file, as a workbook never does."""
    return len(_zipped(path)) == 1


def open_bytes(path: Path) -> IO[bytes]:
    """The file's uncompressed bytes."""
    start = magic(path)
    if start.startswith(b"PK\x03\x04") and len(names := _zipped(path)) == 1:
        return zipfile.ZipFile(path).open(names[0])
    opener = next((opener for mark, opener in OPENERS.items() if start.startswith(mark)), open)
    return cast(IO[bytes], opener(path, "rb"))
