"""Training must score the very paths that `voten paths` will draw."""

from dataclasses import replace

import torch
from hypothesis import given
from hypothesis import strategies as st

from builders import LEVELS, SMALL_MODEL, random_network, random_rows
from voten.additive.model import across_classes
from voten.voting.explain.coverage import with_only
from voten.voting.explain.paths import decision_paths
from voten.voting.explain.relevance import global_influence
from voten.voting.learn.drawn import drawn_channels, drawn_logits
from voten.voting.learn.tables import build_network
from voten.voting.network import output_names
from voten.voting.statistics import calibrate, centre_outputs, measure_votes

OUTPUTS, SEEDS = st.sampled_from([1, 3]), st.integers(0, 1000)


def on_paths(network):
    influence = global_influence(network)
    return {x for output in range(len(network.outputs)) for x in decision_paths(influence, output, 0.8, 0.1)}


@given(OUTPUTS, SEEDS)
def test_the_drawn_channels_are_those_of_the_decision_paths(outputs, seed):
    network, _ = random_network("table", (5, 4), outputs, seed)
    masks = drawn_channels([layer.var for layer in network.layers])
    assert {(depth, *x) for depth, mask in enumerate(masks) for x in mask.nonzero().tolist()} == on_paths(network)


@given(OUTPUTS, SEEDS)
def test_the_drawn_logits_are_the_saved_networks_with_only_its_paths(outputs, seed):
    torch.manual_seed(seed)
    rows, names = random_rows(150, seed), output_names(list("xyz"), outputs)
    learner = build_network(replace(SMALL_MODEL, hidden=[5, 4]), rows.float(), LEVELS, list("abcd"), names).double()
    found = drawn_logits(list(learner.train().tallies(rows)), 40)

    network = learner.frozen()
    calibrate(network, rows)
    centre_outputs(network)
    measure_votes(network, rows)
    expected = with_only(network, on_paths(network)).infer(rows[:40])
    torch.testing.assert_close(across_classes(found), across_classes(expected), atol=1e-4, rtol=0)
