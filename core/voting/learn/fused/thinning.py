"""Taking channels and concepts out of a learner. What the direct votes can say in their place, they take over."""

from dataclasses import dataclass

import numpy as np

from voten.voting.learn.fused.curves import Array, concept_knots, concept_shapes
from voten.voting.learn.fused.kernels import AVERAGE, MOMENTUM, VALUE
from voten.voting.learn.fused.learner import DIRECT_GAIN, Learner
from voten.voting.learn.links import Examples, cost_of_change

KEPT = (VALUE, AVERAGE)
TINY, RIDGE = 1e-12, 0.05


@dataclass(frozen=True)
class Activations:
    """What a learner's concepts do on some rows. A concept's `line` is the straight line nearest to its curve."""

    learner: Learner
    examples: Examples
    sums: Array  # [row, concept], less their means
    mean_votes: Array  # [output, concept]
    line: Array  # [output, concept]: its slope
    bend: Array  # [output, row, concept]: the votes, less the line
    turn: Array  # [output, row, concept]: the curve's slope, less the line's
    centres: Array  # [concept]

    @classmethod
    def of(cls, learner: Learner, examples: Examples) -> "Activations":
        snapshot = learner.snapshot()
        sums = snapshot.sums(examples.placed)[:, snapshot.concept_nodes]
        votes, slopes = snapshot.concept_votes(sums)
        centres, mean_votes = sums.mean(0), votes.mean(1)
        sums = sums - centres
        line = (votes * sums).mean(1) / (np.square(sums).mean(0) + TINY)
        bend = votes - mean_votes[:, None] - line[:, None] * sums
        return cls(learner, examples, sums, mean_votes, line, bend, slopes - line[:, None], centres)

    def _costs(self, change: Array) -> Array:
        _, targets, weights, link, shape = self.examples
        return np.asarray(cost_of_change(link, targets, change, shape) * weights[:, None])

    def concept_costs(self) -> Array:
        """`[concept]`: about how much the loss would rise without each."""
        return np.where(self.learner.inputs.sum(0) > 1, self._costs(self.bend).mean(0), 0)

    def channel_costs(self) -> Array:
        """`[feature, concept]`: the same for each channel into a concept."""
        snapshot, sensitivity = self.learner.snapshot(), self._costs(self.turn)
        costs = np.zeros(self.learner.inputs.shape)
        for feature in np.flatnonzero(self.learner.inputs.any(1)).tolist():
            votes = snapshot.feature_votes(feature, self.examples.placed)[:, snapshot.concept_nodes]
            costs[feature] = np.einsum("rc,rc,rc->c", sensitivity, votes, votes) / len(votes)
        return costs

    def twins(self, least: float) -> tuple[int, int] | None:
        """The two concepts whose sums correlate most, if that is at least `least`. The less useful one is second."""
        scaled = self.sums / (np.sqrt(np.square(self.sums).sum(0)) + TINY)
        scaled[:, self.learner.bending.held] = 0  # one curve for both might fall
        alike = np.triu(np.abs(np.einsum("ra,rb->ab", scaled, scaled)), 1)
        if not alike.size or alike.max() < least:
            return None
        costs = self.concept_costs()
        weaker, stronger = sorted(divmod(int(alike.argmax()), len(alike)), key=lambda concept: costs[concept])
        return stronger, weaker


def without_channels(activations: Activations, channels: Array) -> Learner:
    """A copy of the measured learner without the channels into concepts of this mask `[feature, concept]`."""
    learner = activations.learner.copy()
    weights, outputs = learner.weights, learner.outputs
    nodes = slice(outputs, outputs + learner.concepts)
    cut = np.repeat(channels, np.diff(learner.curves.offsets), axis=0)
    for part in KEPT:
        taken_over = np.einsum("sc,oc->so", weights.features[part, :, nodes] * cut, activations.line)
        weights.features[part, :, :outputs] += taken_over / DIRECT_GAIN
    for part in (*KEPT, MOMENTUM):
        weights.features[part, :, nodes] *= ~cut
    weights.gain[:, nodes] *= ~channels
    return learner


def without_concepts(activations: Activations, concepts: Array) -> Learner:
    """The same for a mask `[concept]`."""
    learner = without_channels(activations, activations.learner.inputs & concepts)
    constants, outputs = learner.weights.constants, learner.outputs
    off_centre = constants[AVERAGE, outputs : outputs + learner.concepts] - activations.centres
    for part in KEPT:
        constants[part, :outputs] += (activations.mean_votes + activations.line * off_centre)[:, concepts].sum(1)
    return learner.with_concepts(np.flatnonzero(~concepts))


def merged(activations: Activations, stays: int, goes: int) -> Learner:
    """A copy without the concept `goes`, in which `stays` bends for both."""
    count = activations.learner.config.concept_knots
    knots, sums = concept_knots(count), activations.sums[:, stays] + activations.centres[stays]
    # The shapes, continued straight beyond the ends, and a constant.
    below = np.clip(np.searchsorted(knots, sums) - 1, 0, count - 2)
    way = (sums - knots[below]) / (knots[1] - knots[0])
    shapes = concept_shapes(count)
    design = np.vstack([shapes[:, below] * (1 - way) + shapes[:, below + 1] * way, np.ones(len(sums))])
    gram = np.einsum("pr,qr->pq", design, design) + RIDGE * np.eye(count)  # for knots that no row reaches
    solution = np.linalg.solve(gram, np.einsum("pr,or->po", design, activations.bend[:, :, goes])).T

    learner = without_concepts(activations, np.arange(activations.learner.concepts) == goes)
    for part in KEPT:
        learner.weights.concepts[part, :, :, stays - int(goes < stays)] += solution[:, :-1]
        learner.weights.constants[part, : learner.outputs] += solution[:, -1]
    return learner


def arranged(activations: Activations) -> Learner:
    """The same function, with the concepts in order of importance.

    Each is turned so that its vote, for the output that it moves most, rises with it on the whole.
    """
    learner = activations.learner.copy()
    weights, strongest = learner.weights, np.abs(activations.line).argmax(0)
    falling = np.flatnonzero(activations.line[strongest, np.arange(learner.concepts)] < 0)
    falling = np.setdiff1d(falling, learner.bending.held)  # those are flat, but for rounding
    slope, kink, *hinges = range(weights.concepts.shape[2])
    weights.concepts[..., falling] = weights.concepts[:, :, [slope, kink, *reversed(hinges)]][..., falling]
    for part in (*KEPT, MOMENTUM):
        weights.concepts[part, :, slope, falling] *= -1
        weights.features[part, :, learner.outputs + falling] *= -1
        weights.constants[part, learner.outputs + falling] *= -1
    return learner.with_concepts(np.argsort(-activations.concept_costs(), kind="stable"))


def without_features(learner: Learner, features: Array) -> Learner:
    """A copy in which the features of this mask, which no concept takes in, cast no direct vote either."""
    learner = learner.copy()
    learner.weights.gain[features] = 0
    learner.weights.features[MOMENTUM, np.repeat(features, np.diff(learner.curves.offsets))] = 0
    return learner
