"""`voten evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import RenderableType

from voten.names import SCORE_NAMES, score_text

from ..options import (
    ByOption,
    CalibrationOption,
    IntervalOption,
    JsonFlag,
    Reading,
    RunArgument,
    ThresholdOption,
    about,
    check_interval,
    proof,
    saved,
)
from ..terminal import Terminal, number, table

if TYPE_CHECKING:
    from voten.workflows.evaluate import Evaluation

MOST_CONFUSION_CLASSES = 12
RATES = ["precision", "recall", "false_positive_rate", "selection_rate"]


def evaluate(
    folder: RunArgument = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="FILE", help="A labelled table, or a folder of class subfolders. Default: the test set."
        ),
    ] = None,
    by: ByOption = None,
    threshold: ThresholdOption = None,
    level: IntervalOption = None,
    calibration: CalibrationOption = None,
    figure: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it too: .png, .svg or .pdf.")] = None,
    *,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Score a run on its test rows, or on a labelled file."""
    check_interval(level, calibration)
    with Terminal(as_json) as terminal:
        run = terminal.open(folder)
        from voten.workflows import evaluate as workflow

        unseen = reading.file(calibration) if calibration else None
        questions = workflow.Questions(threshold, list(dict.fromkeys(by or [])), level, unseen)
        found = workflow.evaluate(run, reading.file(path) if path else None, terminal, questions, figure)
    classes, claim = run.encoding.classes, workflow.claim(run)
    terminal.show(
        {**about(run), **workflow.as_record(run, found), "figure": figure},
        _scores(f"{run.title}: {path.name if path else 'test'} ({found.rows:,} rows)", found),
        f"The event is {workflow.event(run)}, from a probability of {found.threshold:g} on."
        if found.thresholds
        else None,
        _confusion(classes, found),
        _thresholds(found) if found.thresholds else None,
        table(f"Calibration: {claim}", ["rows", "predicted", "observed"], map(_balance, found.calibration), words=0),
        *(_groups(name, groups, run.encoding.objective.main_metric, claim) for name, groups in found.by.items()),
        _coverage(**found.coverage) if found.coverage else None,
        proof(run, found.constraints),
        saved(figure) if figure else None,
    )


def _range(name: str, ends: list[float]) -> str:
    return " to ".join(dict.fromkeys(score_text(name, end) for end in ends))


def _scores(title: str, found: "Evaluation") -> RenderableType:
    scores = found.scores | found.event_scores
    lines = ([SCORE_NAMES[x], score_text(x, score), _range(x, found.ranges[x])] for x, score in scores.items())
    return table(title, ["", "score", "95% interval"], lines)


def _confusion(classes: list[str], found: "Evaluation") -> RenderableType | None:
    if len(classes) > MOST_CONFUSION_CLASSES:
        return "--json gives the confusion matrix."
    lines = [[f"{n + 1}. {classes[n]}", *(f"{x:,.0f}" for x in counts)] for n, counts in enumerate(found.confusion)]
    headers = ["true \\ predicted", *(f"{n + 1}." for n in range(len(classes)))]
    return table("Rows by true and predicted class", headers, lines) if classes else None


def _thresholds(found: "Evaluation") -> RenderableType:
    lines = ([f"{x['threshold']:g}", *(number(x[key], ".1%") for key in RATES)] for x in found.thresholds)
    return table("By threshold", ["threshold", *(SCORE_NAMES[key] for key in RATES)], lines)


def _balance(record: dict[str, Any]) -> list[str]:
    return [f"{record['rows']:,}", *(_mean(record[key]) for key in ("predicted", "observed"))]


def _mean(value: float) -> str:
    return f"{value:,.1f}" if abs(value) >= 1000 else f"{value:.4g}"


def _groups(name: str, groups: list[dict[str, Any]], metric: str, claim: str) -> RenderableType:
    rates = [key for key in RATES if key in groups[0]["scores"]]
    covered = ["covered"] if "covered" in groups[0] else []
    lines = (
        [
            x["group"],
            *_balance(x),
            score_text(metric, x["scores"][metric]),
            _range(metric, x["ranges"][metric]),
            *(number(share, ".1%") for share in [*(x["scores"][key] for key in rates), *(x[key] for key in covered)]),
        ]
        for x in groups
    )
    headers = [name, "rows", "predicted", "observed", SCORE_NAMES[metric], "95% interval"]
    return table(f"By {name}, with the {claim}", [*headers, *(SCORE_NAMES[key] for key in rates), *covered], lines)


def _coverage(level: float, covered: float, width: float) -> str:
    return f"The {100 * level:g}% intervals cover {covered:.1%} of these rows, and are {_mean(width)} wide on average."
