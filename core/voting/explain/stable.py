"""The `stable` rule: DeepLIFT's rescale rule (Shrikumar et al., 2017) applied to votes.

Between two passes through the network, the changes of the votes into a node add up exactly to the node's own
change. So relevance travels down along secants, which are bounded, and none is lost.
"""

import torch
from torch import Tensor

from voten.explaining.attribution import Attribution
from voten.voting.explain.relevance import at_mean_votes, attribution, gradient_of, score_weights
from voten.voting.network import Layer, VotingNetwork

TINY = 1e-7  # below this change, a secant would be rounding noise. It suits float64.


class _Pass:
    """The network run on from node layer 1, keeping what secants need."""

    def __init__(self, network: VotingNetwork, values: Tensor) -> None:
        tallies = list(network.tallies(values, start=1))
        self.values = [values, *(tally.totals for tally in tallies)]
        self.placed = [tally.placed for tally in tallies]


@torch.no_grad()
def stable(network: VotingNetwork, values: Tensor, classes: Tensor, *, halfway: bool = True) -> Attribution:
    """Relevance with `base + Σ relevance = score`, where in the base pass every feature casts its mean votes.

    With `halfway`, the way from the base pass to the row leads through a pass in which only half of the features
    vote as usual, and the result is the mean of the two orders of the halves. That is nearer to Shapley values.
    """
    first, weights = network.layers[0], score_weights(network, classes)
    start, end = _Pass(network, at_mean_votes(first)), _Pass(network, first(values))
    base, score = ((weights * done.values[-1]).sum(1) for done in (start, end))
    if not halfway or len(network.layers) == 1 or len(network.features) == 1:
        slopes = _secant_slopes(network, start, end, weights)
        return attribution(first.weighted(values, slopes) - slopes @ first.mean.T, base, score)

    halves = feature_halves(first)
    layers = [first.select(half, torch.arange(len(first.targets))) for half in halves]
    shift = layers[0](values[:, halves[0]]) - at_mean_votes(layers[0])
    only = [_Pass(network, start.values[0] + shift), _Pass(network, end.values[0] - shift)]
    relevance = torch.empty_like(values)
    for half, layer, own, other in zip(halves, layers, only, reversed(only), strict=True):
        slopes = (_secant_slopes(network, start, own, weights) + _secant_slopes(network, other, end, weights)) / 2
        relevance[:, half] = layer.weighted(values[:, half], slopes) - slopes @ layer.mean.T
    return attribution(relevance, base, score)


def feature_halves(first: Layer) -> list[Tensor]:
    """Dealing the features out by their votes' variance puts the two strongest in different halves."""
    ranked = first.var.sum(1).argsort(descending=True, stable=True)
    return [ranked[0::2].sort().values, ranked[1::2].sort().values]


def _secant_slopes(network: VotingNetwork, start: _Pass, end: _Pass, slopes: Tensor) -> Tensor:
    """Carry the score's slopes `[row, output]` down to node layer 1. `start` may be one pass for all rows."""
    for depth, layer in reversed(list(enumerate(network.layers[1:]))):
        basis, table, before = layer.basis, layer.table(), start.placed[depth]
        rise = basis.weighted(end.placed[depth], table, slopes)
        rise -= basis.weighted(before, table, slopes) if len(before) > 1 else slopes @ basis.votes(before, table)[0].T
        run = end.values[depth] - start.values[depth]
        secant, size = rise.div_(run), run.abs_()
        if (rows := size.amin(1) < TINY).any():
            local = gradient_of(layer, end.values[depth][rows], slopes[rows])
            secant[rows] = torch.where(size[rows] < TINY, local, secant[rows])
        slopes = secant
    return slopes
