"""`voten tune`."""

import math
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from voten.names import METRIC_NAMES, Metric, score_text

from ..column_options import Columns, Configs, config_for, split_path
from ..options import JsonFlag, Reading, RefitFlag, about, saved
from ..terminal import Terminal, score_table, table
from .sweep import Launching

TRIALS, LISTED = 30, 5


def tune(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE] KEY=VALUES", help="Settings. Those with several values are the space."),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"In the whole study. Default: {TRIALS}, unless --minutes is given."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, metavar="X", help="Start no trial after so many minutes.")
    ] = None,
    metric: Annotated[
        Metric | None,
        typer.Option(metavar="NAME", help="The validation score. Default: the loss, or for images the accuracy."),
    ] = None,
    refit: RefitFlag = False,
    *,
    launching: Launching,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The study's folder. Default: its own under outputs/tune/.")
    ] = None,
    columns: Columns,
    reading: Reading,
    configs: Configs,
    as_json: JsonFlag = False,
) -> None:
    """Search for better settings on validation rows, and train the best.

    \b
    Each model has a space of its own. To search another, give it in Hydra's grammar:
      model.feature_knots=17,33,65    'train.epochs=range(5,50)'    'train.weight_decay=interval(0,0.05)'
      'train.learning_rate=tag(log,interval(0.001,0.1))'
    Run it again to go on, or with more --trials to go further.
    """
    from voten.experiments import tuning as workflow
    from voten.experiments.study import as_words
    from voten.experiments.trackers import Tracked

    path, settings = split_path(words or [], columns)
    budget = workflow.Budget(trials or (math.inf if minutes else TRIALS), minutes or math.inf)
    with Terminal(as_json) as terminal:
        tuning = workflow.plan(
            [*settings, "refit=true"] if refit else settings,
            lambda chosen: config_for(path, chosen, columns, reading, configs),
            metric,
            out,
            configs.config_dir,
            terminal,
        )
        with workflow.opened(study := tuning.study):
            errors = workflow.search(tuning, budget, *launching.start(study.folder, budget.trials), terminal)
            run, files = workflow.conclude(tuning, Tracked(terminal, launching.track or []))
    best, *others = study.ranked()
    listed = [x for place, x in enumerate([best, *others]) if place < LISTED or not x.values]
    lines = [
        [str(x.number), " ".join(as_words(x.values)) or "untuned", score_text(study.metric, x.score)] for x in listed
    ]
    record = {"metric": study.metric, "best": asdict(best), "trials": list(map(asdict, study.trials)), "failed": errors}
    terminal.show(
        {**about(run), **record, "valid": run.metrics["valid"], "test": run.metrics["test"], **files},
        table(f"The best of {len(study.trials)} trials", ["trial", "settings", METRIC_NAMES[study.metric]], lines, 2),
        score_table(run.title, {"validation": run.metrics["valid"], "test": run.metrics["test"]}),
        "The settings were chosen by their validation score, so that flatters them. The test scores do not.",
        saved(run.path, *files.values()),
        f"Repeat it with: voten train --config {shlex.quote(str(files['config']))}",
    )
