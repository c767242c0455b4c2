"""The model on one page: each feature's effect and each interaction, centred on the training rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from voten.data.encoding import Encoding, Feature
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.voting.explain.curves import Curve, joined, sample_curve
from voten.voting.explain.dependence import GlassTerms, SampledTerms
from voten.voting.explain.nodes import Fitted
from voten.voting.explain.relevance import across_classes
from voten.voting.knots import FeatureKnots

MAP_POINTS, MAP_LEVELS = 48, 8  # along one side of an interaction's map
NEAR = 0.1  # the share of a map's side within which a row counts as near
RARE_SLICE = 0.01  # of the rows of the commonest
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
class Slice:
    """An interaction over its two main features, with any others held at the values in `held`."""

    held: dict[int, float]
    values: Array  # [first's point, second's point, output]


@dataclass(frozen=True)
class Interaction:
    name: str
    features: list[int]  # those that it depends on most come first
    shares: Array
    share: float
    points: list[Array]  # of the first two features
    slices: list[Slice]

    def supported(self, features: list[Feature], rows: Array) -> Array:
        """`[first's point, second's point]`: whether any of these rows is near."""
        near = []
        for number, points in zip(self.features, self.points, strict=False):
            reach = NEAR * np.ptp(points) if features[number].kind == "numeric" else 0
            near.append(np.asarray(np.abs(points[:, None] - rows[:, number]) <= reach, np.float32))
        return np.asarray(near[0] @ near[1].T > 0)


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
        self.rows = self.source.rows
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
        mean = on_rows.mean(0)
        return lambda columns: self.raw(key, columns) - mean, on_rows - mean


def model_effects(
    run: Fitted, also: list[int] | None = None, progress: Progress = SILENT, map_points: int = MAP_POINTS
) -> Effects:
    """`also` are features whose effects are wanted, however little they matter."""
    terms, features, outputs = Terms(run, also), run.encoding.features, run.encoding.outputs
    scores = across_classes(run.network.in_double().logits(terms.rows))
    rest, functions, variances = scores - scores.mean(0), {}, {}
    for key in terms.features_of:
        functions[key], on_rows = terms.centred(key)
        rest, variances[key] = rest - on_rows, on_rows.square().mean(0).double()
        progress.update("Measuring effects", len(functions), len(terms.features_of))
    total = sum(variances.values(), scores.new_zeros(len(outputs))).clamp(min=1e-300)

    effects, interactions = [], []
    for key in sorted(variances, key=lambda key: -float(variances[key].sum())):
        shares, share = (variances[key] / total).numpy(), float(variances[key].sum() / total.sum())
        if isinstance(key, int):
            effects.append(Effect(*_curves(run, key, functions[key]), shares, share))
        else:
            order, points, slices = _sliced(functions[key], terms.features_of[key], features, terms.rows, map_points)
            interactions.append(Interaction(key, order, shares, share, points, slices))
        progress.update("Tracing effects", len(effects) + len(interactions), len(variances))
    unexplained = float(rest.square().mean(0).sum() / scores.var(0, correction=0).sum().clamp(min=1e-300))
    base = scores.mean(0).numpy() + run.encoding.target_offset
    return Effects(
        terms.source.exact, base, effects, interactions, unexplained, len(scores), run.encoding.objective.has_factors
    )


def _curves(run: Fitted, number: int, effect: Callable[[Tensor], Tensor]) -> tuple[Curve, Curve | None]:
    """A feature's effect, and the margin of its band."""
    feature, basis, bands = run.encoding.features[number], run.network.layers[0].basis, run.bands
    bends = basis.knots[number].numpy() if isinstance(basis, FeatureKnots) else None

    def sampled(function: Callable[[Tensor], Tensor]) -> Curve:
        column = run.sample["train"].values[:, number].numpy()
        return sample_curve(
            function, feature.name, run.encoding.outputs, feature, run.histograms[0], number, bends, column
        )

    if not (bands and bands.covers(feature.name)):
        return sampled(effect), None
    return sampled(effect), sampled(lambda values: bands.margin(feature.name, values, effect(values)))


def _sliced(
    function: Callable[[Tensor], Tensor], group: tuple[int, ...], features: list[Feature], rows: Tensor, most: int
) -> tuple[list[int], list[Array], list[Slice]]:
    """The group's features by how much the interaction changes with each, and its maps over the first two."""
    columns = rows[:: max(1, len(rows) // 250), group]
    usual, changes = function(columns), []
    for place in range(len(group)):
        shuffled = columns.clone()
        shuffled[:, place] = columns[:, place].roll(1)
        changes.append(float((function(shuffled) - usual).square().mean()))
    order = sorted(group, key=lambda feature: -changes[group.index(feature)])
    points = [_map_points(features[feature], rows[:, feature], most) for feature in order[:2]]
    grid, slices = torch.cartesian_prod(*points), []
    for values in _held_values(order[2:], features, rows):
        every = torch.cat([grid, grid.new_tensor(values).expand(len(grid), -1)], 1)
        found = function(every[:, [order.index(feature) for feature in group]])
        slices.append(Slice(dict(zip(order[2:], values, strict=True)), found.view(*map(len, points), -1).numpy()))
    return order, [x.numpy() for x in points], slices


def _on_curve(feature: Feature, column: Tensor) -> Tensor:
    present = column[np.isfinite(feature.on_curve(column.numpy()))]
    return present if len(present) else column.new_zeros(1)


def _map_points(feature: Feature, column: Tensor, most: int) -> Tensor:
    """The commonest levels; or the values that occur, if they are few; or even steps over nearly all of them."""
    if feature.kind == "categorical":
        return torch.tensor(feature.counts).argsort(descending=True, stable=True)[:MAP_LEVELS].sort().values.to(column)
    present = _on_curve(feature, column)
    distinct: Tensor = present.unique()
    if len(distinct) <= most:
        return distinct
    low, high = present.quantile(present.new_tensor([0.005, 0.995])).tolist()
    if low == high:
        low, high = float(distinct[0]), float(distinct[-1])
    return torch.linspace(low, high, most).to(column)


def _held_values(held: list[int], features: list[Feature], rows: Tensor) -> list[tuple[float, ...]]:
    """Up to four ways to hold these features, without levels that hardly ever occur together."""
    levels = torch.tensor([features[feature].kind == "categorical" for feature in held], dtype=torch.bool)
    ways = list(product(*(_held_points(features[feature], rows[:, feature]) for feature in held)))
    counts = [int((rows[:, held] == rows.new_tensor(way))[:, levels].all(1).sum()) for way in ways]
    return [way for way, count in zip(ways, counts, strict=True) if count >= RARE_SLICE * max(counts)][:4]


def _held_points(feature: Feature, column: Tensor) -> list[float]:
    """Two values at which to hold a feature: its commonest levels, or a low and a high number."""
    if feature.kind == "categorical":
        return torch.tensor(feature.counts).argsort(descending=True, stable=True)[:2].tolist()
    present = _on_curve(feature, column)
    for tail in (0.15, 0.01, 0.0):
        low, high = present.quantile(present.new_tensor([tail, 1 - tail]), interpolation="nearest").tolist()
        if low < high:
            return [low, high]
    return [low]
