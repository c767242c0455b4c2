import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from voten.metrics import auc, confusion, probabilities, scores


@given(st.lists(st.tuples(st.integers(-3, 3) | st.floats(-9, 9), st.booleans()), min_size=2, max_size=80))
def test_auc_equals_scikit_learn_with_ties(pairs):
    values, positive = np.array([x for x, _ in pairs], float), np.array([x for _, x in pairs])
    if positive.all() or not positive.any():
        assert math.isnan(auc(values, positive))
    else:
        assert auc(values, positive) == pytest.approx(peer.roc_auc_score(positive, values), abs=1e-12)


@pytest.mark.parametrize(("values", "expected"), [([0, 1, 2, 3], 1), ([3, 2, 1, 0], 0), ([1, 1, 1, 1], 0.5)])
def test_auc_at_its_extremes(values, expected):
    assert auc(np.array(values, np.float32), np.array([False, False, True, True])) == expected


@given(outputs=st.sampled_from([1, 3, 5]), distinct=st.sampled_from([9, 200]), seed=st.integers(0, 999))
def test_scores_equal_scikit_learn(outputs, distinct, seed):
    torch.manual_seed(seed)
    classes = max(outputs, 2)
    labels = torch.arange(200) % classes
    truth = torch.eye(classes)[labels][:, -outputs:]
    logits = (torch.randn(200, outputs) + truth)[torch.arange(200) % distinct]  # repeated rows are ties
    chances = probabilities(logits)
    expected = {
        "accuracy": peer.accuracy_score(labels, chances.argmax(1)),
        "auc": peer.roc_auc_score(truth, chances[:, -outputs:]),
        "ap": peer.average_precision_score(truth, chances[:, -outputs:]),
        "log_loss": peer.log_loss(labels, chances.numpy()),
    }
    assert scores(logits, labels) == pytest.approx(expected, abs=1e-12)
    assert confusion(logits, labels).tolist() == peer.confusion_matrix(labels, chances.argmax(1)).tolist()


def test_classes_without_rows_are_passed_over():
    logits = torch.tensor([[2.0, 0, 0], [0, 2.0, 0]])
    assert scores(logits, torch.tensor([0, 1]))["auc"] == 1
    assert math.isnan(scores(logits, torch.tensor([0, 0]))["auc"])


def test_two_classes_score_alike_with_one_logit_or_two():
    logits = torch.randn(200, 2, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    labels = (logits[:, 1] > 1).long()
    assert scores(logits, labels) == pytest.approx(scores(logits[:, 1:] - logits[:, :1], labels))
