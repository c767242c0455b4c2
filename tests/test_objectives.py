import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import huber
from sklearn import metrics as peer

from voten.data.dataset import Rows
from voten.objectives import Classes, Huber, Quantile, Quantity, Tweedie

SHAPED = [Tweedie(1), Tweedie(1.3), Tweedie(2), Huber(0.7), Quantile(0.8)]


@given(outputs=st.sampled_from([1, 3, 5]), distinct=st.sampled_from([9, 200]), seed=st.integers(0, 999))
def test_scores_equal_scikit_learn(outputs, distinct, seed):
    random = np.random.default_rng(seed)
    classes = max(outputs, 2)
    labels = np.arange(200) % classes
    truth = np.eye(classes)[labels][:, -outputs:]
    logits = (random.normal(size=(200, outputs)) + truth)[np.arange(200) % distinct]  # repeated rows are ties
    chances = Classes(classes).link(logits)
    expected = {
        "accuracy": peer.accuracy_score(labels, chances.argmax(1)),
        "auc": peer.roc_auc_score(truth, chances[:, -outputs:]),
        "ap": peer.average_precision_score(truth, chances[:, -outputs:]),
        "log_loss": peer.log_loss(labels, chances),
    }
    assert Classes(classes).scores(logits, labels) == pytest.approx(expected, abs=1e-12)
    assert (
        Classes(classes).confusion(chances.argmax(1), labels).tolist()
        == peer.confusion_matrix(labels, chances.argmax(1)).tolist()
    )


@given(outputs=st.sampled_from([1, 3]), seed=st.integers(0, 999))
def test_weighted_scores_equal_scikit_learn(outputs, seed):
    random = np.random.default_rng(seed)
    classes, weights = max(outputs, 2), 5 * random.random(200) * (np.arange(200) % 7 > 0)
    labels = np.arange(200) % classes
    truth = np.eye(classes)[labels][:, -outputs:]
    logits = (random.normal(size=(200, outputs)) + truth)[np.arange(200) % 50]
    chances = Classes(classes).link(logits)
    expected = {
        "accuracy": peer.accuracy_score(labels, chances.argmax(1), sample_weight=weights),
        "auc": peer.roc_auc_score(truth, chances[:, -outputs:], sample_weight=weights),
        "ap": peer.average_precision_score(truth, chances[:, -outputs:], sample_weight=weights),
        "log_loss": peer.log_loss(labels, chances, sample_weight=weights),
    }
    assert Classes(classes).scores(logits, labels, weights) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("objective", [Quantity(), *SHAPED])
def test_counts_score_a_quantity_as_their_rows_do(objective):
    random = np.random.default_rng(0)
    logits, labels, counts = random.normal(size=(50, 1)), random.random(50) + 0.1, random.integers(5, size=50)
    rows, weights = np.arange(50).repeat(counts), counts * 0.25
    assert objective.scores(logits, labels, weights) == pytest.approx(objective.scores(logits[rows], labels[rows]))
    assert objective.error(logits, labels, weights) == pytest.approx(objective.error(logits[rows], labels[rows]))
    assert objective.standardisation(labels, weights) == pytest.approx(objective.standardisation(labels[rows]), rel=0.1)


def test_a_constant_model_of_several_classes_ranks_as_chance():
    random = np.random.default_rng(0)
    for logits in random.normal(size=(50, 1, 3)):
        assert Classes(3).score("auc", logits.repeat(181, 0), np.arange(181) % 3) == 0.5


def test_classes_without_rows_are_passed_over():
    logits = np.array([[2.0, 0, 0], [0, 2.0, 0]])
    assert Classes(3).scores(logits, np.array([0, 1]))["auc"] == 1
    assert math.isnan(Classes(3).scores(logits, np.array([0, 0]))["auc"])


def test_a_quantitys_scores_equal_scikit_learn_even_for_whole_number_labels():
    labels, logits = np.array([3, 1, 4, 1, 5]), np.array([[2.5], [0.0], [4.0], [2.0], [7.0]])
    expected = {
        "rmse": peer.root_mean_squared_error(labels, logits),
        "mae": peer.mean_absolute_error(labels, logits),
        "r2": peer.r2_score(labels, logits),
    }
    assert Quantity().scores(logits, labels) == pytest.approx(expected)


@pytest.mark.parametrize(("labels", "shares"), [([0, 1, 1], [3 / 8, 5 / 8]), ([0, 2, 2], [3 / 9, 1 / 9, 5 / 9])])
def test_the_prior_gives_each_class_its_weight_and_one_more(labels, shares):
    objective = Classes(len(shares))
    prior = objective.prior(np.array(labels), np.array([2.0, 1.0, 3.0]))
    assert objective.link(prior[None])[0].tolist() == pytest.approx(shares)


def test_two_classes_score_alike_with_one_logit_or_two():
    logits = np.random.default_rng(0).normal(size=(200, 2))
    labels, scores = (logits[:, 1] > 1).astype(int), Classes(2).scores
    assert scores(logits, labels) == pytest.approx(scores(logits[:, 1:] - logits[:, :1], labels))


def amounts(objective, seed):
    """Logits and labels, which have zeros wherever the objective takes them."""
    random = np.random.default_rng(seed)
    logits, labels = random.normal(size=(50, 1)), 3 * random.random(50) + 0.01
    return logits, labels if getattr(objective, "power", 0) == 2 else labels * (labels > 1)


@given(objective=st.sampled_from(SHAPED), seed=st.integers(0, 999))
def test_each_objectives_own_loss_equals_its_peers(objective, seed):
    logits, labels = amounts(objective, seed)
    if isinstance(objective, Tweedie):
        expected = peer.mean_tweedie_deviance(labels, np.exp(logits), power=objective.power)
        assert objective.score("mae", logits, labels) == pytest.approx(peer.mean_absolute_error(labels, np.exp(logits)))
    elif isinstance(objective, Huber):
        expected = huber(0.7, (labels - logits[:, 0])).mean()
    else:
        expected = peer.mean_pinball_loss(labels, logits, alpha=0.8)
    assert objective.scores(logits, labels)[objective.main_metric] == pytest.approx(expected)


@given(objective=st.sampled_from([*SHAPED[:3], Quantile(0.8)]), seed=st.integers(0, 999))
def test_no_other_shift_has_less_loss_than_the_balancing_one(objective, seed):
    (logits, labels), weights = amounts(objective, seed), np.random.default_rng(seed + 1).random(50)
    best = objective.balancing_shift(logits, labels, weights)
    losses = [(objective.losses(logits + best + off, labels) * weights).sum() for off in (0, -0.01, 0.01)]
    assert losses[0] <= min(losses[1:])


@given(objective=st.sampled_from(SHAPED[:3]), seed=st.integers(0, 999))
def test_rates_with_weights_have_the_loss_of_totals_with_exposures(objective, seed):
    logits, labels = amounts(objective, seed)
    weights, exposures = np.random.default_rng(seed + 1).random((2, 50)) + 0.1
    rows = Rows(logits, labels, labels, weights=weights, exposures=exposures)
    rates = rows.per_unit(objective)
    totals = objective.losses(np.log(np.exp(logits) * exposures[:, None]), labels) * weights
    np.testing.assert_allclose(objective.losses(logits, rates.labels) * rates.weights, totals)
    np.testing.assert_allclose(objective.losses(rows.exposed(logits), labels) * weights, totals)
