"""Finding a published data set's files, and getting those that are absent."""

import hashlib
import os
import zipfile
from collections.abc import Callable
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import cast

import platformdirs

from voten.config.schema import DatasetConfig, FileConfig
from voten.data.files.compression import open_bytes
from voten.data.published.archives import unpacked
from voten.errors import VotenError, listed
from voten.progress import Progress


def data_folder(config: DatasetConfig) -> Path:
    if config.path:
        return Path(config.path).expanduser()
    root = Path(os.environ.get("VOTEN_DATA") or platformdirs.user_data_path("voten")).expanduser()
    return root / (config.folder or config.name)


def find_copy(folder: Path, name: str) -> Path | None:
    """The file, whether the user has unpacked it or packed it another way."""
    plain = name.removesuffix(".gz")
    names = [name, plain, plain.replace("-idx", ".idx"), *(plain + end for end in (".gz", ".xz", ".bz2"))]
    return next((folder / name for name in names if (folder / name).is_file()), None)


def find_file(file: FileConfig, config: DatasetConfig) -> Path | None:
    elsewhere = config.system_path if not config.path else None
    return find_copy(data_folder(config), file.name) or (find_copy(Path(elsewhere), file.name) if elsewhere else None)


def find_archive(config: DatasetConfig) -> Path | None:
    paths = (data_folder(config) / archive.name for archive in config.archives)
    return next((path for path in paths if path.is_file()), None)


def obtain(config: DatasetConfig, progress: Progress, *, download: bool) -> list[Path]:
    """Every file of the data set. If some cannot be had, the error names them all."""
    absent = [file for file in config.files if not find_file(file, config)]
    if absent and not find_archive(config):
        needs = f"{config.name} needs {listed(file.name for file in absent)}"
        if not (download and all(file.url for file in absent)):
            raise VotenError(f"{needs}. {_by_hand(absent, config)}")
        if os.environ.get("VOTEN_OFFLINE", "0") not in ("", "0"):
            raise VotenError(f"{needs}, and VOTEN_OFFLINE forbids downloads. {_by_hand(absent, config)}")
        _download(absent, config, progress)
    found = [path for file in config.files if (path := find_file(file, config))]
    if len(found) < len(config.files) and (archive := find_archive(config)):
        return unpacked(archive, [file.name for file in config.files])
    return found


def _download(absent: list[FileConfig], config: DatasetConfig, progress: Progress) -> None:
    """The files one by one, or failing that an archive of them."""
    from voten.data.published.download import DownloadError, fetch  # slow to import, and seldom needed

    errors = []
    for files in [absent, *([archive] for archive in config.archives if archive.url)]:
        try:
            for file in files:
                fetch(str(file.url), data_folder(config) / file.name, _check_for(file, config), progress)
        except DownloadError as error:
            errors.append(str(error))
        else:
            return
    raise VotenError(f"{' '.join(errors)} Run this again. Or: {_by_hand(absent, config)}")


def _check_for(file: FileConfig, config: DatasetConfig) -> Callable[[Path], bool] | None:
    """A zip has its index at its end, so it shows by itself whether it is whole."""
    if config.verify and file.checksum:
        return partial(matches, file=file)
    return zipfile.is_zipfile if file.name.endswith(".zip") else None


def _by_hand(absent: list[FileConfig], config: DatasetConfig) -> str:
    folder = data_folder(config)
    places = f"{'them' if len(absent) > 1 else 'it'} in {folder}"
    if any(file.url for file in absent):
        places = "; ".join(f"{file.url or file.name} at {folder / file.name}" for file in absent)
    hints = [*dict.fromkeys(file.hint for file in absent), *(f"{x.url} will do too." for x in config.archives if x.url)]
    return " ".join([f"Put {places}. Or set dataset.path= to another folder.", *filter(None, hints)])


def verify(path: Path, file: FileConfig, config: DatasetConfig) -> None:
    comparable = not (file.packed and path.name != file.name)
    if config.verify and comparable and not config.synthetic and not matches(path, file):
        raise VotenError(
            f"{path} is not the published file: its checksum differs. Delete it to download it again, "
            "or add dataset.verify=false to use it as it is."
        )


def matches(path: Path, file: FileConfig) -> bool:
    """Whether the file has the expected checksum, if one is known."""
    if not file.checksum:
        return True
    algorithm, expected = file.checksum.split(":")
    try:
        with path.open("rb") if file.packed else open_bytes(path) as stream:
            return hashlib.file_digest(cast(BufferedReader, stream), algorithm).hexdigest() == expected
    except OSError:
        return False
