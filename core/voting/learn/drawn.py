"""What a network in training would answer if only the channels of its decision paths voted."""

import torch
from torch import Tensor

from voten.voting.knots import ConceptKnots
from voten.voting.network import Tally

THETA_S, THETA_R = 0.8, 0.1  # as `voten paths` draws them by default


def drawn_logits(tallies: list[Tally], rows: int) -> Tensor:
    """For the first `rows` of one batch's pass. All other channels cast their mean votes, and the batch sets those."""
    tables = [tally.table for tally in tallies]
    if tables[-1].shape[1] > 1:
        tables[-1] = tables[-1] - tables[-1].mean(1, keepdim=True)  # as the saved network has it
    moments = [x.layer.basis.moments(x.placed, table) for x, table in zip(tallies, tables, strict=True)]
    masks = drawn_channels([variance.detach() for _, variance in moments])

    placed = tallies[0].placed[:rows]
    for depth, (tally, table, (mean, _), mask) in enumerate(zip(tallies, tables, moments, masks, strict=True)):
        basis = tally.layer.basis
        totals = basis.total(placed, table * mask[basis.owner]) + tally.layer.constant + (mean * ~mask).sum(0)
        if depth + 1 < len(tallies):
            following = tallies[depth + 1].layer.basis
            assert isinstance(following, ConceptKnots)
            placed = following.place_among(totals, tally.totals)
    return totals


def missed_share(whole: Tensor, drawn: Tensor) -> Tensor:
    """The mean over the outputs of `(1 − coverage)²`, so that the worst covered count most."""
    if whole.shape[1] > 1:
        whole, drawn = (x - x.mean(1, keepdim=True) for x in (whole, drawn))
    return ((whole - drawn).var(0, correction=0) / (whole.detach().var(0, correction=0) + 1e-6)).square().mean()


def drawn_channels(variances: list[Tensor]) -> list[Tensor]:
    """For each layer, the mask `[voter, target]` of the channels that `decision_paths` keeps for some output."""
    masks: list[Tensor] = []
    important = torch.ones_like(variances[-1][0], dtype=torch.bool)
    for variance in reversed(variances):
        shares, order = (variance / variance.sum(0)).sort(0, descending=True)
        kept = (shares.cumsum(0) - shares <= THETA_S) & (shares >= THETA_R * shares[0]) & important
        masks.insert(0, torch.zeros_like(kept).scatter(0, order, kept))
        important = masks[0].any(1)
    return masks
