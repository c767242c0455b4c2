"""`voten effects`."""

from typing import Annotated, Any

import typer

from voten.runs.kinds import VOTING

from ..options import JsonFlag, RunArgument, Saving, about, files_of, saved
from ..terminal import Terminal, largest, table


def effects(
    folder: RunArgument = None,
    features: Annotated[
        list[str] | None,
        typer.Option("--feature", metavar="NAME", help="Only its effect and its interactions. May be repeated."),
    ] = None,
    concepts: Annotated[
        list[str] | None, typer.Option("--concept", metavar="NODE", help="Only its interaction. May be repeated.")
    ] = None,
    label: Annotated[str | None, typer.Option("--class", metavar="NAME", help="Default: a page for each.")] = None,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Draw the model on one page: each feature's effect, and each interaction."""
    with Terminal(as_json) as terminal:
        run = terminal.open(folder, VOTING)
        from voten.workflows import effects as workflow

        found, files = workflow.effects(run, features or [], concepts or [], label, saving.destination(), terminal)
    singles: list[dict[str, Any]] = [{"feature": x.curve.node, "share": x.share} for x in found.effects]
    joint: list[dict[str, Any]] = [
        {
            "concept": x.name if found.exact else None,
            "features": [run.encoding.names[n] for n in x.features],
            "share": x.share,
        }
        for x in found.interactions
    ]
    shares = {x["feature"]: x["share"] for x in singles}
    shares |= {" × ".join(x["features"]) + (f" ({x['concept']})" if x["concept"] else ""): x["share"] for x in joint}
    terminal.show(
        {
            **about(run),
            "exact": found.exact,
            "unexplained": found.unexplained,
            "effects": singles,
            "interactions": joint,
            **files_of(files),
        },
        table(f"{run.title}: the largest effects", ["", "share"], ([x, f"{shares[x]:.1%}"] for x in largest(shares))),
        workflow.completeness(found, whole=not (features or concepts)),
        saved(*files.outputs.values(), *files.figures.values()),
    )
