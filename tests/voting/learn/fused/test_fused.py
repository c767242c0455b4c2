"""The fused step against autograd, and what arranging and freezing do to a learner. All rows are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fused_reference as reference
from builders import random_rows
from voten.config.composer import compose_config
from voten.data.encoding import Feature
from voten.fitting.bag import member_hyperparameters
from voten.voting.learn.fused import step
from voten.voting.learn.fused.arranging import arranged
from voten.voting.learn.fused.curves import feature_curves
from voten.voting.learn.fused.freezing import freeze
from voten.voting.learn.fused.learner import Learner
from voten.voting.learn.fused.placing import Placing
from voten.voting.learn.fused.step import AVERAGE, VALUE, Draws, Updates, Weights
from voten.voting.learn.links import (
    HUBER,
    IDENTITY,
    LOG,
    LOGISTIC,
    PINBALL,
    SOFTMAX,
    Examples,
    cost_of_change,
    expected,
    losses,
)
from voten.voting.network import output_names

BAG = member_hyperparameters(compose_config(["model=voten_glass"]).model.distilling.bag, 1)
OUTPUTS = {IDENTITY: 1, LOGISTIC: 1, SOFTMAX: 3, LOG: 1, HUBER: 1}
SHAPES = {LOG: 1.4, HUBER: 0.7, PINBALL: 0.8}
ROWS = 200
links, seeds = st.sampled_from(list(OUTPUTS)), st.integers(0, 1000)


def made(link, concepts, seed, codes=(), directions=()):
    """A learner with random weights, its basis, and weighted rows with missing values and a level."""
    random, values = np.random.default_rng(seed), random_rows(ROWS, seed).float()
    for place, code in enumerate(codes):
        values[place::9, 1] = code
    features = [Feature(name, "numeric", special=tuple(sorted(codes)) * (name == "b")) for name in "abcd"]
    features[2] = Feature("c", "categorical", levels=list("xyz"))
    basis = Placing.fit(values.numpy(), features, 7, 0, 1, None)
    placed, outputs = basis.place(values.numpy()), OUTPUTS.get(link, 1)
    targets = expected(link, random.normal(size=(ROWS, outputs)))
    examples = Examples(placed, targets, random.uniform(0.5, 2, ROWS).astype(np.float32), link, SHAPES.get(link, 0.0))
    config = replace(BAG, concepts=concepts, concept_knots=7)
    learner = Learner.fresh(config, feature_curves(basis, placed, directions), np.zeros(outputs), random)
    for state in learner.weights[:3]:
        state[VALUE] = state[AVERAGE] = random.normal(0, 0.6, state[VALUE].shape)
    return learner, basis, examples


def after_steps(take_steps, learner, examples, steps, seed):
    random = np.random.default_rng(seed)
    weights = Weights(*(array.copy() for array in learner.weights))
    kept = (random.random((9, learner.concepts)) > 0.2).astype(np.float32)
    draws = Draws(
        random.integers(ROWS, size=(steps, 64)), random.integers(9, size=(steps, 64)), random.random((9, 4)) > 0.1, kept
    )
    updates = Updates(
        np.linspace(0.01, 0.005, steps), 0, decay=0.5, step_penalty=0.3, channel_penalty=0.4, averaging=0.4
    )
    take_steps(learner.curves, learner.bending, weights, examples, draws, updates)
    return weights


@given(links, st.sampled_from([0, 1, 5, 20]), seeds)
def test_the_kernels_gradients_are_autograds(link, concepts, seed):
    learner, _, examples = made(link, concepts, seed)
    learner.weights.gain[1, OUTPUTS[link] :] = 0
    fused, plain = (after_steps(steps, learner, examples, 1, seed) for steps in (step.take_steps, reference.take_steps))
    assert np.abs(plain.features[step.MOMENTUM]).max() > 1e-4
    for ours, theirs in zip(fused[:3], plain[:3], strict=True):  # the first momentum is a tenth of the gradient
        np.testing.assert_allclose(ours[step.MOMENTUM], theirs[step.MOMENTUM], rtol=1e-3, atol=2e-6)


@pytest.mark.parametrize("link", OUTPUTS)
def test_several_steps_with_every_penalty_end_where_the_reference_does(link):
    learner, _, examples = made(link, 5, 0)
    for state in learner.weights[:3]:
        state[step.SQUARE] = 1e-6  # or Adam would blow up the rounding of a gradient near 0
    fused, plain = (after_steps(steps, learner, examples, 8, 0) for steps in (step.take_steps, reference.take_steps))
    for ours, theirs in zip(fused[:3], plain[:3], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize("link", [LOGISTIC, PINBALL])
def test_with_special_values_and_constraints_the_steps_are_the_references_too(link):
    learner, _, examples = made(link, 5, 0, codes=[-7.0, 0.25], directions=[0, -1, 0, 1])
    learner.weights.gain[[1, 3], 1] = 0  # this concept is free to turn
    learner.weights.concepts[VALUE, 0, 0, 0] = -2
    for state in learner.weights[:3]:
        state[step.SQUARE] = 1e-6
    fused, plain = (after_steps(steps, learner, examples, 8, 0) for steps in (step.take_steps, reference.take_steps))
    for ours, theirs in zip(fused[:3], plain[:3], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=2e-5)
    rises = np.einsum("pk,pc->ck", learner.bending.rises, fused.concepts[VALUE, 0])
    assert learner.bending.held.tolist() == np.flatnonzero(rises.min(1) > -1e-5).tolist()


@given(seeds)
def test_a_channels_variance_counts_the_special_and_the_missing_values(seed):
    learner, _, examples = made(IDENTITY, 2, seed, codes=[-7.0, 0.25])
    snapshot = learner.snapshot()
    at_knots = np.concatenate([np.floor(examples.placed), np.ceil(examples.placed)])
    upper = examples.placed[:, 1] % 1
    votes, weights = snapshot.feature_votes(1, at_knots)[:, :3], np.concatenate([1 - upper, upper])
    variances = reference.Tables(learner.curves, learner.weights.gain).variances(torch.tensor(snapshot.table))
    np.testing.assert_allclose(variances[1, :3], np.cov(votes.T, aweights=weights, ddof=0).diagonal(), 1e-3)


@given(st.sampled_from([IDENTITY, LOGISTIC, SOFTMAX, LOG]), seeds)
def test_the_losses_and_their_curvature_are_torchs(link, seed):
    logits, change = np.random.default_rng(seed).normal(size=(2, 20, OUTPUTS[link]))
    targets, shape = expected(link, logits), SHAPES.get(link, 0.0)
    torchs = reference.losses_of(link, torch.tensor(logits + change), torch.tensor(targets).double(), shape)
    np.testing.assert_allclose(losses(link, logits + change, targets, shape), torchs, atol=1e-5)
    both_ways = sum(
        losses(link, logits + way * change, targets, shape) - losses(link, logits, targets, shape)
        for way in (0.05, -0.05)
    )
    cost = cost_of_change(link, targets, 0.05 * change.T[:, :, None], shape)[:, 0]
    np.testing.assert_allclose(cost, both_ways / 2, rtol=0.02, atol=1e-7)


@given(seeds)
def test_curves_are_centred_on_the_rows_that_have_a_value(seed):
    learner, _, examples = made(IDENTITY, 3, seed)
    snapshot = learner.snapshot()
    for feature, positions in enumerate(examples.placed.T):
        votes = snapshot.feature_votes(feature, examples.placed)[positions >= 2, :4]
        assert np.abs(votes).max() > 0.01
        np.testing.assert_allclose(votes.mean(0), 0, atol=1e-5)


@given(links, st.sampled_from([0, 4]), seeds)
def test_the_frozen_network_is_the_learners_function_even_at_the_extremes(link, concepts, seed):
    learner, basis, _ = made(link, concepts, seed)
    learner.weights.features[AVERAGE] *= 3  # so that sums pass the last even knot
    values = 4 * random_rows(300, seed + 1).float()  # with levels that training never saw
    network = freeze(learner, basis, list("abcd"), output_names(list("xyz"), OUTPUTS[link]))
    ours, theirs = network.logits(values.numpy()), learner.snapshot().logits(basis.place(values.numpy()))
    if link == SOFTMAX:
        ours, theirs = (logits - logits.mean(1, keepdims=True) for logits in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-3)


@given(links, seeds)
def test_arranging_keeps_the_function_lets_every_concept_rise_and_puts_a_straight_one_last(link, seed):
    learner, _, examples = made(link, 5, seed)
    learner.weights.concepts[:, :, 1:, 1] = 0
    before, after = learner.snapshot(), arranged(learner, examples).snapshot()
    np.testing.assert_allclose(after.logits(examples.placed), before.logits(examples.placed), atol=1e-4)
    sums = after.sums(examples.placed)[:, after.concept_nodes]
    slopes = (after.concept_votes(sums)[0] * (sums - sums.mean(0))).mean(1)
    assert (slopes.max(0) >= -slopes.min(0)).all()
    np.testing.assert_allclose(np.diff(after.bends[..., -1], 2), 0, atol=1e-5)
