"""`voten sweep`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from voten.errors import VotenError

from ..column_options import Columns, Configs, config_for, split_path
from ..options import JsonFlag, Reading, TrackOption
from ..terminal import Terminal, text_table

if TYPE_CHECKING:
    from voten.experiments.launchers import Launcher
    from voten.experiments.sweep import Job


@dataclass(frozen=True)
class Launching:
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many run side by side. Default: 1, or 100 on Slurm.")
    ] = None
    launcher: Annotated[Literal["local", "slurm"], typer.Option(help="Where the jobs run.")] = "local"
    slurm: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="For submitit, such as cpus_per_task=4 or slurm_partition=gpu."),
    ] = None
    track: TrackOption = None

    def start(self, root: Path, most: float) -> "tuple[Launcher, int]":
        """The launcher, and how many of at `most` so many jobs run side by side."""
        from voten.experiments import launchers

        if self.track:
            from voten.experiments.trackers import check_installed

            check_installed(self.track)
        if self.launcher == "slurm":
            pairs = (word.partition("=") for word in self.slurm or [])
            options = {key: int(value) if value.isdigit() else value for key, _, value in pairs}
            return launchers.Slurm(root, options), self.jobs or 100
        if self.slurm:
            raise VotenError("--slurm belongs to --launcher slurm. Add that, or leave it out.")
        at_once = int(min(self.jobs or 1, max(1, most)))
        return launchers.Local(at_once), at_once

    def run(self, jobs: "list[Job]", root: Path, terminal: Terminal) -> None:
        from voten.experiments import sweep as workflow

        workflow.sweep(jobs, root, *self.start(root, len(jobs)), terminal, self.track or [])


def job_records(jobs: "list[Job]") -> list[dict[str, Any]]:
    return [{key: getattr(job, key) for key in ("settings", "status", "run", "error")} for job in jobs]


def failures(jobs: "list[Job]") -> list[str]:
    return [f"Failed: {' '.join(job.settings)}\n  {job.error}" for job in jobs if job.status == "failed"]


def sweep(
    words: Annotated[
        list[str],
        typer.Argument(metavar="[FILE] KEY=VALUES", help="Such as dataset=CT,CI model=voten,mlp 'seed=range(3)'."),
    ],
    *,
    launching: Launching,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the runs.")] = Path("outputs/sweeps"),
    columns: Columns,
    reading: Reading,
    configs: Configs,
    as_json: JsonFlag = False,
) -> None:
    """Train with every combination of settings.

    Run it again to skip what has finished and go on with the rest. If a job fails, the exit code is 1.
    """
    from voten.experiments.sweep import finished_runs, make_jobs

    path, settings = split_path(words, columns)
    jobs = make_jobs(settings, lambda chosen: config_for(path, chosen, columns, reading, configs), configs.config_dir)
    with Terminal(as_json) as terminal:
        launching.run(jobs, out, terminal)
        from voten.experiments.compare import compare

        runs = finished_runs(jobs)
        scores = text_table("Test scores", compare(runs, terminal).text) if runs else None
    counts = {status: sum(job.status == status for job in jobs) for status in ("finished", "skipped", "failed")}
    summary = f"{counts['finished']} finished, {counts['skipped']} skipped as done before, {counts['failed']} failed."
    terminal.show({**counts, "jobs": job_records(jobs)}, scores, *failures(jobs), f"{summary} The runs are in {out}")
    if counts["failed"]:
        raise typer.Exit(1)
