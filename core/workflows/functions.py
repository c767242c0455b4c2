"""The curves of the most influential channels, or of chosen ones."""

import torch

from voten.errors import VotenError
from voten.figures.canvas import shorten
from voten.progress import SILENT, Progress
from voten.runs.results import Destination, Saver
from voten.runs.voting_run import Run
from voten.voting.explain.concepts import Concepts
from voten.voting.explain.nodes import Findings, draw_panels, find_node, in_turns, joined, node_curve
from voten.voting.explain.relevance import global_relevance, variance_shares

NEGLIGIBLE = 0.005  # of the relevance of the layer's strongest channel: drawn only when asked for


def functions(
    run: Run, voters: list[str], targets: list[str], top: int, destination: Destination, progress: Progress = SILENT
) -> Findings:
    """The `top` most influential channels from these voters to these targets; no names means any.

    Each layer gets its turn, or the few channels into the outputs would crowd out all that leave a feature.
    """
    network = run.network
    saver = Saver(run, destination, progress, "functions", *voters[:2], *targets[:2])
    sources = {find_node(network, name, range(len(network.layers))) for name in voters}
    sinks = {find_node(network, name, range(1, len(network.layers) + 1)) for name in targets}
    relevance, ranked = global_relevance(network), []
    for depth, layer in enumerate(network.layers):
        weight = (variance_shares(layer) * relevance[depth + 1]).tolist()
        channels = [
            (weight[voter][target], depth, voter, target)
            for voter, target in layer.live.nonzero().tolist()
            if (not sources or (depth, voter) in sources) and (not sinks or (depth + 1, target) in sinks)
        ]
        channels.sort(key=lambda channel: -channel[0])
        ranked.append([x for x in channels if voters or targets or x[0] >= NEGLIGIBLE * channels[0][0]])
    chosen = in_turns(ranked, top)
    if not chosen and voters and targets:
        raise VotenError(
            f"No channel leads from {', '.join(voters)} to {', '.join(targets)}. Channels join neighbouring layers, "
            "and pruning removes some. Leave out --to to see those that there are."
        )

    describer = Concepts(network, run.encoding.features, run.sample["train"].values)
    records, curves, frames = [], [], []
    for weight, depth, voter, target in chosen:
        layer = network.layers[depth]
        channel = layer.one_voter(voter).select(torch.tensor([0]), torch.tensor([target]))
        curve = node_curve(run, (depth, voter), channel, channel.targets)
        share = float(variance_shares(layer)[voter, target])
        records.append({"from": curve.node, "to": channel.targets[0], "score": share, "relevance": weight})
        note = f"\n{curve.node}: {shorten(describer.describe(depth, voter).description, 40)}" if depth else ""
        curves.append((f"{shorten(curve.node, 30)} → {shorten(channel.targets[0], 22)} ({share:.0%}){note}", curve))
        frames.append(curve.frame("to", "vote").assign(**{"from": curve.node}))
    draw_panels(
        curves, "vote", f"Voting functions, each with its share of its target's variance\n{run.title}", saver.figure
    )
    output = saver.save(joined(frames, ["from", "to", "value", "level", "vote"]))
    return Findings(records, {"functions": saver.figure}, {"functions": output})
