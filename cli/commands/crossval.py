"""`voten crossval`."""

from pathlib import Path
from typing import Annotated

import typer

from voten.errors import VotenError
from voten.names import Metric

from ..column_options import Columns, Configs, config_for, split_path
from ..options import JsonFlag, Reading, saved
from ..terminal import Terminal, table
from .sweep import Launching, failures, job_records


def crossval(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE] KEY=VALUES", help="As for `voten sweep`, such as model=voten_auto,lightgbm."),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, max=100, metavar="N", help="How many.")] = 5,
    metric: Annotated[
        Metric | None, typer.Option(metavar="NAME", help="The score to show. Default: auc, r2 or the objective's.")
    ] = None,
    *,
    launching: Launching,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the runs and results.")] = Path("outputs/crossval"),
    columns: Columns,
    reading: Reading,
    configs: Configs,
    as_json: JsonFlag = False,
) -> None:
    """Score models on the same folds, and say which differences are more than noise.

    Classes keep their shares in each fold. --split-group keeps groups whole, and with --split-time each fold
    learns from the rows before it. Run it again to go on, or to add a model.
    """
    from voten.experiments import crossval as workflow
    from voten.experiments.sweep import finished_runs, make_jobs

    path, settings = split_path(words or [], columns)
    settings = [*settings, *workflow.fold_words(folds)]
    jobs = make_jobs(settings, lambda chosen: config_for(path, chosen, columns, reading, configs), configs.config_dir)
    with Terminal(as_json) as terminal:
        metrics = workflow.main_metrics(jobs, metric, terminal)
        launching.run(jobs, out, terminal)
        if not (runs := finished_runs(jobs)):
            raise VotenError(f"No fold finished. {jobs[0].error}")
        found = workflow.conclude(runs, metrics, out, terminal)
    texts = {lines.dataset.iloc[0]: workflow.as_text(lines) for lines in found.shown}
    terminal.show(
        {"rows": found.lines.to_dict("records"), **found.files, "jobs": job_records(jobs)},
        *(table(f"{name}: scores over the folds", list(x.columns), x.to_numpy().tolist()) for name, x in texts.items()),
        *failures(jobs),
        saved(*found.files.values()),
    )
    if failures(jobs):
        raise typer.Exit(1)
