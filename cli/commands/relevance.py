"""`voten relevance`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from voten.errors import VotenError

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
    open_any_run,
    saved,
)


class Rule(StrEnum):
    stable = "stable"
    paper = "paper"
    shapley = "shapley"


def relevance(
    folder: RunArgument = None,
    rule: Annotated[
        Rule,
        typer.Option(
            help="stable is fast and adds up to the score; shapley is closest to the truth; paper is as published."
        ),
    ] = Rule.stable,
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
    from ..terminal import Terminal, largest, table

    with Terminal(as_json) as terminal:
        run = open_any_run(folder, terminal, ["voting", "lightgbm"])
        from voten.baselines.boosting import Boosted
        from voten.runs.rows import TableRun
        from voten.runs.voting_run import Run
        from voten.voting.explain.explainer import Explainer, TreeShap
        from voten.workflows import relevance as workflow

        chosen = reading.selection(run, path, rows, most, label)
        assert isinstance(run, TableRun)
        explainer: Explainer | TreeShap
        if isinstance(run.network, Boosted):
            if rule == Rule.paper:
                raise VotenError("The rule `paper` needs a voting network. For LightGBM, leave out --rule.")
            explainer = TreeShap(run.network)
            terminal.notice("For LightGBM, relevance is its TreeSHAP values.")
        elif isinstance(run, Run):
            explainer = Explainer(run.network, rule, permutations, halfway=halfway)
        result = workflow.relevance(run, chosen, explainer, saving.destination(), terminal)
    tally, features = result.tally, run.encoding.features
    record: dict[str, Any] = {**about(run), "rule": explainer.rule, "samples": tally.rows, "global": result.overall}
    record |= {"output": result.output, "figure": next(iter(result.figures.values())), "figures": result.figures}

    if tally.rows == 1:
        only = tally.first[0]
        name, found = run.encoding.subjects[int(only.classes)], only.relevance
        sizes = dict(zip(run.encoding.names, found.values[0].tolist(), strict=True))
        shown = {x.name: x.show(value) for x, value in zip(features, only.rows.values[0].tolist(), strict=True)}
        record |= {"class": name, "base": float(found.base), "score": float(found.score), "relevance": sizes}
        question = f"why {'this ' * (not run.encoding.classes)}{name}, for {chosen.describe()}"
        title = f"{run.title}: {question} (base {record['base']:.4g}, score {record['score']:.4g})"
        listing = table(
            title,
            ["feature", "value", "relevance"],
            ([x, shown[x], f"{sizes[x]:+.4f}"] for x in largest(sizes)),
            words=2,
        )
    else:
        measure = "share of the variance" if rule == Rule.paper else "mean |relevance|"
        lines = ([name, f"{result.overall[name]:.4f}"] for name in largest(result.overall))
        listing = table(
            f"{run.title}: global relevance ({explainer.rule}), {tally.rows:,} rows", ["feature", measure], lines
        )

    if rule == Rule.paper:
        record["near_zero_rows"] = tally.near_zero
        check = f"A divisor was near zero on {tally.near_zero:,} of {tally.rows:,} rows, so shares there may be huge."
    else:
        record["largest_gap"] = tally.gap
        check = f"base + Σ relevance is within {tally.gap:.1e} of the score on every row."
    if explainer.rule == Rule.shapley:
        errors = (tally.errors / tally.rows).tolist()
        record["standard_error"] = dict(zip(run.encoding.names, errors, strict=True))
        check += f" Mean standard error: {sum(errors) / len(errors):.2g}." if any(errors) else " The values are exact."
    terminal.show(record, listing, check, saved(result.output, *result.figures.values()))
