"""What pruning must leave alone, so that earlier edits still hold."""

from collections.abc import Sequence

import torch
from torch import Tensor

from voten.editing.options import Edit
from voten.voting.network import VotingNetwork


def edited_channels(network: VotingNetwork, edits: Sequence[Edit]) -> tuple[list[Tensor], list[Tensor]]:
    """For each layer, masks `[voter, target]` of the channels that must not be cut, and that must not be trained.

    A flat part stays flat while the feature's own curves keep their shapes, or go. An effect that was set also rests on
    the concepts that hear the feature.
    """
    if len(network.layers) != 2 or not edits:
        return [], []
    first, second = network.layers

    def channels_of(*actions: str) -> Tensor:
        names = {edit.feature for edit in edits if edit.action in actions}
        return first.live & torch.tensor([name in names for name in network.features])[:, None]

    hearing = channels_of("set").any(0)
    concepts = hearing & torch.tensor([node in network.concepts(1) for node in range(len(hearing))])
    uncut = [channels_of("set") | (first.live & concepts), second.live & hearing[:, None]]
    return uncut, [uncut[0] | channels_of("flatten"), uncut[1]]
