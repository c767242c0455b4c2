"""What a concept does: how the rows where it raises the outcome most differ from those where it lowers it most."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from voten.additive.model import across_classes
from voten.data.dataset import Rows
from voten.data.encoding import Encoding, Feature
from voten.explaining.weighting import spread_by_weight
from voten.metrics import Array
from voten.voting.explain.descriptions import Describer, combination
from voten.voting.explain.nodes import Fitted, find_node, in_turns
from voten.voting.explain.paths import correlation
from voten.voting.explain.relevance import global_influence, global_relevance
from voten.voting.network import VotingNetwork

SAMPLE_ROWS, EXTREME_ROWS = 4000, 100
CLEAR = 0.3  # a separation that is worth showing
STRONG = 0.1  # of the strongest feature's global relevance to the concept; a weaker one is not named


@dataclass(frozen=True)
class Contrast:
    """The clearest way in which one feature tells a concept's highest rows from its lowest."""

    feature: int
    phrase: str  # what holds in the highest rows, such as "high Elevation"
    separation: float  # 0: the two groups are alike; 1: they do not overlap
    highest_against_all: float  # the same measure, from -1 to 1, for each group against all rows
    lowest_against_all: float


@dataclass(frozen=True)
class Concept:
    name: str
    description: str
    relevance: float  # by the paper's global rule
    features: list[str]  # its strong ones, strongest first
    output: int  # the one that it moves most
    trends: Tensor  # [output]: the correlation of its value with what it adds to each score
    highest: Tensor  # the rows whose score for that output it raises most
    lowest: Tensor
    contrasts: list[Contrast]  # for each feature that it reads: the strong ones first, each part clearest first


class Concepts:
    """Describes a network's concepts from a sample of its training rows."""

    def __init__(self, network: VotingNetwork, encoding: Encoding, sample: Rows) -> None:
        self.network, self.encoding = network, encoding
        self.rows = spread_by_weight(sample, network.affordable(SAMPLE_ROWS))
        self.nodes, self.describer = network.nodes(self.rows), Describer(network, encoding, torch.from_numpy(self.rows))
        self.influence, self.relevance = global_influence(network), global_relevance(network)
        self.traits = [_traits(feature, column) for feature, column in zip(encoding.features, self.rows.T, strict=True)]

    def describe(self, depth: int, node: int) -> Concept:
        pushes = self._pushes(depth, node)
        output = int(pushes.square().sum(0).argmax())
        order = pushes[:, output].argsort(stable=True)
        count = max(1, min(EXTREME_ROWS, len(order) // 4))
        highest, lowest = order[-count:], order[:count]

        strong, live = strong_features(self.influence, depth, node), self.network.layers[0].live
        reaching = live[:, node].nonzero()[:, 0].tolist() if depth == 1 else range(len(live))
        contrasts = [_contrast(n, self.traits[n], highest.numpy(), lowest.numpy()) for n in reaching]
        contrasts.sort(key=lambda contrast: (contrast.feature not in strong, -contrast.separation))
        return Concept(
            self.network.layers[depth].voters[node],
            self.describer(pushes[:, output], output, strong),
            float(self.relevance[depth][node]),
            [self.encoding.names[n] for n in strong],
            output,
            correlation(self.nodes[depth][:, [node]], pushes),
            highest,
            lowest,
            contrasts,
        )

    @torch.no_grad()
    def _pushes(self, depth: int, node: int) -> Tensor:
        """`[row, output]`: what each score loses when this concept casts its mean votes."""
        layer = self.network.layers[depth]
        change = layer.mean[node] - layer.one_voter(node)(self.nodes[depth][:, [node]])
        return across_classes(self.nodes[-1] - self.network.forward(self.nodes[depth + 1] + change, start=depth + 1))

    def chosen(self, names: list[str], top: int) -> list[Concept]:
        """The named concepts, or else the `top` most relevant, with each layer in its turn."""
        depths = range(1, len(self.network.layers))
        ranked = []
        for depth in reversed(depths):
            relevance = self.relevance[depth].tolist()
            ranked.append([(depth, n) for n in sorted(self.network.concepts(depth), key=lambda n: -relevance[n])])
        nodes = [find_node(self.network, name, depths) for name in names] or in_turns(ranked, top)
        return [self.describe(*node) for node in nodes]


def strong_features(influence: list[Tensor], depth: int, node: int) -> list[int]:
    """Those that matter to a concept, strongest first."""
    relevance = influence[depth - 1][:, node]
    for shares in reversed(influence[: depth - 1]):
        relevance = shares @ relevance
    strong = ((relevance >= STRONG * relevance.max()) & (relevance > 0)).tolist()
    return [feature for feature in relevance.argsort(descending=True, stable=True).tolist() if strong[feature]]


def descriptions(run: Fitted) -> Callable[[int, int], str]:
    """From a concept's depth and number to its words. With no rows to check a claim on, they only name its features."""
    if run.sample:
        concepts = Concepts(run.network, run.encoding, run.sample["train"])
        return lambda depth, node: concepts.describe(depth, node).description
    influence = global_influence(run.network)
    return lambda depth, node: combination(run.encoding, strong_features(influence, depth, node))


@dataclass(frozen=True)
class _Trait:
    """A number per row that stands for one way of telling rows apart, and its words when high and when low."""

    values: Array
    words: tuple[str, str]
    weight: float = 1.0  # below 1, a plainer trait wins a near tie

    @cached_property
    def against_all(self) -> Array:
        """Each row's `_lead` over all rows."""
        return np.asarray(2 * _ranks(self.values, self.values) - 1)


def _traits(feature: Feature, column: Array) -> list[_Trait]:
    name, absent = feature.name, np.isnan(column)
    traits = [_Trait(absent, (f"missing {name}", f"known {name}"))]
    if feature.kind == "categorical":
        common = np.argsort(feature.counts, kind="stable")[::-1][:64]
        levels = [(column == number, feature.levels[number]) for number in common]
        return traits + [_Trait(has, (f"{name} = {level}", f"{name} ≠ {level}")) for has, level in levels]
    for code in feature.codes:
        traits.append(_Trait(column == code, (feature.statement(code), f"{name} ≠ {feature.show(code)}")))
    absent = np.isnan(feature.on_curve(column))
    rank = _ranks(column, column[~absent])
    rank[absent] = 0.5
    outlying = _Trait(np.abs(rank - 0.5), (f"extreme {name}", f"middling {name}"), weight=0.7)
    return [_Trait(rank, (f"high {name}", f"low {name}")), outlying, *traits]


def _contrast(feature: int, traits: list[_Trait], highest: Array, lowest: Array) -> Contrast:
    leads = [_lead(trait.values[highest], trait.values[lowest]) for trait in traits]
    trait, lead = max(zip(traits, leads, strict=True), key=lambda pair: (abs(pair[1]) * pair[0].weight, pair[1]))
    sign = -1 if lead < 0 else 1
    against_all = (sign * float(trait.against_all[rows].mean()) for rows in (highest, lowest))
    return Contrast(feature, trait.words[lead < 0], abs(lead), *against_all)


def _lead(left: Array, right: Array) -> float:
    """`P(left > right) − P(left < right)` for a random pair. For flags, that is the difference of two shares."""
    if left.dtype == bool:
        return float(left.mean() - right.mean())
    return 2 * float(_ranks(left, right).mean()) - 1


def _ranks(values: Array, among: Array) -> Array:
    """The share of `among` below each value, with ties counting half."""
    ordered = np.sort(among)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / max(1, 2 * len(ordered))
