"""A network's score as effects of single features and interactions of a few. Nothing here is centred yet."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from voten.additive.effects import margin_around
from voten.additive.terms import Term
from voten.data.dataset import Rows
from voten.explaining.effects import Effects, model_effects
from voten.explaining.weighting import spread_by_weight
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.voting.explain.nodes import Fitted
from voten.voting.explain.relevance import global_relevance
from voten.voting.knots import FeatureKnots
from voten.voting.network import ROWS_AT_ONCE, VotingNetwork

SAMPLED_ROWS = 256  # of the background, where every point must be tried with each
SAMPLED_FEATURES, PAIRED_FEATURES = 40, 6  # the most relevant


class SampledTerms:
    """The partial dependence on its most relevant features, and on pairs of the first few."""

    exact = False

    def __init__(self, network: VotingNetwork, background: Rows, also: list[int]) -> None:
        self.network, self.rows, self.weights = network, spread_by_weight(background, SAMPLED_ROWS), None
        ranked = global_relevance(network)[0].argsort(descending=True, stable=True).tolist()
        self.features = sorted({*ranked[:SAMPLED_FEATURES], *also})
        pairs = combinations(sorted(ranked[:PAIRED_FEATURES]), 2) if len(network.layers) > 1 else []
        self.groups: dict[str, tuple[int, ...]] = {
            " × ".join(network.features[x] for x in pair): pair for pair in pairs
        }
        self.tables: dict[str, Term] = {}
        self.background = torch.from_numpy(spread_by_weight(background, network.affordable(SAMPLED_ROWS)))
        self.totals = network.layers[0](self.background)
        self.known: dict[tuple[tuple[int, ...], bytes], Tensor] = {}  # every pair asks for its features' effects again

    def effect(self, feature: int, columns: Array) -> Array:
        return self._mean_logits((feature,), columns)

    dependence = effect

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


def network_effects(run: Fitted, also: Sequence[int] = (), progress: Progress = SILENT) -> Effects:
    """`also` are features whose effects are wanted, however little they matter."""
    basis, bands = run.network.layers[0].basis, {curve.name: curve for curve in run.bands.terms} if run.bands else {}
    bends = dict(enumerate(basis.knots.numpy())) if isinstance(basis, FeatureKnots) else {}
    margins = {n: partial(margin_around, bands[name]) for n, name in enumerate(run.encoding.names) if name in bands}
    about = run.network.in_double(), run.encoding, run.sample["train"], run.histograms[0]
    return model_effects(SampledTerms(run.network, run.sample["train"], list(also)), *about, bends, margins, progress)
