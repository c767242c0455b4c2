"""`voten single-sighted`."""

import textwrap

import pandas as pd
import torch

from voten.data.files.inputs import InputFile
from voten.explaining.curves import joined
from voten.figures.canvas import NO_FEATURES, draw_note, shorten
from voten.figures.curves import draw_curves
from voten.figures.strengths import draw_strengths
from voten.progress import SILENT, Progress
from voten.runs.base import take_sample
from voten.runs.results import Destination, Findings, Saver
from voten.runs.rows import SPLIT_NAMES, with_rows
from voten.runs.voting_run import VotingRun
from voten.voting.explain.concepts import descriptions
from voten.voting.explain.nodes import Node, concept_nodes, find_node, in_turns, node_curve
from voten.voting.explain.single_sighted import node_strengths, single_sighted

HEATMAP_NODES = 20  # features, and as many concepts


def single_sighted_prediction(
    run: VotingRun,
    names: list[str],
    top: int,
    destination: Destination,
    progress: Progress = SILENT,
    file: InputFile | None = None,
) -> Findings:
    """Every node's strength on test rows, and the functions of the named or the strongest nodes."""
    run = with_rows(run, progress, file).as_layered()
    network, encoding, rows = run.network, run.encoding, take_sample(run.sample[run.held_out])
    saver = Saver(run, destination, progress, "single-sighted", *names[:2], input=file.path if file else None)
    nodes = [find_node(network, name, range(len(network.layers))) for name in names]
    nodes = nodes or [(0, n) for n in range(len(network.features))] + concept_nodes(network)
    classes, measured = encoding.outputs, node_strengths(run, nodes, rows, progress)
    features, concepts = [node for node in measured if not node[0]], [node for node in measured if node[0]]

    def name(node: Node) -> str:
        return network.layers[node[0]].voters[node[1]]

    keys = ["node", "layer", "class", "strength", "correlation", "raw_strength", "raw_correlation"]
    records = [
        dict(zip(keys, [name(node), node[0], label, *figures], strict=True))
        for node in features + concepts
        for label, figures in zip(classes, measured[node].T.tolist(), strict=True)
    ]
    figures = {"strengths": saver.figure, "functions": saver.further_figure("functions")}
    source = file.path.name if file and not run.manifest.fingerprint else SPLIT_NAMES[run.held_out]
    title = f"Single-sighted strength on {len(rows):,} rows of {source}\n{run.title}"
    if shown := features[:HEATMAP_NODES] + concepts[:HEATMAP_NODES]:
        grid = torch.stack([measured[node] for node in shown]).numpy()
        draw_strengths([name(node) for node in shown], classes, grid[:, 0], grid[:, 2], title, saver.figure)
    else:
        draw_note(NO_FEATURES, title, saver.figure)

    plain_features = [node for node in features if name(node) not in run.interactions]  # those have no curve
    drawn = nodes if names else in_turns([plain_features, concepts], top)
    curves = [node_curve(run, node, single_sighted(network, *node), classes) for node in drawn]
    curves = [curve.raised(encoding.target_offset) for curve in curves]
    plain = len(classes) == 1 and not encoding.objective.has_factors
    unit = shorten(encoding.output_meaning()) if plain else encoding.unit
    describe = descriptions(run)
    headings = [textwrap.fill(describe(*node), 52, max_lines=3) if node[0] else "" for node in drawn]
    panels = list(zip(headings, curves, strict=True))
    draw_curves(panels, unit, f"Single-sighted functions\n{run.title}", figures["functions"])
    frames = [curve.frame("class", "score").assign(node=curve.node) for curve in curves]
    outputs = {
        "strengths": saver.save(pd.DataFrame(records, columns=keys)),
        "functions": saver.save(joined(frames, ["node", "class", "value", "level", "score"]), "functions"),
    }
    return Findings(records, figures, outputs)
