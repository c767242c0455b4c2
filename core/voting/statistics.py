"""What a frozen network learns about itself from its training rows."""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from voten.voting.knots import ConceptKnots
from voten.voting.network import VotingNetwork

BINS = 64
TAIL = 0.001  # of the rows at either end fall in the outermost bins, so that outliers do not squeeze the rest
ROWS_AT_ONCE = 8192


@torch.no_grad()
def calibrate(network: VotingNetwork, rows: Tensor) -> None:
    """Fix, on these rows, what training left open: the features' mean votes and the concepts' standardisation."""
    measure_votes(network, rows, depth=1)
    values = list(network.batches(rows))
    for layer, following in pairwise(network.layers):
        if isinstance(following.basis, ConceptKnots):
            values = [layer(part) for part in values]
            following.basis.calibrate(torch.cat(values))


@torch.no_grad()
def measure_votes(network: VotingNetwork, rows: Tensor, depth: int | None = None) -> None:
    """Set each channel's mean and variance over these rows, in the first `depth` layers or in all."""
    layers, seen = network.layers[:depth], 0
    exact = [table.double() if table.is_cpu else table for table in (layer.table() for layer in layers)]
    # Updated in place: small tensors kept from every batch would pin the large freed ones between them.
    moments = [table.new_zeros(2, *layer.live.shape) for layer, table in zip(layers, exact, strict=True)]
    for values in network.batches(rows, ROWS_AT_ONCE):
        seen += len(values)
        share = len(values) / seen
        for table, (mean, var), tally in zip(exact, moments, network.tallies(values), strict=False):
            own_mean, own_var = tally.layer.basis.moments(tally.placed, table)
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


@dataclass(frozen=True)
class Histograms:
    """The distributions of one layer's nodes. Missing and special values are not counted."""

    edges: Tensor  # [node, BINS + 1]
    counts: Tensor  # [node, BINS]


@torch.no_grad()
def histograms(network: VotingNetwork, rows: Tensor) -> list[Histograms]:
    """One entry per node layer, from the features to the outputs."""
    features, *later = network.nodes(rows)
    return [_histograms(values) for values in (network.layers[0].basis.on_curves(features), *later)]


def _histograms(values: Tensor) -> Histograms:
    edges = torch.zeros(values.shape[1], BINS + 1, dtype=torch.float64)
    counts = torch.zeros(values.shape[1], BINS, dtype=torch.int64)
    for node, column in enumerate(values.T):
        finite = column[column.isfinite()].double()
        low, high = _range(finite) if len(finite) else (-0.5, 0.5)
        width = (high - low) / BINS
        if finite.eq(finite.round()).all():  # whole numbers get whole bins, or the counts would zigzag
            low, width = low - 0.5, math.ceil((high - low + 1) / BINS)
        edges[node] = low + width * torch.arange(BINS + 1, dtype=torch.float64)
        counts[node] = torch.bincount(
            ((finite.clamp(low, high) - low) / width).long().clamp(max=BINS - 1), minlength=BINS
        )
    return Histograms(edges, counts)


def _range(values: Tensor) -> tuple[float, float]:
    skipped = int(TAIL * len(values))
    low, high = (float(values.kthvalue(rank).values) for rank in (1 + skipped, len(values) - skipped))
    return (low, high) if low < high else (float(values.min()) - 0.5, float(values.max()) + 0.5)
