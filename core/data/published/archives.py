"""Taking a data set's files out of a zip or a tar archive, which may itself lie in a zip."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from voten.data.published.cache import built_once, cache_path
from voten.errors import VotenError, listed


def unpacked(archive: Path, names: Sequence[str]) -> list[Path]:
    """The files, in the cache. Each may be compressed or not, whatever its name says."""
    folder = built_once(cache_path(archive.name, [archive], *names), partial(_unpack, archive, names))
    return [folder / name for name in names]


def _unpack(archive: Path, names: Sequence[str], folder: Path) -> None:
    wanted = {name.removesuffix(".gz"): name for name in names}
    try:
        for member, stream in _members(archive):
            if name := wanted.pop(PurePosixPath(member).name.removesuffix(".gz"), None):
                with (folder / name).open("wb") as file:
                    shutil.copyfileobj(stream, file)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise VotenError(f"Cannot unpack {archive}: {error}. Delete it to download it again.") from error
    if wanted:
        raise VotenError(f"{archive} does not hold {listed(wanted)}.")


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if archive.suffix != ".zip":
        with archive.open("rb") as file:
            yield from _tar_members(file)
        return
    with zipfile.ZipFile(archive) as outer:
        for name in outer.namelist():
            with outer.open(name) as stream:
                yield from _tar_members(stream) if name.endswith(".tar.gz") else [(name, stream)]


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=stream, mode="r|*") as archive:
        yield from ((x.name, file) for x in archive if x.isfile() and (file := archive.extractfile(x)))
