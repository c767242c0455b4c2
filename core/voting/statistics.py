"""What a frozen network learns about itself from its training rows."""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from voten.columns.rounding import on_grid, round_step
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
def measure_votes(
    network: VotingNetwork, rows: Tensor, weights: Tensor | None = None, depth: int | None = None
) -> None:
    """Set each channel's mean and variance over these rows, in the first `depth` layers or in all."""
    layers, seen = network.layers[:depth], 0.0
    exact = [table.double() if table.is_cpu else table for table in (layer.table() for layer in layers)]
    # Updated in place: small tensors kept from every batch would pin the large freed ones between them.
    moments = [table.new_zeros(2, *layer.live.shape) for layer, table in zip(layers, exact, strict=True)]
    for number, values in enumerate(network.batches(rows, ROWS_AT_ONCE)):
        own = None if weights is None else weights[number * ROWS_AT_ONCE :][: len(values)]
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


@dataclass(frozen=True)
class Histograms:
    """The distributions of one layer's nodes. Missing and special values are not counted."""

    edges: Tensor  # [node, BINS + 1]
    counts: Tensor  # [node, BINS]


@torch.no_grad()
def histograms(
    network: VotingNetwork, rows: Tensor, weights: Tensor | None = None, rarest: int = 1
) -> list[Histograms]:
    """One entry per node layer, from the features to the outputs. Weighted counts add up to the number of rows.

    Above a `rarest` of 1, the edges are round, and a bin is empty or holds so many rows.
    """
    features, *later = network.nodes(rows)
    weights = torch.ones(len(rows)).double() if weights is None else weights / weights.double().mean()
    return [_histograms(values, weights, rarest) for values in (network.layers[0].basis.on_curves(features), *later)]


def _histograms(values: Tensor, weights: Tensor, rarest: int) -> Histograms:
    edges = torch.arange(BINS + 1, dtype=torch.float64).repeat(values.shape[1], 1) - 1
    counts = torch.zeros(values.shape[1], BINS, dtype=torch.int64)
    for node, column in enumerate(values.T):
        finite = column[column.isfinite()].double()
        if len(finite) >= rarest:
            low, high = _range(finite, rarest)
            start, width = _bins(low, high, whole=bool(finite.eq(finite.round()).all()), in_round_numbers=rarest > 1)
            edges[node] = start + width * torch.arange(BINS + 1, dtype=torch.float64)
            bins = ((finite.clamp(low, high) - start) / width).long().clamp(max=BINS - 1)
            counts[node] = _pooled(bins, rarest).bincount(weights[column.isfinite()], BINS).round()
    return Histograms(edges, counts)


def _range(values: Tensor, rarest: int) -> tuple[float, float]:
    skipped = min(max(int(TAIL * len(values)), rarest - 1), (len(values) - 1) // 2)
    low, high = (float(values.kthvalue(rank).values) for rank in (1 + skipped, len(values) - skipped))
    if low < high:
        return low, high
    if rarest == 1:
        return float(values.min()) - 0.5, float(values.max()) + 0.5
    if 0 < rarest - 1 < skipped:  # nearly all rows have one value
        return _range(values.sort().values[[*range(rarest), *range(-rarest, 0)]], rarest)
    return low, low + max(1, abs(low))


def _bins(low: float, high: float, *, whole: bool, in_round_numbers: bool) -> tuple[float, float]:
    """Where they start, and their width. Whole numbers get whole bins, or the counts would zigzag."""
    if not in_round_numbers:
        return (low - 0.5, math.ceil((high - low + 1) / BINS)) if whole else (low, (high - low) / BINS)
    width = max(round_step(2.5 * (high - low) / (BINS - 1)), whole)
    return on_grid(math.floor(low / width), width) - (0.5 if whole and width < 10 else 0), width


def _pooled(bins: Tensor, rarest: int) -> Tensor:
    """From either end, too few rows for a bin move on towards the fullest."""
    sizes, homes = bins.bincount(minlength=BINS).tolist(), torch.arange(BINS)
    fullest = sizes.index(max(sizes))
    for side in (range(fullest + 1), range(BINS - 1, fullest - 1, -1)):
        waiting = []
        for place in side:
            waiting.append(place)
            if place == fullest or sum(sizes[x] for x in waiting) >= rarest:
                homes[waiting], waiting = place, []
    return homes[bins]
