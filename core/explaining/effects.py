"""The model on one page: each feature's effect and each interaction, centred on the training rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np
import pandas as pd

from voten.additive.model import across_classes
from voten.additive.terms import Term
from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.explaining.curves import Curve, joined, sample_curve
from voten.explaining.histograms import Histograms
from voten.explaining.maps import Side, Slice, maps_of, term_maps
from voten.explaining.sentences import Sentences
from voten.explaining.weighting import mean_over_rows, spread_by_weight
from voten.metrics import Array
from voten.model import Model
from voten.progress import SILENT, Progress

MAP_POINTS, MAP_OUTPUTS = 48, 4  # along one side of a map; half as many for more outputs than that
EFFECT_COLUMNS = ["feature", "class", "value", "level", "effect", "low", "high"]
INTERACTION_COLUMNS = ["concept", "class", "first", "first_value", "second", "second_value", "where", "interaction"]

Function = Callable[[Array], Array]  # from `[point, feature of the term]` to `[point, output]`
Margin = Callable[[Array, Array], Array]  # from a feature's values and its effect there, to half the band's width


@dataclass(frozen=True)
class Effect:
    curve: Curve  # with a series for each output
    margin: Curve | None  # half the band's width, at the same points
    shares: Array  # [output]: of the variances of all terms
    share: float  # the same, over all outputs
    sentences: list[str]  # by output

    @property
    def sentence(self) -> str:
        return self.sentences[self.shares.argmax()]

    def frame(self) -> pd.DataFrame:
        frame = self.curve.frame("class", "effect")
        margin = self.margin.frame("class", "margin")["margin"].to_numpy() if self.margin else math.nan
        return frame.assign(feature=self.curve.node, low=frame["effect"] - margin, high=frame["effect"] + margin)


@dataclass(frozen=True)
class Interaction:
    name: str
    shares: Array
    share: float
    sentences: list[str]
    features: list[int]  # this and the rest are as in `Maps`
    sides: list[Side]
    slices: list[Slice]
    supported: Array  # [first's point, second's point]: whether training rows are near
    margins: Array | None

    @property
    def sentence(self) -> str:
        """For the output in which it has the largest share."""
        return self.sentences[self.shares.argmax()]


@dataclass(frozen=True)
class Effects:
    exact: bool  # whether the base, the effects and the interactions add up to the score
    base: Array  # [output]: the mean score
    effects: list[Effect]  # the largest first
    interactions: list[Interaction]  # likewise
    unexplained: float  # the share of the score's variance that they leave
    rows: int  # that they were measured on
    factors: bool  # whether they are logarithms of factors

    @property
    def explained(self) -> float:
        return max(0.0, 1 - self.unexplained)

    def effect_frame(self) -> pd.DataFrame:
        return self._with_factors(joined([x.frame() for x in self.effects], EFFECT_COLUMNS), "effect")

    def _with_factors(self, frame: pd.DataFrame, column: str) -> pd.DataFrame:
        return frame.assign(factor=np.exp(frame[column].to_numpy(float))) if self.factors else frame

    def interaction_frame(self, encoding: Encoding) -> pd.DataFrame:
        """A line for each point of each map. `where` gives the values of an interaction's further features."""
        lines = []
        for interaction, part in ((x, part) for x in self.interactions for part in x.slices):
            where = ", ".join(encoding.features[feature].statement(value) for feature, value in part.held.items())
            (first, second), values = interaction.sides, part.values.flatten()
            for (x, y, name), value in zip(product(first.labels, second.labels, encoding.outputs), values, strict=True):
                lines.append((interaction.name, name, first.name, x, second.name, y, where, value))
        return self._with_factors(pd.DataFrame(lines, columns=INTERACTION_COLUMNS), "interaction")


class Terms(Protocol):
    """A model's logits as effects of single features and interactions of a few, none of which need be centred.

    Shape:
        columns: `[point, feature of the term]`; results: `[point, output]`
    """

    @property
    def exact(self) -> bool:
        """Whether they add up to the logits, but for a constant."""

    @property
    def rows(self) -> Array:
        """`[row, feature]`: those on which the terms are measured, in the precision that their columns must have."""

    @property
    def weights(self) -> Array | None: ...

    @property
    def features(self) -> Sequence[int]:
        """Those that have an effect."""

    @property
    def groups(self) -> Mapping[str, tuple[int, ...]]:
        """By its name, each interaction's features."""

    @property
    def tables(self) -> Mapping[str, Term]:
        """By its name, each interaction that is a pair or a formula."""

    def dependence(self, feature: int, columns: Array) -> Array:
        """The mean score if every row had these values, but for a constant."""

    def effect(self, feature: int, columns: Array) -> Array: ...
    def interaction(self, name: str, columns: Array) -> Array: ...


class CentredTerms:
    """Each term less its mean over the rows. With several classes, it is of the centred logits."""

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        # A term's key is its feature's number or its interaction's name.
        self.features_of: dict[int | str, tuple[int, ...]] = {feature: (feature,) for feature in terms.features}
        self.features_of.update(terms.groups.items())

    def raw(self, key: int | str, columns: Array) -> Array:
        columns = np.ascontiguousarray(columns, self.terms.rows.dtype)
        term = self.terms.interaction(key, columns) if isinstance(key, str) else self.terms.effect(key, columns)
        return across_classes(term)

    def centred(self, key: int | str) -> tuple[Function, Array]:
        """The term as a function of its features' columns, and its values on the rows."""
        on_rows = self.raw(key, self.terms.rows[:, list(self.features_of[key])])
        mean = mean_over_rows(on_rows, self.terms.weights)
        return lambda columns: self.raw(key, columns) - mean, on_rows - mean


def model_effects(
    terms: Terms,
    model: Model,
    encoding: Encoding,
    sample: Rows,
    histograms: Histograms,
    bends: Mapping[int, Array],
    margins: Mapping[int, Margin],
    progress: Progress = SILENT,
) -> Effects:
    """`sample` holds training rows, and `histograms` are the features'.

    By feature, for those that have any: `bends` are the values at which its effect turns, and `margins` give its band.
    """
    centring, outputs = CentredTerms(terms), encoding.outputs
    points = MAP_POINTS if len(outputs) <= MAP_OUTPUTS else MAP_POINTS // 2
    unweighted = spread_by_weight(sample, len(sample))

    def variance(centred: Array) -> Array:
        return mean_over_rows(np.square(centred, dtype=float), terms.weights)

    def curves(number: int, effect: Function) -> tuple[Curve, Curve | None]:
        """A feature's effect, and the margin of its band."""
        feature, margin = encoding.features[number], margins.get(number)
        about = feature.name, outputs, feature, histograms, number, bends.get(number), unweighted[:, number]
        band = (
            sample_curve(lambda values: margin(values[:, 0], effect(values)), *about, encoding.rarest)
            if margin
            else None
        )
        return sample_curve(effect, *about, encoding.rarest), band

    scores = across_classes(model.logits(terms.rows))
    base = mean_over_rows(scores, terms.weights)
    rest, functions, variances, votes = scores - base, {}, {}, {}
    for key in centring.features_of:
        functions[key], on_rows = centring.centred(key)
        rest, variances[key] = rest - on_rows, variance(on_rows)
        votes[key] = on_rows if isinstance(key, str) else None
        progress.update("Measuring effects", len(functions), len(centring.features_of))
    total = sum(variances.values(), np.zeros(len(outputs))).clip(min=1e-300)

    def curve_sentences(number: int) -> list[str]:
        def mean_scores(values: Array) -> Array:
            return across_classes(terms.dependence(number, values[:, None].astype(terms.rows.dtype)))

        alone = terms.exact and not any(number in group for group in terms.groups.values())
        return sentences.of_feature(number, mean_scores, alone=alone)

    effects, interactions, sentences = [], [], Sentences(model, encoding, terms.rows, terms.weights)
    for key in sorted(variances, key=lambda key: -float(variances[key].sum())):
        shares, share = variances[key] / total, float(variances[key].sum() / total.sum())
        if isinstance(key, int):
            effects.append(Effect(*curves(key, functions[key]), shares, share, curve_sentences(key)))
        else:
            if term := terms.tables.get(key):
                maps = term_maps(term, encoding)
            else:
                maps = maps_of(functions[key], centring.features_of[key], encoding, sample.values, points)
            told = sentences.of_interaction(term, maps.features, np.asarray(votes[key]))
            interactions.append(Interaction(key, shares, share, told, *maps))
        progress.update("Tracing effects", len(effects) + len(interactions), len(variances))
    unexplained = float(variance(rest).sum()) / max(float(variance(scores - base).sum()), 1e-300)
    shown, factors = base + encoding.target_offset, encoding.objective.has_factors
    return Effects(terms.exact, shown, effects, interactions, unexplained, len(scores), factors)
