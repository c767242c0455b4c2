import itertools
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from builders import KINDS, hand_network, random_network, random_rows
from voten.voting.explain import shapley as shapley_module
from voten.voting.explain.faithfulness import deletion_falls
from voten.voting.explain.relevance import global_relevance, paper, sensitivity
from voten.voting.explain.shapley import shapley
from voten.voting.explain.single_sighted import single_sighted, strengths
from voten.voting.explain.stable import stable

plain_stable = partial(stable, halfway=False)
networks = {
    "kind": st.sampled_from(KINDS),
    "hidden": st.lists(st.integers(1, 4), max_size=3),
    "outputs": st.sampled_from([1, 2, 3]),
    "seed": st.integers(0, 99),
}
ROW, SECOND = torch.tensor([[1.0, 2.0, -1.0]]).double(), torch.tensor([1])


def explained(kind, hidden=(3, 3), outputs=3, seed=0):
    network, _ = random_network(kind, hidden, outputs, seed)
    rows = random_rows(8, seed + 1)
    rows[3, 2] = -1  # an unseen level
    return network, rows, torch.arange(8) % max(outputs, 2)


def score_with(network, rows, classes, present):
    """The plain definition: absent features cast their mean votes, and the score is the centred logit."""
    first = network.layers[0]
    here = torch.tensor([feature in present for feature in range(rows.shape[1])])
    logits = network(first.constant + torch.where(here[:, None], first.votes(rows), first.mean).sum(1), start=1)
    if logits.shape[1] == 1:
        return torch.where(classes == 1, logits[:, 0], -logits[:, 0])
    return logits[range(len(rows)), classes] - logits.mean(1)


def test_the_papers_rule_by_hand():
    # After the ReLU the concepts 5 and −4 vote 5 and 0. Their means are 1.5 and 2, so they deviate by 3.5 and −2
    # and receive 7/3 and −4/3. The first hands that down as 3 : 2, and the second as −2 : −2.
    found = paper(hand_network(nn.ReLU()), ROW, SECOND)
    assert found.values[0].tolist() == pytest.approx([7 / 3 * 0.6, 7 / 3 * 0.4 - 4 / 3 * 0.5, -4 / 3 * 0.5])
    assert not found.near_zero.any()


def test_the_papers_rule_explodes_near_a_zero_divisor_and_says_so():
    rows = torch.tensor([[1.0, -3 + 1e-6, 5.0], [1.0, -3.0, 5.0]], dtype=torch.float64)
    found = paper(hand_network(nn.ReLU()), rows, SECOND.repeat(2))
    assert found.near_zero.all()
    assert np.abs(found.values[0]).max() > 1e4
    assert np.isfinite(found.values).all()
    assert np.abs(stable(hand_network(nn.ReLU()), rows, SECOND.repeat(2)).values).max() <= 20


def test_the_papers_global_rule_by_hand():
    assert global_relevance(hand_network())[0].tolist() == pytest.approx([0.9 / 3, 0.1 / 3 + 0.4 / 3, 1.6 / 3])


def test_the_stable_rule_by_hand():
    # The reference concepts are 0. The secants of the ReLU are 1 towards 5 and 0 towards −4.
    found = plain_stable(hand_network(nn.ReLU()), ROW, SECOND)
    assert (found.values.tolist(), found.base.item(), found.score.item()) == ([[3, 2, 0]], 0, 5)


def test_the_halfway_passes_by_hand():
    # The halves are {a, b} and {c}. The second concept, −b + 2c, is −2 with only the first and 4 with only the
    # second, and ends at 2. b moves it from 0 to −2 (slope 0) or from 4 to 2 (slope 1), and c from 0 to 4 (slope 1)
    # or from −2 to 2 (slope 1/2). Its weight is 2. The first concept never goes below 0.
    found = stable(hand_network(nn.ReLU()), torch.tensor([[1.0, 2.0, 2.0]]).double(), SECOND)
    assert found.values[0].tolist() == pytest.approx([3, 2 + 2 * -2 * 0.5, 2 * 4 * 0.75])


def test_the_stable_rule_takes_the_local_slope_where_a_concept_sits_at_its_reference():
    found = plain_stable(hand_network(nn.Sigmoid()), torch.tensor([[1.0, -3.0, -1.5]]).double(), SECOND)
    assert found.values[0].tolist() == pytest.approx([3 / 4, -3 / 4 + 2 * 3 / 4, -2 * 3 / 4])


@pytest.mark.parametrize("rule", [stable, plain_stable, shapley])
@given(**networks)
def test_base_plus_relevance_is_the_score(rule, kind, hidden, outputs, seed):
    network, rows, classes = explained(kind, hidden, outputs, seed)
    found = rule(network, rows, classes)
    torch.testing.assert_close(found.score, score_with(network, rows, classes, range(4)).numpy())
    torch.testing.assert_close(found.base, score_with(network, rows, classes, []).numpy())
    torch.testing.assert_close(found.base + found.values.sum(1), found.score)


@given(**networks)
def test_the_papers_shares_add_up_to_one(kind, hidden, outputs, seed):
    found = paper(*explained(kind, hidden, outputs, seed))
    totals = found.values.sum(1)[~found.near_zero]
    torch.testing.assert_close(totals, np.ones_like(totals))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rule", [stable, paper, shapley, sensitivity, "sampled"])
def test_a_row_gets_the_same_relevance_alone_and_in_a_batch(kind, rule, monkeypatch):
    if rule == "sampled":
        rule = shapley
        monkeypatch.setattr(shapley_module, "is_exact", lambda *_: False)
    network, rows, classes = explained(kind)
    alone = np.concatenate([rule(network, rows[[n]], classes[[n]]).values for n in range(len(rows))])
    torch.testing.assert_close(alone, rule(network, rows, classes).values)


@given(**networks)
def test_shapley_equals_brute_force(kind, hidden, outputs, seed):
    network, rows, classes = explained(kind, hidden, outputs, seed)
    expected = torch.zeros_like(rows)
    for order in itertools.permutations(range(4)):
        scores = torch.stack([score_with(network, rows, classes, order[:count]) for count in range(5)], 1)
        expected[:, order] += scores.diff(dim=1) / 24
    torch.testing.assert_close(shapley(network, rows, classes).values, expected.numpy())


def test_sampled_shapley_values_lie_within_their_standard_errors(monkeypatch):
    network, rows, classes = explained("table")
    exact = shapley(network, rows, classes)
    monkeypatch.setattr(shapley_module, "is_exact", lambda *_: False)
    few, many = (shapley(network, rows, classes, permutations) for permutations in (32, 512))
    assert (np.abs(many.values - exact.values) <= 4 * many.error + 1e-12).all()
    assert 0.15 < many.error.mean() / few.error.mean() < 0.35
    torch.testing.assert_close(few.base + few.values.sum(1), few.score)


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_hidden_layer_stable_equals_shapley(kind):
    case = explained(kind, hidden=())
    torch.testing.assert_close(stable(*case).values, shapley(*case).values)


@pytest.mark.parametrize("rule", [stable, shapley, sensitivity])
def test_a_function_added_for_every_class_changes_no_relevance(rule):
    network, rows, classes = explained("table")
    expected, table = rule(network, rows, classes).values, network.layers[-1].table
    table.values += torch.randn(len(table.values), 1)
    torch.testing.assert_close(rule(network, rows, classes).values, expected)


@pytest.mark.parametrize("kind", ["table", "direct"])
def test_sensitivity_is_the_squared_gradient_and_zero_for_levels_and_missing_values(kind):
    network, rows, classes = explained(kind)
    expected = torch.zeros_like(rows)
    for feature in (0, 1, 3):
        step = 1e-7 * torch.eye(4).double()[feature]
        up, down = (score_with(network, moved, classes, range(4)) for moved in (rows + step, rows - step))
        expected[:, feature] = ((up - down) / 2e-7) ** 2
    torch.testing.assert_close(sensitivity(network, rows, classes).values, expected.numpy(), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_deletion_silences_features_in_the_order_of_their_relevance(kind):
    network, rows, classes = explained(kind)
    falls = deletion_falls(network, rows, classes, torch.tensor([[0.0, 9, -20, 5]] * 8), most=3)
    scores = [score_with(network, rows, classes, present) for present in ([0, 1, 2, 3], [0, 2, 3], [0, 2], [2])]
    torch.testing.assert_close(falls, torch.stack([scores[0] - score for score in scores], 1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_single_sighted_feature_is_the_network_with_all_others_silenced(kind):
    network, rows, classes = explained(kind)
    for feature in range(4):
        found = single_sighted(network, 0, feature)(rows[:, [feature]])
        torch.testing.assert_close(found[range(8), classes], score_with(network, rows, classes, [feature]))


def test_a_single_sighted_concept_by_hand():
    function = single_sighted(hand_network(nn.ReLU()), 1, 1)  # L1H1 casts its mean, 1.5
    assert function(torch.tensor([[-1.0], [3.0]])).flatten().tolist() == pytest.approx([1.5, 7.5])


def test_strength_does_not_mind_the_direction():
    scores = torch.tensor([[4.0, 1], [3, 1], [2, 1], [1, 1]])
    truth = torch.tensor([[False] * 2, [True] * 2] * 2)
    strength, correlation = strengths(scores, truth, truth)
    assert (strength.tolist(), correlation.tolist()) == ([0.75, 0.5], pytest.approx([5**-0.5, 0]))
