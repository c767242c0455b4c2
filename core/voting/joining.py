"""Networks side by side as one wider network."""

from collections.abc import Sequence

import torch
from torch import Tensor

from voten.voting.knots import ConceptKnots
from voten.voting.network import Layer, Table, VotingNetwork, concept_names


def joined(members: Sequence[VotingNetwork]) -> VotingNetwork:
    """The network whose logits are the mean of theirs. They are frozen, and have the same depth and features' knots."""
    layers: list[Layer] = []
    for depth, own in enumerate(zip(*(member.layers for member in members), strict=True)):
        last = depth == len(members[0].layers) - 1
        layers.append(_joined_layer(own, depth, layers[-1].targets if layers else own[0].voters, last))
    return VotingNetwork(layers).eval()


def _joined_layer(layers: Sequence[Layer], depth: int, voters: list[str], last: bool) -> Layer:
    """Members share their features and their outputs. No channel joins one's concept to another's."""
    share, basis = 1 / len(layers) if last else 1, layers[0].basis
    if depth:
        basis = ConceptKnots(**{x: torch.cat([own.basis.get_buffer(x) for own in layers]) for x in basis.state_dict()})

    def arranged(parts: list[Tensor], power: int = 1) -> Tensor:
        whole = torch.vstack(parts) if last else torch.block_diag(*parts) if depth else torch.hstack(parts)
        return whole * share**power if power else whole

    constants = [layer.constant for layer in layers]
    return Layer(
        basis,
        Table(arranged([x.table() for x in layers]), arranged([x.table.shares() for x in layers])),
        voters=voters,
        targets=layers[0].targets if last else concept_names(depth + 1, sum(map(len, constants))),
        constant=torch.stack(constants).mean(0) if last else torch.cat(constants),
        live=arranged([x.live for x in layers], 0),
        mean=arranged([x.mean for x in layers]),
        var=arranged([x.var for x in layers], 2),
    )
