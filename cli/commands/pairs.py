"""`voten pairs`."""

from dataclasses import asdict

from voten.runs.kinds import IMAGES

from ..options import HeatmapMethod, JsonFlag, MethodsOption, MostOption, RunsArgument, Saving, about, saved
from ..terminal import Terminal, table


def pairs(
    folders: RunsArgument = None,
    methods: MethodsOption = None,
    most: MostOption = 1000,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Measure whether heatmaps find the right one of two classes in a picture.

    Test images of two classes are put side by side, and each class is asked for in turn. Chance scores 0.5.
    """
    with Terminal(as_json) as terminal:
        runs = terminal.open_all(folders, IMAGES)
        from voten.workflows import pairs as workflow

        result = workflow.pairs(runs, HeatmapMethod.named(methods), most, saving.destination(), terminal)
    records, lines = [], []
    for run, name, alone, against in zip(runs, result.names, result.alone, result.against, strict=True):
        shares = {"alone": alone, "against": against}
        records.append(about(run) | {key: {m: asdict(x) for m, x in own.items()} for key, own in shares.items()})
        for method in alone:
            cells = [f"{x.mean:.3f} ± {x.high - x.mean:.3f}" for x in (alone[method], against[method])]
            lines.append([name, method, *cells, f"{alone[method].used:,}"])
    headings = ["model", "method", "asked alone", "against the other", "pictures"]
    terminal.show(
        {"runs": records, "figure": result.figure, "output": result.output},
        table("Share of positive relevance on the right class", headings, lines, words=2),
        "Chance scores 0.5, and so does a heatmap with no positive relevance. The margins are 95% intervals.",
        saved(result.output, result.figure),
    )
