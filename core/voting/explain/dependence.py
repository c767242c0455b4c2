"""A network's score as effects of single features and interactions of a few. Nothing here is centred yet."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.explaining.attribution import across_classes
from voten.explaining.effects import Effects, model_effects
from voten.explaining.weighting import mean_over_rows, spread_by_weight
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.voting.explain.expectations import Expectations, measure_background
from voten.voting.explain.nodes import Fitted
from voten.voting.explain.relevance import global_relevance
from voten.voting.knots import FeatureKnots
from voten.voting.network import ROWS_AT_ONCE, VotingNetwork

SAMPLED_ROWS = 256  # of the background, where every point must be tried with each
SAMPLED_FEATURES, PAIRED_FEATURES = 40, 6  # the most relevant


class GlassTerms:
    """Every feature's effect and every concept's interaction. Together they are the whole score."""

    exact = True

    def __init__(self, network: VotingNetwork, background: Rows) -> None:
        network, self.rows, self.weights = network.in_double(), background.values.astype(float), background.own_weights
        self.parts = Expectations(network, measure_background(network, self.rows, self.weights))
        self.features = list(range(len(network.features)))
        self.nodes = {network.layers[1].voters[node]: node for node, x in self.parts.heard.items() if len(x) > 1}
        self.groups = {name: self.parts.heard[node] for name, node in self.nodes.items()}

    def effect(self, feature: int, columns: Array) -> Array:
        parts = self.parts
        votes = parts.first.one_voter(feature).forward(torch.from_numpy(columns))
        effect = votes.new_zeros(len(columns), len(parts.second.targets))
        effect[:, list(parts.direct)] = votes[:, list(parts.direct.values())]
        for node, heard in parts.heard.items():
            if feature in heard:
                effect += parts.expected(node, (feature,), votes[:, node])
        return effect.numpy()

    def interaction(self, name: str, columns: Array) -> Array:
        node, heard = self.nodes[name], self.groups[name]
        votes = self.parts.votes(node, torch.from_numpy(columns))
        alone = [self.parts.expected(node, (feature,), votes[:, place]) for place, feature in enumerate(heard)]
        return (self.parts.expected(node, heard, votes.sum(1)) - torch.stack(alone).sum(0)).numpy()


def partial_dependence(network: VotingNetwork, background: Rows, feature: int) -> Callable[[Array], Array]:
    """A glass network's mean score over the background, as a function of one feature's value."""
    terms = GlassTerms(network, background)
    rows = terms.rows.copy()
    rows[:, feature] = terms.rows[0, feature]
    level = mean_over_rows(network.in_double().logits(rows), terms.weights) - terms.effect(feature, rows[:1, [feature]])
    return lambda column: across_classes(level + terms.effect(feature, column.astype(float)))


class SampledTerms:
    """For any network: the partial dependence on its most relevant features, and on pairs of the first few."""

    exact = False

    def __init__(self, network: VotingNetwork, background: Rows, also: list[int]) -> None:
        self.network, self.rows, self.weights = network, spread_by_weight(background, SAMPLED_ROWS), None
        ranked = global_relevance(network)[0].argsort(descending=True, stable=True).tolist()
        self.features = sorted({*ranked[:SAMPLED_FEATURES], *also})
        pairs = combinations(sorted(ranked[:PAIRED_FEATURES]), 2) if len(network.layers) > 1 else []
        self.groups: dict[str, tuple[int, ...]] = {
            " × ".join(network.features[x] for x in pair): pair for pair in pairs
        }
        self.background = torch.from_numpy(spread_by_weight(background, network.affordable(SAMPLED_ROWS)))
        self.totals = network.layers[0](self.background)
        self.known: dict[tuple[tuple[int, ...], bytes], Tensor] = {}  # every pair asks for its features' effects again

    def effect(self, feature: int, columns: Array) -> Array:
        return self._mean_logits((feature,), columns)

    def interaction(self, name: str, columns: Array) -> Array:
        alone = [self.effect(feature, columns[:, [place]]) for place, feature in enumerate(self.groups[name])]
        return np.asarray(self._mean_logits(self.groups[name], columns) - np.sum(alone, 0))

    @torch.no_grad()
    def _mean_logits(self, features: tuple[int, ...], columns: Array) -> Array:
        """Over the background rows, with these features set to each point's values."""
        first = self.network.layers[0]
        own = first.select(torch.tensor(features), torch.arange(len(first.targets)))
        distinct, back = own(torch.from_numpy(columns)).unique(dim=0, return_inverse=True)
        if (key := (features, distinct.numpy().tobytes())) not in self.known:
            others = self.totals - own(self.background[:, features])
            parts = ((votes[:, None] + others).flatten(0, 1) for votes in distinct.split(ROWS_AT_ONCE // len(others)))
            means = [self.network(x, start=1).unflatten(0, (-1, len(others))).mean(1) for x in parts]
            self.known[key] = torch.cat(means)
        return self.known[key][back].numpy()


def network_terms(run: Fitted, also: Sequence[int] = ()) -> GlassTerms | SampledTerms:
    """`also` are features whose effects are wanted, however little they matter."""
    sample = run.sample["train"]
    return GlassTerms(run.network, sample) if run.glass else SampledTerms(run.network, sample, list(also))


def network_effects(run: Fitted, also: Sequence[int] = (), progress: Progress = SILENT) -> Effects:
    basis, bands = run.network.layers[0].basis, run.bands
    bends = dict(enumerate(basis.knots.numpy())) if isinstance(basis, FeatureKnots) else {}
    names = enumerate(run.encoding.names)
    margins = {number: partial(bands.margin, name) for number, name in names if bands and bands.covers(name)}
    about = run.network.in_double(), run.encoding, run.sample["train"], run.histograms[0]
    return model_effects(network_terms(run, also), *about, bends, margins, progress)
