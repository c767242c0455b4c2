"""The rows that a command works on: a run's own splits, or a user's file."""

from dataclasses import replace
from pathlib import Path

from voten.config import DatasetConfig
from voten.data.dataset import Dataset, Rows, prepare
from voten.data.download import data_folder
from voten.data.encoding import Encoding
from voten.data.published import load_source
from voten.errors import VotenError
from voten.progress import Progress
from voten.runs.folder import Run


def rebuild_data(config: DatasetConfig, fingerprint: str, encoding: Encoding | None, progress: Progress) -> Dataset:
    """The very rows that a run was made from. A saved config never starts a download."""
    if not data_folder(config).exists():
        config = replace(config, path=None)  # the run may come from another machine
    data = prepare(load_source(config, progress, download=False), config, encoding)
    if data.fingerprint != fingerprint:
        raise VotenError(f"The {config.name} data has changed since the run was made.")
    return data


def own_rows(run: Run, progress: Progress) -> dict[str, Rows]:
    """The run's whole splits if its data is at hand, or else the sample that it carries."""
    if all(len(run.sample[split]) == count for split, count in run.manifest.rows.items()):
        return run.sample
    try:
        return rebuild_data(run.config.dataset, run.manifest.fingerprint, run.encoding, progress).splits
    except VotenError as error:
        progress.notice(f"Using only the sample of rows that is saved in the run. {error}")
        return run.sample


def check_output(output: Path, run: Run, *inputs: Path | None) -> None:
    """Refuse to write over a file that the command reads, or over the record of a run."""
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise VotenError(f"{output} is the input. Write the result to another file.")
    if output.resolve() == (run.path / "pruned.csv").resolve():
        raise VotenError(f"{output} is part of the run. Write the result to another file.")
