"""How much of a model some of its channels account for."""

from collections.abc import Iterable

import numpy as np
import torch

from voten.metrics import Array
from voten.voting.explain.paths import Channel
from voten.voting.network import VotingNetwork

MATTERS = 0.02  # of all features' relevance


def with_only(network: VotingNetwork, channels: Iterable[Channel]) -> VotingNetwork:
    """A copy in which all other channels cast their mean votes. Direct votes still reach their outputs."""
    kept = [np.zeros(layer.live.shape, bool) for layer in network.layers]
    for depth, voter, target in [*channels, *((1, node, output) for output, node in network.direct_nodes.items())]:
        kept[depth][voter, target] = True
    partial = network.frozen()
    for layer, mask in zip(partial.layers, map(torch.from_numpy, kept), strict=True):
        layer.constant += (layer.mean * ~mask).sum(0)
        layer.table.values *= mask[layer.basis.owner]
    return partial


def coverage(network: VotingNetwork, channels: Iterable[Channel], outputs: list[int], rows: Array) -> float:
    """From 0 to 1: the share of these outputs' variance over the rows that the channels give alone.

    For a single row, it is the share of the way from the base to the row's score.
    """
    whole = network.infer(rows)[:, outputs]
    partial = with_only(network, channels).infer(rows)[:, outputs]
    if len(rows) == 1:
        missed, total = (
            (whole - partial).abs().sum(),
            (whole - with_only(network, []).infer(rows)[:, outputs]).abs().sum(),
        )
    else:
        missed, total = (whole - partial).var(0).sum(), whole.var(0).sum()
    return max(0.0, 1 - float(missed / total)) if total > 0 else 1.0


def unseen_features(sizes: Array, channels: Iterable[Channel]) -> list[int]:
    """The features that matter by `sizes` `[feature]`, but from which none of the channels leads; the largest first."""
    drawn = {channel.voter for channel in channels if channel.layer == 0}
    ranked = np.argsort(-sizes, stable=True).tolist()
    return [feature for feature in ranked if feature not in drawn and sizes[feature] > MATTERS * sizes.sum()]
