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
from voten.files import write_bytes
from voten.integrity import MANIFEST
from voten.runs.manifest import (
    Manifest,
    run_name,
)
from voten.runs.stored import CONFIG, OUTPUTS, Files, heading_files

CHECKPOINT = "checkpoint.safetensors"
PRETRAINING = "pretraining.safetensors"  # a checkpoint too
STAGES = "stages"  # a folder of checkpoints
PRUNED = "pruned.csv"
LOCK = ".lock"


def check_free(out: Path | None) -> None:
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise VotenError(f"{out} exists and is not an empty folder. Nothing is overwritten: choose another --out.")


def check_not_part_of_run(path: Path) -> None:
    own = path.name == PRUNED or (path.suffix in (".json", ".yaml", ".safetensors") and path.exists())
    if own and (path.parent / MANIFEST).exists():
        raise VotenError(f"{path} is part of a run. Write the result to another file.")


def start_run(out: Path | None, manifest: Manifest, config: Config) -> Path:
    """Claim a folder and mark it as an unfinished run. Runs that start together never share one."""
    check_free(out)
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{run_name(config.dataset, manifest.model)}"
    names = (OUTPUTS / (f"{stem}-{number}" if number > 1 else stem) for number in itertools.count(1))
    for folder in [out] if out else names:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise VotenError(
                f"Cannot make the run folder {folder}: {error.strerror}. Choose one with --out."
            ) from error
        try:
            (folder / CONFIG).touch(exist_ok=False)
        except FileExistsError:
            continue
        write_files(folder, heading_files(manifest, config))
        return folder
    raise VotenError(f"Another run has just started in {out}. Choose another --out.")


def write_files(folder: Path, contents: Files) -> None:
    for name, content in contents.items():
        write_bytes(folder / name, content)


@contextmanager
def working_in(folder: Path, command: str) -> Iterator[None]:
    """Keep other processes from resuming this run meanwhile, and say how to go on after Ctrl-C."""
    try:
        with filelock.FileLock(folder / LOCK, blocking=False):
            yield
    except filelock.Timeout:
        raise VotenError(f"Another process is working on {folder}.") from None
    except KeyboardInterrupt:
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
