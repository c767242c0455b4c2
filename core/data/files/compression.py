"""Opening a file by what it holds, whatever its name says."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, FileIO
from pathlib import Path
from typing import IO
from zipfile import ZipFile, is_zipfile

from xopen import xopen

from voten.errors import VotenError


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with nameless(path) as file, unpacked(file) as stream:
        yield stream


def nameless(path: Path) -> IO[bytes]:
    """xopen would go by the name, if it saw one."""
    file = FileIO(path)
    file.name = ""
    return BufferedReader(file)


@contextmanager
def unpacked(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A zip archive of one file stands for that file. Whatever a reader raises on damage becomes an `OSError`."""
    try:
        names = ZipFile(file).namelist() if is_zipfile(file) else []
        names = [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX")]
        file.seek(0)
        with ZipFile(file).open(names[0]) if len(names) == 1 else xopen(file, "rb", threads=0) as stream:
            yield stream
    except (VotenError, UnicodeError, MemoryError):
        raise
    except Exception as error:
        raise OSError(str(error)) from error
