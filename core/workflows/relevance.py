"""`voten relevance`: for one row, several, or a whole file, streamed to a table."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from voten.data.files.writing import write_table
from voten.errors import VotenError
from voten.explaining.attribution import AttributedRows, Explainer, gathered
from voten.figures.canvas import NO_FEATURES, draw_note
from voten.figures.relevance import draw_beeswarm, draw_heatmap, draw_ranking, draw_waterfall
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.runs.base import TableRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, attribute_selection
from voten.runs.voting_run import VotingRun

DRAWN_ROWS = 1000
OWN_COLUMNS = ["_row", "_class", "_base", "_score"]


class Summary:
    """What the summary and the figures need from a stream of explained rows, in bounded memory."""

    def __init__(self, features: int) -> None:
        self.rows = self.near_zero = 0
        self.sizes, self.errors = np.zeros((2, features))  # sums over the rows
        self.gap = 0.0  # the worst |base + Σ relevance − score|
        self.first: list[AttributedRows] = []

    def add(self, part: AttributedRows) -> AttributedRows:
        found = part.relevance
        if self.rows < DRAWN_ROWS:
            self.first.append(part)
        self.rows += len(part.rows)
        self.sizes += np.abs(found.values).sum(0)
        self.errors += 0 if found.error is None else found.error.sum(0)
        self.near_zero += 0 if found.near_zero is None else int(found.near_zero.sum())
        self.gap = max(self.gap, float(np.abs(found.base + found.values.sum(1) - found.score).max()))
        return part


@dataclass(frozen=True)
class RelevanceResult:
    summary: Summary
    overall: dict[str, float]  # by feature: the mean size of its relevance, or the paper's global form
    figures: dict[str, Path]  # the main one first
    output: Path


def relevance(
    run: TableRun,
    selection: Selection,
    explainer: Explainer,
    destination: Destination,
    progress: Progress = SILENT,
) -> RelevanceResult:
    rule, names, classes = explainer.rule, run.encoding.explained, np.array(run.encoding.subjects, object)
    if taken := set(names) & set(OWN_COLUMNS):
        raise VotenError(f"The feature '{taken.pop()}' has a name that the relevance table uses itself.")
    saver = Saver(
        run, destination, progress, "relevance", rule, *selection.name_parts(), input=selection.path, of_rows=True
    )
    summary = Summary(len(run.encoding.features))

    def lines(part: AttributedRows) -> pd.DataFrame:
        found = part.relevance
        own = [part.rows.numbers, classes[part.classes], found.base, found.score]
        columns = dict(zip(OWN_COLUMNS + names, [*own, *run.encoding.widened(found.values).T], strict=True))
        if in_factors(run, rule):
            logs = {"_base_prediction": "_base", "_prediction": "_score"} | {f"_factor_{x}": x for x in names}
            columns |= {name: np.exp(columns[log]) for name, log in logs.items()}
        return pd.DataFrame(columns)

    parts = attribute_selection(run, selection, explainer, progress)
    write_table(saver.output, (lines(summary.add(part)) for part in parts), progress, verbatim=saver.verbatim)

    overall, outputs = summary.sizes / summary.rows, len(run.encoding.outputs)
    if rule == "paper":
        assert isinstance(run, VotingRun)
        overall = run.as_layered().global_relevance(
            summary.first[0].classes[0] if selection.label and outputs > 1 else None
        )
    figures = _draw(run, selection, rule, summary, overall, saver)
    return RelevanceResult(summary, run.encoding.by_name(overall), figures, saver.output)


def in_factors(run: TableRun, rule: str) -> bool:
    return run.encoding.objective.has_factors and rule != "paper"


def _draw(
    run: TableRun, selection: Selection, rule: str, summary: Summary, overall: Array, saver: Saver
) -> dict[str, Path]:
    encoding, subtitle = run.encoding, f"{run.title}; rule: {rule}"
    if not encoding.features:
        draw_note(NO_FEATURES, run.title, saver.figure)
        return {"note": saver.figure}
    unit = "share of the output" if rule == "paper" else encoding.drawn_unit(of_totals=summary.rows == 1)
    factors = in_factors(run, rule)
    first = gathered(summary.first)
    values, classes, found = (x[:DRAWN_ROWS] for x in (first.rows.values, first.classes, first.relevance.values))
    explained = [encoding.subjects[number] for number in classes]

    if summary.rows == 1:
        only = summary.first[0].relevance
        labels = [f"{x.name} = {x.show(value)}" for x, value in zip(encoding.features, values[0], strict=True)]
        error = None if only.error is None else only.error[0]
        title = f"Why {encoding.outcome(classes[0])}, for {selection.describe()}\n{subtitle}"
        start = 0.0 if rule == "paper" else float(only.base[0])
        draw_waterfall(labels, found[0], error, start, unit, title, saver.figure, factors=factors)
        return {"waterfall": saver.figure}

    figures = {"beeswarm": saver.figure, **{name: saver.further_figure(name) for name in ("heatmap", "global")}}
    scope = selection.describe(len(found))
    aim = explained[0] if selection.label or not encoding.classes else "the predicted class"
    draw_heatmap(
        encoding.names,
        found,
        explained,
        unit,
        f"Relevance for {aim}, {scope}\n{subtitle}",
        figures["heatmap"],
        factors=factors,
    )
    if rule == "paper":
        measure = "share handed down by the votes' variance over the training rows"
    elif factors:
        measure = f"typical {unit}, up or down, over {summary.rows:,} rows"
    else:
        measure = f"mean |relevance| for {aim} over {summary.rows:,} rows ({unit})"
    draw_ranking(encoding.names, overall, measure, f"Global relevance\n{subtitle}", figures["global"], factors=factors)
    if encoding.task == "binary" and rule != "paper" and not selection.label:
        found, aim = found * (2 * classes[:, None] - 1), encoding.classes[1]  # one direction for all rows
    draw_beeswarm(
        encoding.features,
        values,
        found,
        unit,
        f"Relevance for {aim}, {scope}\n{subtitle}",
        saver.figure,
        factors=factors,
    )
    return figures
