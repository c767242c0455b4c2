"""The curves of the most influential channels, or of chosen ones."""

from dataclasses import dataclass

import torch

from voten.errors import VotenError
from voten.explaining.curves import Curve
from voten.voting.explain.concepts import descriptions
from voten.voting.explain.nodes import Fitted, find_node, in_turns, node_curve
from voten.voting.explain.paths import channels_into, true_target
from voten.voting.explain.relevance import global_influence, global_relevance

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
    influence, relevance = global_influence(network), global_relevance(network)
    shares, weights = {}, {}
    for depth, layer in enumerate(network.layers):
        for target in network.concepts(depth + 1) if layer is not network.layers[-1] else range(len(layer.targets)):
            direct = network.direct_nodes.get(target) if depth else None
            for channel, share in channels_into(influence, depth, target, direct).items():
                wanted = (not sources or channel[:2] in sources) and (not sinks or (depth + 1, target) in sinks)
                wanted &= bool(channel.layer) or network.features[channel.voter] not in run.interactions
                if wanted and network.layers[channel.layer].live[channel.voter, channel.target]:
                    shares[channel], weights[channel] = share, share * float(relevance[depth + 1][target])
    ranked = []
    for depth in range(len(network.layers)):
        channels = sorted((x for x in weights if x.layer == depth), key=lambda channel: (-weights[channel], channel))
        ranked.append([x for x in channels if voters or targets or weights[x] >= NEGLIGIBLE * weights[channels[0]]])
    chosen = in_turns(ranked, top)
    if not chosen and voters and targets:
        raise VotenError(
            f"No channel leads from {', '.join(voters)} to {', '.join(targets)}. Channels join neighbouring layers, "
            "and pruning removes some. Leave out --to to see those that there are."
        )

    describe = descriptions(run)
    found = []
    for channel in chosen:
        (depth, voter, target), (sink_depth, sink) = channel, true_target(network, channel)
        alone = network.layers[depth].one_voter(voter).select(torch.tensor([0]), torch.tensor([target]))
        curve = node_curve(run, (depth, voter), alone, [network.layers[sink_depth - 1].targets[sink]])
        description = describe(depth, voter) if depth else ""
        found.append(VotingFunction(curve, shares[channel], weights[channel], description))
    return found
