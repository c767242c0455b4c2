"""The model on one page: each feature's effect and each interaction, centred on the training rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from voten.data.encoding import Encoding
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.voting.explain.curves import Curve, joined, sample_curve
from voten.voting.explain.dependence import GlassTerms, SampledTerms
from voten.voting.explain.maps import Slice, maps_of
from voten.voting.explain.nodes import Fitted
from voten.voting.explain.relevance import across_classes
from voten.voting.explain.weighting import mean_over_rows, spread_by_weight
from voten.voting.knots import FeatureKnots

MAP_POINTS, MAP_OUTPUTS = 48, 4  # along one side of a map; half as many for more outputs than that
EFFECT_COLUMNS = ["feature", "class", "value", "level", "effect", "low", "high"]
INTERACTION_COLUMNS = ["concept", "class", "first", "first_value", "second", "second_value", "where", "interaction"]


@dataclass(frozen=True)
class Effect:
    curve: Curve  # with a series for each output
    margin: Curve | None  # half the band's width, at the same points
    shares: Array  # [output]: of the variances of all terms
    share: float  # the same, over all outputs

    def frame(self) -> pd.DataFrame:
        frame = self.curve.frame("class", "effect")
        margin = self.margin.frame("class", "margin")["margin"].to_numpy() if self.margin else math.nan
        return frame.assign(feature=self.curve.node, low=frame["effect"] - margin, high=frame["effect"] + margin)


@dataclass(frozen=True)
class Interaction:
    name: str
    features: list[int]  # those that it depends on most come first
    shares: Array
    share: float
    points: list[Array]  # of the first two features
    slices: list[Slice]
    supported: Array  # [first's point, second's point]: whether training rows are near


@dataclass(frozen=True)
class Effects:
    exact: bool  # whether the base, the effects and the interactions add up to the score
    base: Array  # [output]: the mean score
    effects: list[Effect]  # the largest first
    interactions: list[Interaction]  # likewise
    unexplained: float  # the share of the score's variance that they leave
    rows: int  # that they were measured on
    factors: bool  # whether they are logarithms of factors

    def effect_frame(self) -> pd.DataFrame:
        return self._with_factors(joined([x.frame() for x in self.effects], EFFECT_COLUMNS), "effect")

    def _with_factors(self, frame: pd.DataFrame, column: str) -> pd.DataFrame:
        return frame.assign(factor=np.exp(frame[column].to_numpy(float))) if self.factors else frame

    def interaction_frame(self, encoding: Encoding) -> pd.DataFrame:
        """A line for each point of each map. `where` gives the values of an interaction's further features."""
        lines = []
        for interaction, part in ((x, part) for x in self.interactions for part in x.slices):
            where = ", ".join(encoding.features[feature].statement(value) for feature, value in part.held.items())
            first, second = (encoding.features[feature] for feature in interaction.features[:2])
            sides = [map(first.show, interaction.points[0]), map(second.show, interaction.points[1]), encoding.outputs]
            for (x, y, name), value in zip(product(*sides), part.values.flatten(), strict=True):
                lines.append((interaction.name, name, first.name, x, second.name, y, where, value))
        return self._with_factors(pd.DataFrame(lines, columns=INTERACTION_COLUMNS), "interaction")


class Terms:
    """A run's effects and interactions as functions. With several classes, each is of the centred logits."""

    def __init__(self, run: Fitted, also: list[int] | None = None) -> None:
        sample = run.sample["train"]
        self.source = GlassTerms(run.network, sample) if run.glass else SampledTerms(run.network, sample, also or [])
        self.rows, self.weights = self.source.rows, self.source.weights
        # A term's key is its feature's number or its interaction's name.
        self.features_of: dict[int | str, tuple[int, ...]] = {feature: (feature,) for feature in self.source.features}
        self.features_of.update(self.source.groups.items())

    @torch.no_grad()
    def raw(self, key: int | str, columns: Tensor) -> Tensor:
        columns = columns.to(self.rows)
        term = self.source.interaction(key, columns) if isinstance(key, str) else self.source.effect(key, columns)
        return across_classes(term)

    def centred(self, key: int | str) -> tuple[Callable[[Tensor], Tensor], Tensor]:
        """The term as a function of its features' columns, and its values on the rows."""
        on_rows = self.raw(key, self.rows[:, self.features_of[key]])
        mean = mean_over_rows(on_rows, self.weights)
        return lambda columns: self.raw(key, columns) - mean, on_rows - mean


def model_effects(run: Fitted, also: list[int] | None = None, progress: Progress = SILENT) -> Effects:
    """`also` are features whose effects are wanted, however little they matter."""
    terms, outputs = Terms(run, also), run.encoding.outputs
    points = MAP_POINTS if len(outputs) <= MAP_OUTPUTS else MAP_POINTS // 2

    def variance(centred: Tensor) -> Tensor:
        return mean_over_rows(centred.square(), terms.weights).double()

    scores = across_classes(run.network.in_double().logits(terms.rows))
    base = mean_over_rows(scores, terms.weights)
    rest, functions, variances = scores - base, {}, {}
    for key in terms.features_of:
        functions[key], on_rows = terms.centred(key)
        rest, variances[key] = rest - on_rows, variance(on_rows)
        progress.update("Measuring effects", len(functions), len(terms.features_of))
    total = sum(variances.values(), scores.new_zeros(len(outputs))).clamp(min=1e-300)

    effects, interactions = [], []
    for key in sorted(variances, key=lambda key: -float(variances[key].sum())):
        shares, share = (variances[key] / total).numpy(), float(variances[key].sum() / total.sum())
        if isinstance(key, int):
            effects.append(Effect(*_curves(run, key, functions[key]), shares, share))
        else:
            maps = maps_of(functions[key], terms.features_of[key], run.encoding, run.sample["train"].values, points)
            interactions.append(Interaction(key, maps.features, shares, share, *maps[1:]))
        progress.update("Tracing effects", len(effects) + len(interactions), len(variances))
    unexplained = float(variance(rest).sum() / variance(scores - base).sum().clamp(min=1e-300))
    shown, factors = base.numpy() + run.encoding.target_offset, run.encoding.objective.has_factors
    return Effects(terms.source.exact, shown, effects, interactions, unexplained, len(scores), factors)


def _curves(run: Fitted, number: int, effect: Callable[[Tensor], Tensor]) -> tuple[Curve, Curve | None]:
    """A feature's effect, and the margin of its band."""
    feature, basis, bands = run.encoding.features[number], run.network.layers[0].basis, run.bands
    bends = basis.knots[number].numpy() if isinstance(basis, FeatureKnots) else None

    column = spread_by_weight(run.sample["train"], len(run.sample["train"]))[:, number].numpy()

    def sampled(function: Callable[[Tensor], Tensor]) -> Curve:
        return sample_curve(
            function,
            feature.name,
            run.encoding.outputs,
            feature,
            run.histograms[0],
            number,
            bends,
            column,
            run.encoding.rarest,
        )

    if not (bands and bands.covers(feature.name)):
        return sampled(effect), None
    return sampled(effect), sampled(lambda values: bands.margin(feature.name, values, effect(values)))
