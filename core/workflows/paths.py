"""Decision paths, global or for one row, in the user's terms."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from voten.data.dataset import Rows
from voten.figures.paths import Edge, Node, draw_paths
from voten.progress import SILENT, Progress
from voten.runs.voting_run import Run
from voten.training.metrics import probabilities
from voten.voting.concepts import Concepts
from voten.voting.paths import Channel, decision_paths, global_influence, local_influence, trends
from voten.workflows.destination import Destination, Saver
from voten.workflows.rows import Selection, selected_rows

CLEAR_TREND = 0.3  # correlation
TREND_ROWS = 2000


@dataclass(frozen=True)
class Paths:
    by_class: dict[str, list[dict[str, Any]]]  # `layer`, `from`, `to`, `score` and `sign` of each kept channel
    notes: dict[str, str]  # by node: what a concept responds to, or the row's value of a feature
    figure: Path
    class_figures: dict[str, Path]
    output: Path


def paths(
    run: Run,
    selection: Selection,
    theta_s: float,
    theta_r: float,
    destination: Destination,
    progress: Progress = SILENT,
) -> Paths:
    """Local paths if `selection` names a row, and global ones if not."""
    network, encoding, local = run.network, run.encoding, bool(selection.rows)
    saver = Saver(run, destination, progress, "paths", *selection.name_parts(), input=selection.path)
    classes = [encoding.class_number(selection.label)] if selection.label else list(range(len(encoding.classes)))
    row: Rows | None = None
    if local:
        row = next(selected_rows(run, selection, progress))
        chances = probabilities(network.logits(row.values))[0]
        classes = classes if selection.label else [int(chances.argmax())]
        influence = local_influence(network.in_double(), row.values[0].double())
        signs = [part.sign() for part in influence]
    else:
        influence = global_influence(network)
        signs = [x.sign() * (x.abs() >= CLEAR_TREND) for x in trends(network, run.sample["train"].values[:TREND_ROWS])]
        signs[0][torch.tensor([x.kind == "categorical" for x in encoding.features], dtype=torch.bool)] = 0
    # A binary task's one output is the second class's log-odds.
    outputs = {encoding.classes[1]: 0} if len(network.outputs) == 1 else {encoding.classes[n]: n for n in classes}
    found = {name: decision_paths(influence, output, theta_s, theta_r) for name, output in outputs.items()}

    concepts, last = Concepts(network, encoding.features, run.sample["train"].values), len(network.layers)
    labels: dict[Node, tuple[str, str]] = {}
    for name, output in outputs.items():
        note = f"log-odds of {name}" if len(network.outputs) == 1 else ""
        if row is not None:
            note = f"probability of {name}: {chances[encoding.classes.index(name)]:.3f}"
        labels[last, output] = network.outputs[output], note
    for depth, voter in dict.fromkeys((x.layer, x.voter) for channels in found.values() for x in channels):
        if depth:
            note = concepts.describe(depth, voter).description
        else:
            note = "" if row is None else encoding.features[voter].show(float(row.values[0, voter]))
        labels[depth, voter] = network.layers[depth].voters[voter], note

    def draw(names: list[str], path: Path) -> Path:
        channels = {channel: score for name in names for channel, score in found[name].items()}
        edges = [Edge((x.layer, x.voter), (x.layer + 1, x.target), score, sign(x)) for x, score in channels.items()]
        nodes = [(last, outputs[name]) for name in names] + [edge.voter for edge in edges]
        scope = selection.describe() if local else "all training rows"
        title = (
            f"Decision paths to {names[0] if len(names) == 1 else 'every class'}, for {scope}\n"
            f"{run.title}; θs = {theta_s:g}, θr = {theta_r:g}; {len(edges)} channels"
        )
        draw_paths(edges, {node: labels[node] for node in nodes}, title, path, local=local)
        return path

    def sign(channel: Channel) -> int:
        return int(signs[channel.layer][channel.voter, channel.target])

    def record(channel: Channel, score: float) -> dict[str, Any]:
        layer = network.layers[channel.layer]
        names = {"from": layer.voters[channel.voter], "to": layer.targets[channel.target]}
        return {"layer": channel.layer, **names, "score": score, "sign": sign(channel)}

    by_class = {name: [record(*item) for item in channels.items()] for name, channels in found.items()}
    notes = {name: note for name, note in labels.values() if note}
    lines = [{"class": name, **x, "note": notes.get(x["from"], "")} for name, part in by_class.items() for x in part]
    output_path = saver.save(pd.DataFrame(lines, columns=["class", "layer", "from", "to", "score", "sign", "note"]))
    figure = draw(list(found), saver.figure)
    class_figures = dict.fromkeys(found, figure)
    if len(found) > 1:
        for number, name in enumerate(found, 1):
            class_figures[name] = draw([name], saver.further_figure(f"{number}-{name}"))
            progress.update("Drawing each class", number, len(found))
    return Paths(by_class, notes, figure, class_figures, output_path)
