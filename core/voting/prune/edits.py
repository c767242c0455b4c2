"""What pruning must leave alone, so that earlier edits and constraints still hold."""

from collections.abc import Collection, Mapping, Sequence

import torch
from torch import Tensor

from voten.editing.options import Edit
from voten.voting.network import VotingNetwork


def spared_channels(
    network: VotingNetwork,
    edits: Sequence[Edit],
    interactions: Mapping[str, Sequence[str]],
    constrained: Collection[str],
) -> tuple[list[Tensor], list[Tensor]]:
    """For each layer, masks `[voter, target]` of the channels that must not be cut, and that must not be trained.

    A flat part stays flat while the feature's own curves keep their shapes, or go. An effect that was set also rests on
    the concepts and the `interactions` that read the feature. So does a constraint, on those `interactions`.
    """
    flat, kept = ({edit.feature for edit in edits if edit.action == action} for action in ("flatten", "set"))
    kept |= {name for columns in interactions.values() for name in columns if name in constrained}
    kept |= {name for name, columns in interactions.items() if kept.intersection(columns)}
    if len(network.layers) != 2 or not (flat or kept):
        return [], []
    first, second = network.layers

    def channels_of(names: set[str]) -> Tensor:
        return first.live & torch.tensor([name in names for name in network.features])[:, None]

    reached = channels_of(kept).any(0)
    concepts = reached & torch.tensor([node in network.concepts(1) for node in range(len(reached))])
    uncut = [channels_of(kept) | (first.live & concepts), second.live & reached[:, None]]
    return uncut, [uncut[0] | channels_of(flat), uncut[1]]
