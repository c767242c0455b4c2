from pathlib import Path

import numpy as np
import pytest
import torch

from builders import KINDS, hand_network, random_network
from voten.figures.paths import crossings, order_nodes
from voten.voting.explain.coverage import coverage, unseen_features
from voten.voting.explain.paths import Channel, decision_paths, local_influence, trends
from voten.voting.explain.relevance import global_influence
from voten.voting.explain.trace import Edge
from voten.voting.prune.compaction import live_channels
from voten.voting.statistics import histograms


def test_global_paths_by_hand_keep_the_voters_of_both_important_concepts():
    influence = global_influence(hand_network())
    assert influence[0].T.tolist() == [pytest.approx([9 / 10, 1 / 10, 0]), pytest.approx([0, 1 / 5, 4 / 5])]
    assert decision_paths(influence, 0, 0.85, 0.1) == pytest.approx(
        {(1, 1, 0): 20 / 30, (1, 0, 0): 10 / 30, (0, 2, 1): 0.8, (0, 1, 1): 0.2, (0, 0, 0): 0.9}
    )


def test_local_paths_by_hand_are_signed():
    # The concepts are 3·1 + 1·2 = 5 and −1·2 + 2·(−1) = −4, and they vote 5 and −8.
    influence = local_influence(hand_network(), torch.tensor([1.0, 2.0, -1.0]).double())
    assert decision_paths(influence, 0, 0.8, 0.1) == pytest.approx(
        {(1, 1, 0): -8 / 13, (1, 0, 0): 5 / 13, (0, 0, 0): 0.6, (0, 1, 0): 0.4, (0, 1, 1): -0.5, (0, 2, 1): -0.5}
    )


@pytest.mark.parametrize(
    ("theta_s", "theta_r", "voters"),
    [(0.4, 0, [1]), (0.5, 0, [1, 0]), (1, 0.5, [1, 0]), (1, 0.51, [1]), (1, 0, [1, 0, 2, 3]), (0, 0, [1])],
)
def test_each_threshold_at_its_boundary(theta_s, theta_r, voters):
    influence = [torch.tensor([[-0.25], [0.5], [0.125], [0.125], [0.0]])]
    assert [channel.voter for channel in decision_paths(influence, 0, theta_s, theta_r)] == voters


@pytest.mark.parametrize("kind", KINDS)
def test_the_influences_on_a_node_add_up_to_one(kind):
    network, rows = random_network(kind)
    for part in global_influence(network) + local_influence(network, rows[1]):
        torch.testing.assert_close(part.abs().sum(0), torch.ones(3).double())


def test_trends_follow_the_weights_signs():
    found = trends(network := hand_network(), histograms(network, torch.randn(20, 3).double().numpy()))
    torch.testing.assert_close(found[0], torch.tensor([[1, 0], [1, -1], [0, 1]]).double())


def test_the_layout_untangles_a_tree():
    edges = [Edge((0, n), (1, n % 3), 0.5, 1) for n in range(6)] + [Edge((1, n), (2, 0), 0.3, 1) for n in range(3)]
    tangled = [[(0, n) for n in range(6)], [(1, n) for n in range(3)], [(2, 0)]]
    assert crossings(edges, tangled) == 3
    assert crossings(edges, order_nodes(edges, [node for column in tangled for node in column])) == 0


def test_coverage_by_hand():
    """The output is 3a − b + 4c, whose variance is 26 over all rows of ±1."""
    network, rows = hand_network(), torch.cartesian_prod(*[torch.tensor([-1.0, 1.0])] * 3).double()
    only_c = [Channel(1, 1, 0), Channel(0, 2, 1)]
    assert coverage(network, only_c, [0], rows) == pytest.approx(16 / 26)
    assert coverage(network, live_channels(network), [0], rows) == pytest.approx(1)
    assert coverage(network, only_c, [0], torch.ones(1, 3)) == pytest.approx(4 / 6)
    assert unseen_features(np.array([3.0, 0.1, 4.0]), only_c) == [0]


def test_paths_say_what_they_leave_out_and_a_figure_has_a_limit(voten, mixed_run, monkeypatch):
    words = ["paths", mixed_run.path, "--class", "top", "--theta-r", 0, "--format", "svg"]
    whole, thin = voten.json(*words, "--theta-s", 1), voten.json(*words, "--theta-s", 0)
    assert (whole["coverage"], whole["unseen_features"]) == (pytest.approx(1), [])
    assert thin["coverage"] < 0.9
    assert "colour" in thin["unseen_features"]
    assert f"account for {thin['coverage']:.0%}" in Path(thin["figure"]).read_text()
    monkeypatch.setattr("voten.voting.explain.trace.MOST_BOXES", 2)
    capped = voten.json(*words, "--theta-s", 1)
    assert (capped["channels"], len(capped["unseen_features"]) > 0) == (whole["channels"], True)
    assert "no room for" in Path(capped["figure"]).read_text()
