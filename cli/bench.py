"""`sweep`, `compare`, `reproduce` and `data`: experiments of many runs."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voten.errors import VotenError, listed, unknown

from .options import JsonFlag, Reading, saved
from .own_data import OWN_DATASETS, Columns, config_for, split_path

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table

    from voten.config import Config
    from voten.workflows.sweep import Job

    from .terminal import Terminal


class Where(StrEnum):
    local = "local"
    slurm = "slurm"


@dataclass(frozen=True)
class Launching:
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many run side by side. Default: 1, or 100 on Slurm.")
    ] = None
    launcher: Annotated[Where, typer.Option(help="Where the jobs run.")] = Where.local
    slurm: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="For submitit, such as cpus_per_task=4 or slurm_partition=gpu."),
    ] = None

    def run(self, jobs: "list[Job]", root: Path, terminal: "Terminal") -> None:
        from voten.workflows import launchers
        from voten.workflows import sweep as workflow

        if self.launcher == Where.slurm:
            pairs = (word.partition("=") for word in self.slurm or [])
            options = {key: int(value) if value.isdigit() else value for key, _, value in pairs}
            workflow.sweep(jobs, root, launchers.Slurm(root, options), self.jobs or 100, terminal)
        elif self.slurm:
            raise VotenError("--slurm belongs to --launcher slurm. Add that, or leave it out.")
        else:
            at_once = min(self.jobs or 1, max(1, len(jobs)))
            workflow.sweep(jobs, root, launchers.Local(at_once), at_once, terminal)


def _jobs(words: list[str], compose: Callable[[list[str]], "Config"]) -> "list[Job]":
    """Settings that do not fit fail their own job. If no job's do, that is a mistake in the command."""
    from voten.workflows.sweep import Job

    from .compose import expand_sweep

    jobs = [Job(settings) for settings in expand_sweep(words)]
    for job in jobs:
        try:
            job.config = compose(job.settings)
        except VotenError as error:
            job.status, job.error = "failed", str(error)
    if not any(job.config for job in jobs):
        raise VotenError(jobs[0].error)
    return jobs


def _job_records(jobs: "list[Job]") -> list[dict[str, Any]]:
    return [{key: getattr(job, key) for key in ("settings", "status", "run", "error")} for job in jobs]


def _failures(jobs: "list[Job]") -> list[str]:
    return [f"Failed: {' '.join(job.settings)}\n  {job.error}" for job in jobs if job.status == "failed"]


def _text_table(title: str, text: "pd.DataFrame") -> "Table":
    from .terminal import table

    return table(title, list(text.columns), text.to_numpy().tolist(), words=3 if "settings" in text else 2)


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
    as_json: JsonFlag = False,
) -> None:
    """Train with every combination of settings.

    Run it again to skip what has finished and go on with the rest. If a job fails, the exit code is 1.
    """
    from .terminal import Terminal

    path, settings = split_path(words, columns)
    jobs = _jobs(settings, lambda chosen: config_for(path, chosen, columns, reading))
    with Terminal(as_json) as terminal:
        launching.run(jobs, out, terminal)
        from voten.workflows.compare import compare

        runs = list(dict.fromkeys(job.run for job in jobs if job.run and job.status != "failed"))
        scores = [_text_table("Test scores", compare(runs, terminal).text)] if runs else []
    counts = {status: sum(job.status == status for job in jobs) for status in ("finished", "skipped", "failed")}
    summary = f"{counts['finished']} finished, {counts['skipped']} skipped as done before, {counts['failed']} failed."
    terminal.show({**counts, "jobs": _job_records(jobs)}, *scores, *_failures(jobs), f"{summary} The runs are in {out}")
    if counts["failed"]:
        raise typer.Exit(1)


def compare(
    places: Annotated[
        list[Path] | None, typer.Argument(metavar="RUN", help="Runs, or folders of runs. Default: outputs/.")
    ] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", metavar="FILE", help=".md, .csv or .tex. May be repeated. Default: outputs/compare.md."
        ),
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help=".png, .svg or .pdf. Default: beside the table.")
    ] = None,
    valid: Annotated[
        bool, typer.Option("--valid", help="Show validation scores, by which to choose settings.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Put runs in one table, with the mean and spread over seeds, fit time and size."""
    from voten.runs.manifest import KINDS, OUTPUTS, newest_run

    from .terminal import Terminal

    if not places:
        newest_run(list(KINDS))  # says so if there is none
    outputs = outputs or [OUTPUTS / "compare.md"]
    figure = figure or outputs[0].with_suffix(".png")
    with Terminal(as_json) as terminal:
        from voten.workflows import compare as workflow

        found = workflow.compare(
            workflow.find_runs(places or [OUTPUTS], terminal), terminal, "valid" if valid else "test"
        )
        workflow.save_comparison(found, outputs, figure, terminal)
    terminal.show(
        {"rows": found.numbers.to_dict("records"), "output": outputs[0], "figure": figure},
        _text_table(f"{'Validation' if valid else 'Test'} scores: mean ± standard deviation over seeds", found.text),
        saved(*outputs, figure),
    )


def reproduce(
    name: Annotated[str, typer.Argument(metavar="NAME", help="tabular, mlp, pruning, cnn or rnn.")],
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUES", help="In place of the experiment's own, as seed=0.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A trial on little data, in minutes.")] = False,
    *,
    launching: Launching,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: outputs/NAME, or NAME-quick.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a whole experiment, and write its table and figures.

    Data that is absent is skipped, and so are runs that have finished.
    """
    from .compose import compose_config, options_of
    from .terminal import Terminal

    if name not in options_of("experiment"):
        raise unknown("experiment", name, options_of("experiment"))
    from voten.config import parse
    from voten.workflows.catalogue import status
    from voten.workflows.experiments import Experiment, conclude
    from voten.workflows.sizing import read_conf

    experiment = parse(Experiment, read_conf(f"experiment/{name}.yaml"))
    root = out or Path("outputs", name + "-quick" * quick)
    every: list[Job] = []
    absent: dict[str, None] = {}
    with Terminal(as_json) as terminal:
        for words in experiment.sweeps:
            by_key = {word.partition("=")[0]: word for word in [*words, *experiment.quick * quick, *(changes or [])]}
            jobs = _jobs(list(by_key.values()), compose_config)
            absent |= {x.config.dataset.name: None for x in jobs if x.config and status(x.config.dataset) == "absent"}
            jobs = [job for job in jobs if not (job.config and job.config.dataset.name in absent)]
            _share_pretraining(jobs, every)
            launching.run(jobs, root, terminal)
            every += jobs
        skipped = [f"Skipped, because the data is absent: {listed(absent)}. See `voten data`."] * bool(absent)
        runs = list(dict.fromkeys(job.run for job in every if job.run and job.status != "failed"))
        if not runs:
            raise VotenError(
                " ".join([*skipped, *_failures(every), "--quick also uses data that is built in." * (not quick)])
            )
        text, files = conclude(experiment, runs, root, terminal)
        if as_json and skipped:
            terminal.notice(skipped[0])
    terminal.show(
        {"rows": text.to_dict("records"), "files": files, "absent": list(absent), "jobs": _job_records(every)},
        _text_table(experiment.title + " (quick trial)" * quick, text),
        *skipped,
        *_failures(every),
        saved(*files),
    )
    if _failures(every):
        raise typer.Exit(1)


def _share_pretraining(jobs: "list[Job]", earlier: "list[Job]") -> None:
    """A structured CNN starts from the unrestricted one with otherwise the same settings."""
    from .compose import compose_config

    for job in jobs:
        for other in earlier:
            differing = set(other.settings) - set(job.settings)
            if job.config and other.status != "failed" and differing == {"structure=unrestricted"}:
                job.config = compose_config([*job.settings, f"structure.start_from={other.run}"])


def data(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME|KEY=VALUE", help="Data sets to download, verify and prepare."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the data sets and whether each is present, or get the named ones ready."""
    from .compose import compose_config, options_of
    from .terminal import Terminal, table

    settings, names = ([word for word in words or [] if ("=" in word) == wanted] for wanted in (True, False))
    every = [name for name in options_of("dataset") if name not in OWN_DATASETS]
    for name in set(names) - set(every):
        raise unknown("data set", name, every)
    if settings and not names:
        raise VotenError("Name the data set that the settings are for, as in: voten data MR dataset.synthetic=true")
    configs = [compose_config([f"dataset={name}", *settings]).dataset for name in names or every]
    from voten.data.download import data_folder, find_file
    from voten.workflows.catalogue import status
    from voten.workflows.rows import load_data

    records: list[dict[str, Any]] = []
    with Terminal(as_json) as terminal:
        for config in configs:
            splits = load_data(config, None, terminal, download=True).splits if names else {}
            source = "download" if all(file.url for file in config.files) else "by hand"
            record = {"name": config.name, "kind": "images" if config.images else "table", "status": status(config)}
            if config.files and not config.synthetic:
                found = find_file(config.files[0], config)
                record |= {"source": source, "folder": str(found.parent if found else data_folder(config))}
            records.append(record | {"rows": {split: len(rows) for split, rows in splits.items()} or None})
    lines = (
        [
            *(x.get(key, "") for key in ("name", "kind", "status", "source", "folder")),
            *(f"{n:,}" for n in (x["rows"] or {}).values()),
        ]
        for x in records
    )
    headers = ["dataset=", "kind", "status", "source", "folder", *["train", "valid", "test"] * bool(names)]
    advice = "`voten data NAME` downloads, verifies and prepares one, or says where to get it."
    terminal.show({"datasets": records}, table("Data sets", headers, lines, words=5), *[advice] * (not names))
