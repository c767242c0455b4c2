"""Decision paths: the channels that carry most of the influence on an output."""

from typing import NamedTuple

import torch
from torch import Tensor

from voten.voting.explain.relevance import variance_shares
from voten.voting.network import VotingNetwork

CLEAR_TREND = 0.3  # correlation
TREND_ROWS = 2000


class Channel(NamedTuple):
    layer: int
    voter: int
    target: int


def global_influence(network: VotingNetwork) -> list[Tensor]:
    """For each layer, `[voter, target]`: the channel's share of the variance of its target's votes."""
    return [variance_shares(layer) for layer in network.layers]


@torch.no_grad()
def local_influence(network: VotingNetwork, row: Tensor) -> list[Tensor]:
    """The same for one row `[feature]`, signed: the vote's distance from its mean, as a share of all of them."""
    influence = []
    for layer, values in zip(network.layers, network.trace(row[None]), strict=False):
        deviation = layer.votes(values)[0] - layer.mean
        influence.append((deviation / deviation.abs().sum(0)).nan_to_num(0.0))
    return influence


def decision_paths(influence: list[Tensor], output: int, theta_s: float, theta_r: float) -> dict[Channel, float]:
    """The kept channels and their influence, from the output down, and strongest first for each node.

    A node keeps its strongest channels until they add up to more than `theta_s`, but none that is weaker than
    `theta_r` times the strongest. A voter that any important node keeps is important in turn.
    """
    kept: dict[Channel, float] = {}
    important = [output]
    for layer in reversed(range(len(influence))):
        for target in important:
            sizes, voters = influence[layer][:, target].abs().sort(descending=True, stable=True)
            total = 0.0
            for size, voter in zip(sizes.tolist(), voters.tolist(), strict=True):
                if size == 0 or size < theta_r * float(sizes[0]) or total > theta_s:
                    break
                kept[Channel(layer, voter, target)] = float(influence[layer][voter, target])
                total += size
        important = list(dict.fromkeys(channel.voter for channel in kept if channel.layer == layer))
    return kept


@torch.no_grad()
def trends(network: VotingNetwork, rows: Tensor) -> list[Tensor]:
    """For each layer, `[voter, target]`: the correlation of a vote with its voter's value over these rows."""
    result = []
    for layer, values in zip(network.layers, network.nodes(rows), strict=False):
        trend = torch.zeros_like(layer.var)
        for voter, column in enumerate(values.T):
            column = column[column.isfinite()][:, None]
            if len(column) > 1:
                trend[voter] = correlation(column, layer.one_voter(voter)(column))
        result.append(trend)
    return result


def trend_signs(network: VotingNetwork, rows: Tensor, categorical: list[bool]) -> list[Tensor]:
    """1 where a vote clearly rises with its voter, −1 where it falls, and otherwise 0. Levels have no order."""
    signs = [trend.sign() * (trend.abs() >= CLEAR_TREND) for trend in trends(network, rows[:TREND_ROWS])]
    signs[0][torch.tensor(categorical, dtype=torch.bool)] = 0
    return signs


def correlation(left: Tensor, right: Tensor) -> Tensor:
    """Pearson's correlation down the rows of two arrays that broadcast. It is 0 where either is constant."""
    left, right = (part.double() - part[:1].double() for part in (left, right))  # exact zeros if constant
    left, right = left - left.mean(0), right - right.mean(0)
    return ((left * right).sum(0) / (left.square().sum(0) * right.square().sum(0)).sqrt()).nan_to_num(0.0)
