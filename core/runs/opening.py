"""Finding runs, and the one way to open them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from voten.errors import VotenError
from voten.progress import SILENT, Progress
from voten.runs.folder import resume_command
from voten.runs.kinds import ANY, KINDS, run_class
from voten.runs.migrations.networks import migrated_network
from voten.runs.stored import OUTPUTS, StoredRun, run_folders


def open_run(folder: Path | str | None, kinds: Sequence[str] = ANY, progress: Progress = SILENT) -> Any:
    """A finished run of one of these kinds, as its kind's class. By default it is the newest under `outputs/`."""
    if folder is None:
        folder = newest_run(kinds)
        progress.notice(f"Using the newest run, {folder}")
    return open_stored(StoredRun(Path(folder)), kinds)


def open_stored(stored: StoredRun, kinds: Sequence[str]) -> Any:
    _check_kind(stored, kinds)
    manifest = stored.manifest
    if manifest.finished:
        stored = migrated_network(stored)
        return run_class(manifest.kind, readable=stored.manifest.readable).read(stored)
    if manifest.command in ("import", "edit"):
        raise VotenError(f"{stored.folder} is unfinished. {manifest.command.capitalize()} it again.")
    raise VotenError(
        f"{stored.folder} is unfinished. Finish it with: {resume_command(manifest.command, stored.folder)}"
    )


def open_unfinished(folder: Path, command: str) -> StoredRun:
    stored = StoredRun(folder)
    if stored.manifest.finished:
        raise VotenError(f"{folder} is finished, so there is nothing to resume.")
    if stored.manifest.command != command:
        raise VotenError(f"{folder} was started by `voten {stored.manifest.command}`, not by `voten {command}`.")
    return stored


def newest_run(kinds: Sequence[str], root: Path = OUTPUTS) -> Path:
    """The newest finished run of one of these kinds."""
    found = []
    for folder in run_folders(root):
        with suppress(VotenError):  # `voten runs` shows what is wrong with it
            if (manifest := StoredRun(folder).manifest).finished:
                found.append((manifest.kind in kinds, manifest.finished, folder))
    remedy = f"Run `{KINDS[kinds[0]].example}` first, or name a run's folder."
    if not found:
        raise VotenError(f"There is no finished run under {root}/. {remedy}")
    try:
        _check_kind(StoredRun(max(found)[2]), kinds)
    except VotenError as error:
        raise VotenError(f"No run under {root}/ suits this command. {error} {remedy}") from None
    return max(found)[2]


def _check_kind(stored: StoredRun, kinds: Sequence[str]) -> None:
    if stored.manifest.kind not in kinds:
        kind, wanted = KINDS[stored.manifest.kind], " or a ".join(KINDS[name].holds for name in kinds)
        raise VotenError(
            f"{stored.folder} holds a {kind.holds}, and this needs a {wanted}. For that run, use {kind.commands}."
        )
