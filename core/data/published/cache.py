"""The cache of parsed and generated data. It is in the user's cache folder, because the data's may be read-only."""

import hashlib
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import filelock
import platformdirs

from voten.errors import VotenError

VERSION = 2  # raise it when a parser or a generator changes what it writes


def cache_path(name: str, sources: Sequence[Path], *settings: object) -> Path:
    """A name that changes with the sources and the settings."""
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in sources]
    folder = Path(os.environ.get("VOTEN_CACHE") or platformdirs.user_cache_path("voten"))
    return folder / f"{name}-{hashlib.sha256(repr((VERSION, stamps, settings)).encode()).hexdigest()[:16]}"


def built_once(folder: Path, build: Callable[[Path], None]) -> Path:
    """Let `build` fill the folder, unless it is there. Other processes wait, and none sees it half made."""
    scratch = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder.with_name(f"{folder.name}.lock")):
            if not folder.exists():
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                try:
                    build(scratch)
                    scratch.rename(folder)
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise VotenError(
            f"Cannot write to the cache {folder.parent}: {error}. Set VOTEN_CACHE to a place with room."
        ) from error
    return folder
