"""Decision paths: the channels that carry most of the influence on an output."""

from typing import NamedTuple

import torch
from torch import Tensor

from voten.explaining.histograms import Histograms
from voten.metrics import Array
from voten.voting.explain.relevance import influence_of
from voten.voting.network import VotingNetwork

CLEAR_TREND = 0.3  # correlation
TREND_POINTS = 1000


class Channel(NamedTuple):
    layer: int
    voter: int
    target: int


@torch.no_grad()
def local_influence(network: VotingNetwork, row: Tensor) -> list[Tensor]:
    """As `global_influence`, for one row `[feature]`: the vote's signed distance from its mean, as a share of all."""
    nodes = zip(network.layers, network.trace(row[None]), strict=False)
    return influence_of(network, [layer.votes(values)[0] - layer.mean for layer, values in nodes])


def channels_into(influence: list[Tensor], layer: int, target: int, direct: int | None = None) -> dict[Channel, float]:
    """With their influence. The node `direct` gives way to the channels that lead into it."""
    shares = {Channel(layer, voter, target): x for voter, x in enumerate(influence[layer][:, target].tolist())}
    if direct is not None:
        together = shares.pop(Channel(layer, direct, target))
        shares |= {channel: x * together for channel, x in channels_into(influence, layer - 1, direct).items()}
    return shares


def decision_paths(
    influence: list[Tensor], output: int, theta_s: float, theta_r: float, direct: int | None = None
) -> dict[Channel, float]:
    """The kept channels and their influence, from the output down, and strongest first for each node.

    A node keeps its strongest channels until they add up to more than `theta_s`, but none that is weaker than
    `theta_r` times the strongest. A voter that any important node keeps is important in turn. `direct` is the node
    that gathers the output's direct votes, if it has one.
    """
    kept: dict[Channel, float] = {}
    important = [output]
    for layer in reversed(range(len(influence))):
        for target in important:
            shares = channels_into(influence, layer, target, direct if layer else None)
            total, strongest = 0.0, max(map(abs, shares.values()), default=0)
            for channel, share in sorted(shares.items(), key=lambda item: -abs(item[1])):
                if share == 0 or abs(share) < theta_r * strongest or total > theta_s:
                    break
                kept[channel] = share
                total += abs(share)
        important = list(dict.fromkeys(channel.voter for channel in kept if channel.layer == layer))
    return kept


def true_target(network: VotingNetwork, channel: Channel) -> tuple[int, int]:
    """The depth and number of the node that a channel votes for. A direct vote is for an output."""
    outputs = {node: output for output, node in network.direct_nodes.items()}
    if channel.layer == 0 and channel.target in outputs:
        return len(network.layers), outputs[channel.target]
    return channel.layer + 1, channel.target


@torch.no_grad()
def trends(network: VotingNetwork, histograms: list[Histograms]) -> list[Tensor]:
    """For each layer, `[voter, target]`: the correlation of a vote with its voter's value, over its histogram."""
    result = []
    for layer, nodes in zip(network.layers, histograms, strict=False):
        trend = torch.zeros_like(layer.var)
        for voter, live in enumerate(layer.live):
            if len(targets := live.nonzero()[:, 0]):
                column = torch.from_numpy(nodes.quantiles(voter, TREND_POINTS)).to(trend)[:, None]
                votes = layer.select(torch.tensor([voter]), targets)
                trend[voter, targets] = correlation(column, votes(column)).to(trend)
        result.append(trend)
    return result


def trend_signs(network: VotingNetwork, histograms: list[Histograms], categorical: list[bool]) -> list[Array]:
    """1 where a vote clearly rises with its voter, −1 where it falls, and otherwise 0. Levels have no order."""
    found = trends(network, histograms)
    signs = [(trend.sign() * (trend.abs() >= CLEAR_TREND)).to(torch.int8).numpy() for trend in found]
    signs[0][categorical] = 0
    return signs


def correlation(left: Tensor, right: Tensor) -> Tensor:
    """Pearson's correlation down the rows of two arrays that broadcast. It is 0 where either is constant."""
    left, right = (part.double() - part[:1].double() for part in (left, right))  # exact zeros if constant
    left, right = left - left.mean(0), right - right.mean(0)
    return ((left * right).sum(0) / (left.square().sum(0) * right.square().sum(0)).sqrt()).nan_to_num(0.0)
