"""The curves of the most influential channels, or of chosen ones."""

from dataclasses import dataclass

import torch

from voten.errors import VotenError
from voten.voting.explain.concepts import Concepts
from voten.voting.explain.curves import Curve
from voten.voting.explain.nodes import Fitted, find_node, in_turns, node_curve
from voten.voting.explain.relevance import global_relevance, variance_shares

NEGLIGIBLE = 0.005  # of the relevance of the layer's strongest channel: shown only when asked for


@dataclass(frozen=True)
class VotingFunction:
    curve: Curve  # its node is the voter, and its one series the target
    share: float  # of the target's variance
    relevance: float
    description: str  # of a voter that is a concept


def voting_functions(run: Fitted, voters: list[str], targets: list[str], top: int) -> list[VotingFunction]:
    """The `top` most influential channels from these voters to these targets; no names means any.

    Each layer gets its turn, or the few channels into the outputs would crowd out all that leave a feature.
    """
    network = run.network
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
    found = []
    for weight, depth, voter, target in chosen:
        layer = network.layers[depth]
        channel = layer.one_voter(voter).select(torch.tensor([0]), torch.tensor([target]))
        curve = node_curve(run, (depth, voter), channel, channel.targets)
        description = describer.describe(depth, voter).description if depth else ""
        found.append(VotingFunction(curve, float(variance_shares(layer)[voter, target]), weight, description))
    return found
