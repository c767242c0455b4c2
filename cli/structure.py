"""`paths`, `functions`, `single-sighted` and `concepts`: what goes on inside a network."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import (
    JsonFlag,
    Reading,
    RunArgument,
    Saving,
    TableOption,
    about,
    open_run,
    saved,
)

if TYPE_CHECKING:
    from voten.workflows.nodes import Findings

TopOption = Annotated[int, typer.Option(min=1, max=64, metavar="N", help="How many to draw.")]
LISTED_NODES = 8  # features, and as many concepts


def paths(
    folder: RunArgument = None,
    row: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Trace this row, counted from 0. Default: global paths.")
    ] = None,
    path: TableOption = None,
    label: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="Default: every class, or the row's predicted one.")
    ] = None,
    theta_s: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="X", help="Keep a node's channels until they hold more than this share."),
    ] = 0.8,
    theta_r: Annotated[
        float, typer.Option(min=0, max=1, metavar="X", help="Keep none below this fraction of the node's strongest.")
    ] = 0.1,
    *,
    saving: Saving,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Trace the channels that decide a class, or one row."""
    from .terminal import Terminal
    from .tree import THICKET, path_tree

    with Terminal(as_json) as terminal:
        run = open_run(folder, terminal)
        from voten.workflows import paths as workflow

        if path and row is None:
            row = 0
            terminal.notice(f"Tracing the first row of {path}. Choose another with --row.")
        chosen = reading.selection(run, path, None if row is None else [row], None, label)
        result = workflow.paths(run, chosen, theta_s, theta_r, saving.destination(), terminal)
    channels = {(x["layer"], x["from"], x["to"]): x for part in result.by_class.values() for x in part}
    classes = {name: {"channels": part, "figure": result.class_figures[name]} for name, part in result.by_class.items()}
    trees = [path_tree(name, part, result.notes, local=row is not None) for name, part in result.by_class.items()]
    crowded = max(map(len, result.by_class.values())) > THICKET
    advice = "The trees are cut short. For fewer channels, lower --theta-s, prune, or raise model.legibility."
    terminal.show(
        {
            **about(run),
            "row": row,
            "channels": list(channels.values()),
            "classes": classes,
            "notes": result.notes,
            "figure": result.figure,
            "output": result.output,
        },
        f"{run.title}: decision paths for {'all training rows' if row is None else chosen.describe()}",
        *trees,
        *[advice] * crowded,
        saved(result.output, result.figure, *result.class_figures.values()),
    )


def functions(
    folder: RunArgument = None,
    voters: Annotated[
        list[str] | None, typer.Option("--from", metavar="NODE", help="A feature or concept. May be repeated.")
    ] = None,
    targets: Annotated[
        list[str] | None,
        typer.Option("--to", metavar="NODE", help="A concept, such as L1H3, or an output. May be repeated."),
    ] = None,
    top: TopOption = 12,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Draw the curves of the most influential channels, or of chosen ones."""
    from .terminal import Terminal, table

    with Terminal(as_json) as terminal:
        run = open_run(folder, terminal)
        from voten.workflows import functions as workflow

        found = workflow.functions(run, voters or [], targets or [], top, saving.destination(), terminal)
    lines = ([x["from"], x["to"], f"{x['score']:.1%}", f"{x['relevance']:.2%}"] for x in found.records)
    terminal.show(
        {**about(run), "channels": found.records, **_files(found)},
        table(
            f"{run.title}: voting functions", ["from", "to", "share of the target", "global relevance"], lines, words=2
        ),
        saved(*found.outputs.values(), *found.figures.values()),
    )


def single_sighted(
    folder: RunArgument = None,
    nodes: Annotated[
        list[str] | None,
        typer.Option("--node", metavar="NODE", help="A feature or concept. May be repeated. Default: all."),
    ] = None,
    top: TopOption = 12,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Show how well each node predicts when it alone may vote."""
    from .terminal import Terminal, number, table

    with Terminal(as_json) as terminal:
        run = open_run(folder, terminal)
        from voten.workflows.single_sighted import single_sighted_prediction

        found = single_sighted_prediction(run, nodes or [], top, saving.destination(), terminal)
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
        {**about(run), "strengths": found.records, **_files(found)},
        table(
            f"{run.title}: the strongest nodes, each with its best class",
            ["node", "class", "strength", "correlation", "raw value's strength"],
            lines,
            words=2,
        ),
        saved(*found.outputs.values(), *found.figures.values()),
    )


def concepts(
    folder: RunArgument = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--concept", metavar="NODE", help="Such as L1H3. May be repeated. Default: the most relevant."),
    ] = None,
    top: TopOption = 8,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Show what the important concepts respond to."""
    from .terminal import Terminal, table

    with Terminal(as_json) as terminal:
        run = open_run(folder, terminal)
        from voten.workflows import concepts as workflow

        found = workflow.concepts(run, names or [], top, saving.destination(), terminal)
    lines = ([x["concept"], x["description"], f"{x['relevance']:.1%}"] for x in found.records)
    listing = table(f"{run.title}: concepts", ["concept", "highest in rows with", "relevance"], lines, words=2)
    terminal.show(
        {**about(run), "concepts": found.records, **_files(found)},
        listing if found.records else workflow.NO_CONCEPTS,
        saved(*found.outputs.values(), *found.figures.values()),
    )


def _files(found: "Findings") -> dict[str, Any]:
    figure, output = next(iter(found.figures.values())), next(iter(found.outputs.values()))
    return {"figure": figure, "output": output, "figures": found.figures, "outputs": found.outputs}
