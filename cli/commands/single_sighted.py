"""`voten single-sighted`."""

from typing import Annotated, Any

import typer

from voten.runs.kinds import VOTING

from ..options import JsonFlag, OwnRowsOption, Reading, RunArgument, Saving, TopOption, about, files_of, saved
from ..terminal import Terminal, number, table

LISTED_NODES = 8  # features, and as many concepts


def single_sighted(
    folder: RunArgument = None,
    nodes: Annotated[
        list[str] | None,
        typer.Option("--node", metavar="NODE", help="A feature or concept. May be repeated. Default: all."),
    ] = None,
    top: TopOption = 12,
    path: OwnRowsOption = None,
    *,
    saving: Saving,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Show how well each node predicts when it alone may vote."""
    with Terminal(as_json) as terminal:
        run = terminal.open(folder, VOTING)
        from voten.workflows.single_sighted import single_sighted_prediction

        found = single_sighted_prediction(
            run, nodes or [], top, saving.destination(), terminal, reading.file(path) if path else None
        )
    best: dict[str, dict[str, Any]] = {}
    for record in found.records:
        if record["strength"] > best.get(record["node"], {"strength": 0})["strength"]:
            best[record["node"]] = record
    features, concepts = ([x for x in best.values() if bool(x["layer"]) == hidden] for hidden in (False, True))
    lines = (
        [x["node"], x["class"], *(number(x[key], ".3f") for key in ("strength", "correlation", "raw_strength"))]
        for x in features[:LISTED_NODES] + concepts[:LISTED_NODES]
    )
    terminal.show(
        {**about(run), "strengths": found.records, **files_of(found)},
        table(
            f"{run.title}: the strongest nodes, each with its best class",
            ["node", "class", "strength", "correlation", "raw value's strength"],
            lines,
            words=2,
        ),
        saved(*found.outputs.values(), *found.figures.values()),
    )
