"""The learner's parts, beside their textbook forms. All rows are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.metrics import log_loss, mean_pinball_loss, mean_tweedie_deviance

from voten.additive.axes import Batch, Knots, Levels
from voten.additive.terms import Term
from voten.fitting.terms import smoothing
from voten.fitting.terms.choosing import guessing
from voten.fitting.terms.losses import CrossEntropy, Deviance, Huber, Pinball
from voten.fitting.terms.sample import RealRows
from voten.fitting.terms.spaces import Space

U, V, W = Knots("u", (0.0, 0.2, 0.5, 0.7, 1.0), (-9.0,)), Knots("v", (0.0, 0.4, 0.6, 1.0)), Levels("w", 3)
LOSSES = [Huber(), Huber(delta=0.5), Huber(True), Pinball(level=0.8), Deviance(1), Deviance(1.4), Deviance(2)]
seeds = st.integers(0, 99)


def rows_for(seed, count=300):
    random = np.random.default_rng(seed)
    u, noise, weights = random.random((3, count))
    columns = {"u": u, "v": (u + random.random(count)) / 2, "w": random.integers(3, size=count).astype(float)}
    targets = np.sin(5 * u) + columns["v"] * columns["w"] + noise
    u[::9], u[1::13] = -9, np.nan
    return RealRows(columns, targets[:, None], 0.5 + weights, 0.5 + weights, np.arange(count) % 4)


def fit_of(rows, *groups):
    fit = guessing(rows, Huber())
    return fit.with_parts([*fit.parts, *(smoothing.default_part(fit, Space(axes, rows)) for axes in groups)])


def ridge(directions, rows, chosen=slice(None)):
    own, weights = directions[chosen], rows.weights[chosen]
    return np.linalg.solve(own.T * weights @ own + np.eye(own.shape[1]), own.T * weights @ rows.targets[chosen, 0])


@given(st.sampled_from([*LOSSES, CrossEntropy()]), st.sampled_from([1, 3]), seeds)
def test_a_slope_is_the_losss_derivative(loss, outputs, seed):
    random, outputs = np.random.default_rng(seed), outputs if isinstance(loss, CrossEntropy) else 1
    logits, targets = random.normal(size=(20, outputs)), random.dirichlet([1, 1, 1], 20)[:, :outputs]
    for output, step in enumerate(1e-6 * np.eye(outputs)):
        rise = loss.at(logits + step, targets)[0] - loss.at(logits - step, targets)[0]
        np.testing.assert_allclose(loss.at(logits, targets)[1][:, output], rise / 2e-6, atol=1e-6)


def test_the_losses_are_scikit_learns():
    random = np.random.default_rng(0)
    logits, amounts, classes = random.normal(size=(50, 3)), random.gamma(2, size=(50, 1)), np.arange(50) % 3
    found = CrossEntropy().at(logits, np.eye(3)[classes])[0].mean()
    assert found == pytest.approx(log_loss(classes, CrossEntropy().predictions(logits)))
    for power in (1, 1.4, 2):
        expected = mean_tweedie_deviance(amounts, np.exp(logits[:, 0]), power=power)
        assert 2 * Deviance(power).at(logits[:, :1], amounts)[0].mean() == pytest.approx(expected)
    found = Pinball(level=0.8, width=1e-6).at(logits[:, :1], amounts)[0].mean()
    assert found == pytest.approx(mean_pinball_loss(amounts, logits[:, 0], alpha=0.8))


@given(st.sampled_from([(U,), (W,), (U, V), (U, W)]), seeds)
def test_the_design_gives_a_terms_votes(axes, seed):
    rows = rows_for(seed, 40)
    table = np.random.default_rng(seed).normal(size=(*(axis.size for axis in axes), 1))
    expected = Term("t", axes, table).votes(Batch(rows.columns, len(rows)))
    np.testing.assert_allclose(rows.design(axes) @ table.reshape(-1, 1), expected, atol=1e-12)


@given(st.sampled_from([(U, V), (U, W)]), seeds)
def test_every_table_that_a_pair_may_have_is_pure(axes, seed):
    space = Space(axes, rows_for(seed))
    tables = np.hstack([space.jumps, *map(space.waves, space.families)]).reshape(*space.weights.shape, -1)
    assert np.abs(tables).max() > 0.1
    for along in (0, 1):
        np.testing.assert_allclose((tables * space.weights[..., None]).sum(along), 0, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_with_the_squared_error_a_fit_is_ridge_regression(seed, monkeypatch):
    monkeypatch.setattr("voten.fitting.terms.solving.TOLERANCE", 1e-7)
    fit = fit_of(rows := rows_for(seed), (U,), (V,), (W,), (V, W)).solved(300)
    directions = np.hstack([part.directions(0) for part in fit.parts])
    np.testing.assert_allclose(fit.logits[:, 0], directions @ ridge(directions, rows), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_held_out_gain_is_that_of_refitting_without_each_fold(seed):
    fit = fit_of(rows := rows_for(seed), (V,), (W,), (V, W)).solved()

    def held_out_loss(parts):
        directions, total = np.hstack([part.directions(0) for part in parts]), 0.0
        for own in (rows.folds == fold for fold in range(4)):
            errors = directions[own] @ ridge(directions, rows, ~own) - rows.targets[own, 0]
            total += rows.weights[own] @ errors**2 / 2
        return total

    expected = held_out_loss(fit.parts[:-1]) - held_out_loss(fit.parts)
    assert smoothing.held_out_gain(fit, fit.parts[-1]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_priors_evidence_is_the_marginal_likelihood_of_the_labels(seed):
    rows = rows_for(seed, 80)
    rows.weights[:], rows.own_weights[:] = 1, 1
    rows.targets[:, 0] += 4 * (rows.columns["u"] == -9)
    fit, space = guessing(rows, Huber()), Space((U,), rows)
    local = smoothing.likelihood(fit, space, 0)
    jumps = smoothing.Jumps(local, space.jumps, np.zeros(space.jumps.shape[1]))
    jumps.doubts[:] = 1
    evidence, root, _ = smoothing.best_prior(local, space.waves(space.families[0]), jumps, 0.0)
    directions, noise, labels = space.design @ root, local.noise * np.eye(80), rows.targets[:, 0] - rows.targets.mean()
    with_term, without = (multivariate_normal.logpdf(labels, cov=x) for x in (noise + directions @ directions.T, noise))
    assert evidence == pytest.approx(with_term - without, abs=0.02)


@given(seeds)
def test_the_gram_matrix_by_slot_is_that_of_the_rows(seed):
    fit = fit_of(rows_for(seed), (U,), (W,), (U, V))
    directions = np.hstack([part.directions(0) for part in fit.parts])
    np.testing.assert_allclose(fit.gram(fit.parts, 0), directions.T * fit.rows.weights @ directions, 1e-7, 1e-4)


def test_a_new_term_that_overshoots_does_not_raise_the_loss():
    rows = rows_for(0)
    fit = guessing(replace(rows, targets=np.exp(rows.targets)), Huber(logged=True))
    part = smoothing.smoothed(fit, Space((U,), rows))
    wild = replace(part, blocks=tuple(replace(x, coefficients=60 * x.coefficients) for x in part.blocks))
    assert fit.with_parts([*fit.parts, wild]).solved().total > fit.total
    assert fit.with_part(wild).total == pytest.approx(fit.with_part(part).total, rel=0.01)
