"""What a frozen network learns about itself from its training rows."""

from itertools import pairwise

import torch
from torch import Tensor

from voten.explaining.histograms import Histograms
from voten.metrics import Array
from voten.voting.knots import ConceptKnots
from voten.voting.network import VotingNetwork

ROWS_AT_ONCE = 8192


@torch.no_grad()
def calibrate(network: VotingNetwork, rows: Tensor | Array) -> None:
    """Fix, on these rows, what training left open: the features' mean votes and the concepts' standardisation."""
    measure_votes(network, rows, depth=1)
    values = list(network.batches(rows))
    for layer, following in pairwise(network.layers):
        if isinstance(following.basis, ConceptKnots):
            values = [layer(part) for part in values]
            following.basis.calibrate(torch.cat(values))


@torch.no_grad()
def measure_votes(
    network: VotingNetwork, rows: Tensor | Array, weights: Array | None = None, depth: int | None = None
) -> None:
    """Set each channel's mean and variance over these rows, in the first `depth` layers or in all."""
    layers, seen = network.layers[:depth], 0.0
    exact = [table.double() if table.is_cpu else table for table in (layer.table() for layer in layers)]
    # Updated in place: small tensors kept from every batch would pin the large freed ones between them.
    moments = [table.new_zeros(2, *layer.live.shape) for layer, table in zip(layers, exact, strict=True)]
    for number, values in enumerate(network.batches(rows, ROWS_AT_ONCE)):
        own = None if weights is None else torch.as_tensor(weights[number * ROWS_AT_ONCE :][: len(values)])
        size = len(values) if own is None else float(own.double().sum())
        seen += size
        share = size / seen
        for table, (mean, var), tally in zip(exact, moments, network.tallies(values), strict=False):
            own_mean, own_var = tally.layer.basis.moments(tally.placed, table, own)
            var.lerp_(own_var + (1 - share) * (own_mean - mean).square(), share)
            mean.lerp_(own_mean, share)
    for layer, (mean, var) in zip(layers, moments, strict=True):
        layer.mean.copy_(mean)
        layer.var.copy_(var)
    network.set_mean_slots()


def rescale_outputs(network: VotingNetwork, factor: float, shift: float) -> None:
    """Make a frozen network return `factor * output + shift`."""
    last = network.layers[-1]
    for votes in (last.table.values, last.mean, last.constant):
        votes.mul_(factor)
    last.var.mul_(factor**2)
    last.constant.add_(shift)


def centre_outputs(network: VotingNetwork) -> None:
    """Remove what each voter gives all classes alike. The softmax ignores it, so explanations must too."""
    last = network.layers[-1]
    if len(last.targets) > 1:
        whole = last.live.all(1)[last.basis.owner]  # centring any other voter would revive its pruned channels
        last.table.values[whole] -= last.table.values[whole].mean(1, keepdim=True)


@torch.no_grad()
def histograms(network: VotingNetwork, rows: Array, weights: Array | None = None, rarest: int = 1) -> list[Histograms]:
    """One entry per node layer, from the features to the outputs."""
    features, *later = network.nodes(rows)
    return [Histograms.of(x.numpy(), weights, rarest) for x in (network.layers[0].basis.on_curves(features), *later)]
