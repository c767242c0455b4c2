"""`voten relevance`."""

from math import exp
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from voten.runs.kinds import BY_FEATURE

from ..options import (
    ClassOption,
    JsonFlag,
    MostOption,
    Reading,
    RowsOption,
    RunArgument,
    Saving,
    TableOption,
    about,
    sample_words,
    saved,
)
from ..terminal import Terminal, largest, table


def relevance(
    folder: RunArgument = None,
    rule: Annotated[
        Literal["exact", "stable", "paper", "shapley"] | None,
        typer.Option(
            help="exact, the default for a glass model, gives its true Shapley values. stable, the default for "
            "others, is fast and adds up to the score; shapley is closer to the truth; paper is as published."
        ),
    ] = None,
    background: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For exact and shapley: the rows that each row is compared with."),
    ] = None,
    path: TableOption = None,
    rows: RowsOption = None,
    most: MostOption = None,
    label: ClassOption = None,
    permutations: Annotated[int, typer.Option(min=4, metavar="N", help="For shapley. More give a smaller error.")] = 32,
    halfway: Annotated[
        bool, typer.Option(help="For stable. Without the halfway passes it is quicker and rougher.")
    ] = True,
    *,
    saving: Saving,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Show what each feature adds to each row's score.

    One row gets a waterfall. Several get a beeswarm, a heatmap and the global relevance.
    """
    with Terminal(as_json) as terminal:
        run = terminal.open(folder, BY_FEATURE)
        from voten.explaining.attribution import Rule
        from voten.runs.rows import all_rows
        from voten.workflows import relevance as workflow

        chosen = reading.selection(run, path, rows, most, label)
        against = all_rows(run, reading.file(background), terminal) if background else None
        explainer = run.explainer(Rule(rule, against, permutations, halfway), terminal)
        result = workflow.relevance(run, chosen, explainer, saving.destination(), terminal)
    summary, features = result.summary, run.encoding.features
    record: dict[str, Any] = {**about(run), "rule": explainer.rule, "samples": summary.rows, "global": result.overall}
    record |= {"output": result.output, "figure": next(iter(result.figures.values())), "figures": result.figures}
    factors = workflow.in_factors(run, explainer.rule)

    decimals = 4 if max(result.overall.values(), default=0) < 1000 else 1

    def written(size: float, sign: str = "") -> str:
        return f"×{exp(size):.4f}" if factors else f"{size:{sign},.{decimals}f}"

    if summary.rows == 1:
        only = summary.first[0]
        name, found = run.encoding.subjects[int(only.classes[0])], only.relevance
        sizes = run.encoding.by_name(found.values[0])
        shown = {x.name: x.show(value) for x, value in zip(features, only.rows.values[0].tolist(), strict=True)}
        record |= {"class": name, "base": float(found.base[0]), "score": float(found.score[0]), "relevance": sizes}
        question = f"why {run.encoding.outcome(int(only.classes[0]))}, for {chosen.describe()}"
        base, score = (run.encoding.show_score(record[key]) for key in ("base", "score"))
        title = f"{run.title}: {question} (base {base}, score {score})"
        if factors:
            record["factors"] = {feature: exp(size) for feature, size in sizes.items()}
            record |= {"base_prediction": exp(record["base"]), "prediction": exp(record["score"])}
            title = f"{run.title}: {question} (base {record['base_prediction']:,.6g}, "
            title += f"{run.encoding.output_meaning()} {record['prediction']:,.6g})"
        listing = table(
            title,
            ["feature", "value", "factor" if factors else "relevance"],
            ([x, shown.get(x, "(not used)"), written(sizes[x], "+")] for x in largest(sizes)),
            words=2,
        )
    else:
        measure = "share of the variance" if rule == "paper" else "typical factor" if factors else "mean |relevance|"
        lines = ([name, written(result.overall[name])] for name in largest(result.overall))
        listing = table(
            f"{run.title}: global relevance ({explainer.rule}), {summary.rows:,} rows", ["feature", measure], lines
        )

    if rule == "paper":
        record["near_zero_rows"] = summary.near_zero
        check = (
            f"A divisor was near zero on {summary.near_zero:,} of {summary.rows:,} rows, so shares there may be huge."
        )
    else:
        record["largest_gap"] = summary.gap
        check = f"The base plus all relevance is within {summary.gap:.1e} of the score on every row."
        if factors:
            check = f"The base times all factors is within a share of {summary.gap:.1e} of the prediction on every row."
    if background or explainer.rule == "exact":
        check += (
            f" The base is the {'geometric mean' if factors else 'mean score'} of {background or sample_words(run)}."
        )
    if explainer.rule == "shapley":
        errors = summary.errors / summary.rows
        record["standard_error"] = run.encoding.by_name(errors)
        check += f" Mean standard error: {sum(errors) / len(errors):.2g}." if any(errors) else " The values are exact."
    terminal.show(record, listing, check, saved(result.output, *result.figures.values()))
