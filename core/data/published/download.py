"""Finding a published file, and downloading it when it is absent."""

import hashlib
import os
from io import BufferedReader
from pathlib import Path
from typing import cast

import platformdirs
import pooch

from voten.config.schema import DatasetConfig, FileConfig
from voten.data.files.compression import open_bytes
from voten.errors import VotenError
from voten.files import replacing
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


def obtain(file: FileConfig, config: DatasetConfig, progress: Progress, *, download: bool) -> Path:
    if found := find_file(file, config):
        return found
    path = data_folder(config) / file.name
    by_hand = f"Put {file.url or file.name} at {path}, or set dataset.path= to the folder that has it. {file.hint}"
    if not (file.url and download):
        raise VotenError(f"{config.name} needs {file.name}. {by_hand}".strip())
    if os.environ.get("VOTEN_OFFLINE", "0") not in ("", "0"):
        raise VotenError(f"{config.name} needs {file.name}, and VOTEN_OFFLINE forbids downloads. {by_hand}".strip())
    with replacing(path) as scratch:
        try:
            bar = _Bar(progress, f"Downloading {file.name}")
            pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=30)(file.url, str(scratch), None)
        except OSError as error:
            raise VotenError(f"The download of {file.name} failed: {error}. Try again. Or: {by_hand}") from error
        if config.verify and not matches(scratch, file):
            raise VotenError(
                f"The download of {file.url} does not have the expected checksum, and was discarded. Try again. "
                "If the publisher has changed the file and you trust it, add dataset.verify=false."
            )
    return path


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


class _Bar:
    """The part of tqdm's interface that pooch reports to."""

    def __init__(self, progress: Progress, task: str) -> None:
        self.progress, self.task, self.total, self.done = progress, task, 0, 0

    def update(self, size: int) -> None:
        self.done = min(self.done + size, self.total or self.done + size)
        self.progress.update(self.task, self.done, self.total or None, f"{self.done / 1e6:.1f} MB")

    def reset(self) -> None:
        self.total = self.total or self.done

    def close(self) -> None:
        pass
