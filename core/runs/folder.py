"""Claiming a run folder and working in it. `docs/runs.md` describes its files."""

import itertools
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import filelock

from voten.config.schema import Config
from voten.errors import VotenError
from voten.files import PARTIAL, write_bytes
from voten.integrity import MANIFEST
from voten.runs.files import Files
from voten.runs.manifest import Manifest, run_name
from voten.runs.stored import CONFIG, OUTPUTS, StoredRun, heading_files

CHECKPOINT = "checkpoint.safetensors"
PRETRAINING = "pretraining.safetensors"  # a checkpoint too
STAGES = "stages"  # a folder of checkpoints
PRUNED = "pruned.csv"
LOCK = ".lock"
# What an attempt that was cut off may have written, and the next may not write again.
LEFTOVERS = ("*.safetensors", PRUNED, "figures/*.png", "results/edit.csv")


def check_free(out: Path | None) -> None:
    """A folder is free if it is absent or empty, or if a run was cut off there before it had saved any work."""
    if not (out and out.exists()) or (out.is_dir() and _is_blank(out)):
        return
    if not (command := _unfinished_command(out)):
        raise VotenError(f"{out} exists and is not an empty folder. Nothing is overwritten: choose another --out.")
    if any((out / name).exists() for name in (CHECKPOINT, PRETRAINING)) or any(out.glob(f"{STAGES}/[!.]*")):
        raise VotenError(f"{out} is unfinished. Choose another --out, or go on with: {resume_command(command, out)}")


def _is_blank(folder: Path) -> bool:
    """But for what a start leaves if it is killed before the manifest. With no lock beside it, a config is a user's."""
    names = {path.name for path in folder.iterdir() if not path.match(PARTIAL)}
    return names in (set(), {LOCK}, {LOCK, CONFIG})


def _unfinished_command(folder: Path) -> str | None:
    try:
        manifest = StoredRun(folder).manifest
    except VotenError:
        return None
    return None if manifest.finished else manifest.command


def check_not_part_of_run(path: Path) -> None:
    own = path.name == PRUNED or (path.suffix in (".json", ".yaml", ".safetensors") and path.exists())
    if own and (path.parent / MANIFEST).exists():
        raise VotenError(f"{path} is part of a run. Write the result to another file.")


@contextmanager
def new_run(out: Path | None, manifest: Manifest, config: Config) -> Iterator[Path]:
    """Claim a folder, mark it as an unfinished run, and work in it. Runs that start together never share one."""
    check_free(out)
    folder = _made(out, run_name(config.dataset, manifest.model))
    with working_in(folder, manifest.command):
        check_free(folder)  # another process may have been quicker
        for path in [path for pattern in LEFTOVERS for path in folder.glob(pattern)]:
            path.unlink()
        try:
            write_files(folder, heading_files(manifest, config))
        finally:
            if not (folder / MANIFEST).exists():
                (folder / CONFIG).unlink(missing_ok=True)
        yield folder


def _made(out: Path | None, name: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{name}"
    for number in itertools.count(1):
        folder = out or OUTPUTS / (f"{stem}-{number}" if number > 1 else stem)
        try:
            folder.mkdir(parents=True, exist_ok=bool(out))
            break
        except OSError as error:
            if out or not folder.is_dir():
                raise VotenError(
                    f"Cannot make the run folder {folder}: {error.strerror}. Choose one with --out."
                ) from error
    return folder


def write_files(folder: Path, contents: Files) -> None:
    for name, content in contents.items():
        write_bytes(folder / name, content)


@contextmanager
def working_in(folder: Path, command: str) -> Iterator[None]:
    """Keep other processes from resuming this run meanwhile, and say how to go on after Ctrl-C."""
    try:
        with filelock.FileLock(folder / LOCK, blocking=False):
            for path in list(folder.rglob(PARTIAL)):  # of a process that was killed
                path.unlink()
            yield
    except filelock.Timeout:
        raise VotenError(f"Another process is working on {folder}.") from None
    except KeyboardInterrupt:
        if command not in ("train", "prune"):
            raise
        raise KeyboardInterrupt(f"Go on with: {resume_command(command, folder)}") from None
    with suppress(OSError):
        (folder / LOCK).unlink()


def resume_command(command: str, folder: Path) -> str:
    return f"voten {command} --resume {shlex.quote(str(folder))}"


def check_output(output: Path, *inputs: Path | str | None) -> None:
    """Refuse to write over a file that the command reads or that a model was trained on, or over part of a run."""
    if output.exists() and any(path and Path(path).exists() and output.samefile(path) for path in inputs):
        raise VotenError(f"{output} is the input, or the model's own data. Write the result to another file.")
    check_not_part_of_run(output)
