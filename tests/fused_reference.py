"""The fused step in plain torch, with autograd. The tests hold the kernels to it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from voten.additive.axes import MEAN
from voten.training.losses import row_losses
from voten.voting.kernels import lookup
from voten.voting.learn.fused.curves import REACH, SLOPE, Array, ConceptCurves, FeatureCurves
from voten.voting.learn.fused.step import BETA1, BETA2, CONCEPT_RATE, EPSILON, VALUE, Draws, Updates, Weights
from voten.voting.learn.links import IDENTITY, LOGISTIC, SHAPED, Examples


class Tables:
    """Builds the features' table from its parameters, as `FeatureCurves` describes."""

    def __init__(self, curves: FeatureCurves, gain: Array) -> None:
        moved = (torch.tensor(x) for x in curves)
        self.offsets, curve_starts, ordered, directions, self.scale, self.ramp, self.share = moved
        self.owner = torch.repeat_interleave(self.offsets.diff())
        self.start = self.offsets[self.owner]
        slots = torch.arange(len(self.owner))
        self.own = (slots >= curve_starts[self.owner])[:, None]
        self.signs = directions[self.owner, None] * (self.own | (slots == self.start + SLOPE)[:, None])
        self.steps = self.own & ordered[self.owner, None]
        self.gain = torch.tensor(gain)

    def per_feature(self, terms: Tensor) -> Tensor:
        return torch.zeros_like(self.gain).index_add(0, self.owner, terms)

    def build(self, values: Tensor) -> Tensor:
        scaled = self.scale[:, None] * values
        running = (scaled * self.steps).cumsum(0)
        curve = running - running[self.start] + self.ramp[:, None] * values[self.start + SLOPE]
        votes = torch.where(self.steps, curve, scaled)
        means = self.per_feature(self.share[:, None] * self.own * votes)
        return (votes - self.own * means[self.owner]) * self.gain[self.owner]

    def variances(self, table: Tensor) -> Tensor:
        on_curve = 1 - self.per_feature(self.share[:, None] * ~self.own * torch.ones_like(table))
        shares = self.share[:, None] * torch.where(self.own, on_curve[self.owner], 1)
        return (self.per_feature(shares * table.square()) - self.per_feature(shares * table).square()).abs()


def logits_of(sums: Tensor, bends: Tensor, kept: Tensor) -> Tensor:
    outputs, knots, concepts = bends.shape
    position = (sums[:, outputs : outputs + concepts] + REACH) * (knots - 1) / (2 * REACH)
    below = position.detach().nan_to_num(0.0).clamp(0, knots - 2).long()
    each = torch.arange(concepts)
    votes = torch.lerp(bends[:, below, each], bends[:, below + 1, each], position - below)
    return sums[:, :outputs] + (votes * kept).sum(2).T


def losses_of(link: int, logits: Tensor, targets: Tensor, shape: float = 0.0) -> Tensor:
    if link in SHAPED:
        return row_losses(SHAPED[link](shape), logits, targets[:, 0])
    if link == IDENTITY:
        return (logits - targets).square().sum(1) / 2
    if link == LOGISTIC:
        return F.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)
    return F.cross_entropy(logits, targets, reduction="none")


def take_steps(
    curves: FeatureCurves,
    bending: ConceptCurves,
    weights: Weights,
    examples: Examples,
    draws: Draws,
    updates: Updates,
) -> None:
    """As `step.take_steps`."""

    def moved(array: Array) -> Tensor:
        return torch.tensor(array)

    tables, mixing = Tables(curves, weights.gain), moved(bending.shapes)
    arrays = (weights.features, weights.constants, weights.concepts)
    features, constants, concepts = states = [moved(array) for array in arrays]
    present, kept = moved(draws.present), moved(draws.kept)
    for step, (rows, patterns) in enumerate(zip(draws.rows, moved(draws.patterns), strict=True)):
        leaves = [state[VALUE].clone().requires_grad_() for state in states]
        with torch.enable_grad():
            placed = torch.where(present[patterns], moved(examples.placed[rows]), MEAN)
            sums = lookup.total_in_torch(tables.build(leaves[0]), tables.offsets, placed) + leaves[1]
            logits = logits_of(sums, torch.einsum("pk,opc->okc", mixing, leaves[2]), kept[patterns])
            losses = losses_of(examples.link, logits, moved(examples.targets[rows]), examples.shape)
            gradients = torch.autograd.grad((losses * moved(examples.weights[rows])).mean(), leaves)

        rate, age = float(updates.rates[step]), updates.age + step + 1
        _adam(features, gradients[0], updates, age, rate, tables.steps * (rate * updates.step_penalty))
        _adam(constants, gradients[1], updates, age, rate)
        _adam(concepts, gradients[2], updates, age, rate * CONCEPT_RATE)
        features[VALUE] *= tables.signs * features[VALUE] >= 0
        held = concepts[VALUE, 0][:, bending.held]
        concepts[VALUE, 0][:, bending.held] = ((held.T @ moved(bending.rises)).relu() @ moved(bending.from_rises)).T
        if updates.channel_penalty:
            spreads = (tables.variances(tables.build(features[VALUE])) + EPSILON**2).sqrt()
            features[VALUE] *= (1 - rate * updates.channel_penalty / spreads).clamp(min=0)[tables.owner]
    for array, state in zip(arrays, states, strict=True):
        array[:] = state.cpu().numpy()


def _adam(
    state: Tensor, gradient: Tensor, updates: Updates, age: int, rate: float, threshold: Tensor | None = None
) -> None:
    value, momentum, square, average = state
    momentum.lerp_(gradient, 1 - BETA1)
    square.lerp_(gradient.square() + EPSILON**2, 1 - BETA2)
    value *= 1 - rate * updates.decay
    value -= rate * (momentum / (1 - BETA1**age)) / (square / (1 - BETA2**age)).sqrt()
    if threshold is not None:
        value -= value.clamp(-threshold, threshold)
    average.lerp_(value, max(updates.averaging, 1 / age))
