"""Writing and opening a run folder. `docs/runs.md` describes its files."""

import hashlib
import itertools
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import filelock
import torch
import yaml

from voten.config.schema import Config
from voten.data.dataset import SPLITS, Rows
from voten.errors import VotenError
from voten.files import write_text
from voten.runs.arrays import read_arrays, write_arrays
from voten.runs.manifest import (
    MANIFEST,
    OUTPUTS,
    Manifest,
    now,
    read_config,
    read_json,
    read_manifest,
    reading,
    run_name,
    write_json,
    write_manifest,
)

CHECKPOINT = "checkpoint.safetensors"
PRETRAINING = "pretraining.safetensors"  # a checkpoint too
SAMPLE = "sample.safetensors"
PRUNED = "pruned.csv"
LOCK = ".lock"
SAMPLE_ROWS, SAMPLE_CELLS = 10_000, 1_000_000  # at most, for each split


@dataclass(frozen=True)
class BaseRun:
    """What runs of every kind have."""

    path: Path
    manifest: Manifest
    config: Config
    sample: dict[str, Rows]  # a bounded part of each split
    metrics: dict[str, Any]
    history: list[dict[str, float]]

    @property
    def held_out(self) -> str:
        """The split whose rows are shown by default. A run that was fitted in Python has no test rows."""
        return "test" if self.manifest.rows["test"] else "valid"

    @property
    def title(self) -> str:
        return f"{self.manifest.dataset}{' (synthetic)' * self.manifest.synthetic}, {self.manifest.model}"


AnyRun = TypeVar("AnyRun", bound=BaseRun)


def check_free(out: Path | None) -> None:
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise VotenError(f"{out} exists and is not an empty folder. Nothing is overwritten: choose another --out.")


def check_not_part_of_run(path: Path) -> None:
    """Of the kinds of file that results are written as, a run has only its record of pruning."""
    if path.name == PRUNED and (path.parent / MANIFEST).exists():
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
            (folder / "config.yaml").touch(exist_ok=False)
        except FileExistsError:
            continue
        write_text(folder / "config.yaml", yaml.safe_dump(asdict(config), sort_keys=False, allow_unicode=True))
        write_manifest(folder, manifest)
        return folder
    raise VotenError(f"Another run has just started in {out}. Choose another --out.")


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


def open_unfinished(folder: Path, command: str) -> tuple[Manifest, Config]:
    manifest = read_manifest(folder)
    if manifest.finished:
        raise VotenError(f"{folder} is finished, so there is nothing to resume.")
    if manifest.command != command:
        raise VotenError(f"{folder} was started by `voten {manifest.command}`, not by `voten {command}`.")
    return manifest, read_config(folder)


def take_sample(rows: Rows) -> Rows:
    """The first rows, which people ask for by number, and an even spread of the others."""
    most = max(100, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, rows.values.shape[1:].numel())))
    if len(rows) <= most:
        return rows
    leading = most // 10
    others = leading + torch.arange(most - leading) * (len(rows) - leading) // (most - leading)
    return rows[torch.cat([torch.arange(leading), others])]


def seal(run: AnyRun, files: Iterable[str]) -> AnyRun:
    """Finish a run whose model is written to `files`. The manifest comes last, so a run is whole or unfinished."""
    folder = run.path
    write_arrays(folder / SAMPLE, {split: rows.arrays() for split, rows in run.sample.items()})
    write_json(folder / "metrics.json", run.metrics)
    write_json(folder / "history.json", run.history)
    checksums = {name: _checksum(folder / name) for name in (*files, SAMPLE)}
    manifest = replace(run.manifest, finished=now(), checksums=checksums)
    write_manifest(folder, manifest)
    for name in (CHECKPOINT, PRETRAINING):
        (folder / name).unlink(missing_ok=True)
    return replace(run, manifest=manifest)


def open_finished(folder: Path, files: Iterable[str], rows: type[Rows] = Rows) -> BaseRun:
    """All but the model, whose `files` are only checked. Nothing is executed, instantiated or interpolated."""
    manifest = read_manifest(folder)
    if not manifest.finished:
        remedy = (
            "Import it again."
            if manifest.command == "import"
            else f"Finish it with: {resume_command(manifest.command, folder)}"
        )
        raise VotenError(f"{folder} is unfinished. {remedy}")
    for name in (*files, SAMPLE):
        with reading(folder / name):
            if _checksum(folder / name) != manifest.checksums[name]:
                raise ValueError("it has changed since the run was saved")
    with reading(folder / SAMPLE):
        splits = read_arrays(folder / SAMPLE)[0]
        sample = {split: rows(**splits[split]) for split in SPLITS}
    with reading(folder / "metrics.json"):
        metrics = read_json(folder / "metrics.json")
    with reading(folder / "history.json"):
        history = read_json(folder / "history.json")
    return BaseRun(folder, manifest, read_config(folder), sample, metrics, history)


def _checksum(path: Path) -> str:
    content = path.read_bytes()
    if path.suffix in (".json", ".txt"):
        content = content.replace(b"\r\n", b"\n")  # git and Windows change line ends, which is no damage
    return hashlib.sha256(content).hexdigest()


def run_names(runs: Sequence[BaseRun]) -> list[str]:
    """The structures, with the data set if that differs too. If they are not all different, the folders."""
    mixed = len({run.manifest.dataset for run in runs}) > 1
    for names in ([run.title if mixed else run.manifest.model for run in runs], [run.path.name for run in runs]):
        if len(set(names)) == len(runs):
            return names
    return [f"{number}. {run.path}" for number, run in enumerate(runs, 1)]
