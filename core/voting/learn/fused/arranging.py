"""Putting a learner's concepts in an order and a direction that a reader would expect."""

import numpy as np

from voten.voting.learn.fused.learner import Learner
from voten.voting.learn.fused.step import AVERAGE, MOMENTUM, VALUE
from voten.voting.learn.links import Examples, cost_of_change


def arranged(learner: Learner, examples: Examples) -> Learner:
    """The same function, with the concepts in order of how much their bends matter on these rows.

    Each is turned so that its vote, for the output that it moves most, rises with it on the whole.
    """
    snapshot = learner.snapshot()
    sums = snapshot.sums(examples.placed)[:, snapshot.concept_nodes]
    votes, sums = snapshot.concept_votes(sums)[0], sums - sums.mean(0)  # [output, row, concept] and [row, concept]
    slopes = (votes * sums).mean(1) / (np.square(sums).mean(0) + 1e-12)
    bends = votes - votes.mean(1, keepdims=True) - slopes[:, None] * sums
    costs = examples.weights @ cost_of_change(examples.link, examples.targets, bends, examples.shape)

    order = np.argsort(-costs, kind="stable")
    learner, slopes = learner.with_concepts(order), slopes[:, order]
    weights, falling = learner.weights, np.flatnonzero(slopes[np.abs(slopes).argmax(0), np.arange(len(order))] < 0)
    slope, kink, *hinges = range(weights.concepts.shape[2])
    weights.concepts[..., falling] = weights.concepts[:, :, [slope, kink, *reversed(hinges)]][..., falling]
    for part in (VALUE, AVERAGE, MOMENTUM):
        weights.concepts[part, :, slope, falling] *= -1
        weights.features[part, :, learner.outputs + falling] *= -1
        weights.constants[part, learner.outputs + falling] *= -1
    return learner
