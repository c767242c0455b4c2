import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch import nn

from builders import KINDS, LEVELS, SMALL_MODEL, random_network, random_rows
from voten import VotenError, convert_mlp
from voten.additive.axes import FIRST, MEAN
from voten.voting.knots import FeatureKnots, choose_knots
from voten.voting.learn.legibility import crowding, hardest_rows, log_lasso, penalty
from voten.voting.learn.tables import build_network
from voten.voting.statistics import calibrate, centre_outputs, measure_votes


def learner(engine, **changes):
    torch.manual_seed(0)
    rows = random_rows(60, 0).float()
    model = replace(SMALL_MODEL, **{"engine": engine, "hidden": [3, 2], **changes})
    return build_network(model, rows, LEVELS, list("abcd"), ["O:x", "O:y", "O:z"]), rows


def one_voter_network(layers, voter, inputs):
    units = inputs[:, None]
    for weight, bias in layers:
        units = F.leaky_relu(units @ weight[voter] + bias[voter])
    return units


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hidden", [(), (3,), (2, 4, 3)])
def test_a_node_is_the_sum_of_votes_that_each_depend_on_one_voter(kind, hidden):
    network, rows = random_network(kind, hidden)
    nodes = network.trace(rows)
    for layer, values, result in zip(network.layers, nodes, nodes[1:], strict=False):
        votes = layer.votes(values)
        torch.testing.assert_close(votes.sum(1), result)
        torch.testing.assert_close((layer.mean, layer.var), (votes.mean(0), votes.var(0, correction=0)))
        for voter in range(values.shape[1]):
            torch.testing.assert_close(layer.one_voter(voter)(values[:, [voter]]), votes[:, voter])


@pytest.mark.parametrize("kind", KINDS)
def test_vote_statistics_over_several_batches(kind):
    network, _ = random_network(kind)
    rows = random_rows(9000, 1, missing=kind != "mlp").sort(0).values  # so that the batches differ
    measure_votes(network, rows)
    votes = network.layers[1].votes(network.layers[0](rows))
    torch.testing.assert_close(network.layers[1].mean, votes.mean(0))
    torch.testing.assert_close(network.layers[1].var, votes.var(0, correction=0))


def test_a_table_holds_each_voters_network_at_its_knots_times_its_share():
    network, rows = learner("table", shares="learned")
    layer, table = network.layers[0], network.layers[0].table
    nn.init.normal_(table.share_logits)
    *hidden, (weight, bias) = zip(table.weights, table.biases, strict=True)
    for numeric, voter in enumerate([0, 1, 3]):
        units = one_voter_network(hidden, numeric, torch.linspace(-1, 1, 9) * math.sqrt(3))
        at_knots = (units @ weight[numeric] + bias[numeric]) * table.gain * table.share_logits.softmax(0)[voter]
        present = rows[~rows[:, voter].isnan()]
        expected = np.interp(present[:, voter], layer.basis.knots[voter], at_knots[:, 1].detach())
        np.testing.assert_allclose(layer.votes(present)[:, voter, 1].detach(), expected, atol=1e-5)
    torch.testing.assert_close(table.shares().sum(0), torch.ones(3))


def test_the_direct_engine_runs_each_voters_network_on_the_standardised_value():
    network, rows = learner("direct")
    layer, column = network.layers[0], rows[:, 3]
    units = one_voter_network(layer.basis.layers(), 2, (column - column.mean()) / column.std(correction=0))
    bias, *weights = layer.table()[layer.basis.offsets[3] + FIRST :]
    torch.testing.assert_close(layer.votes(rows)[:, 3], units @ torch.stack(weights) + bias)


@pytest.mark.parametrize("engine", ["table", "direct"])
def test_freezing_keeps_what_training_computed(engine):
    network, rows = learner(engine, shares="learned")
    logits = network.train()(rows)
    frozen = network.frozen()
    calibrate(frozen, rows)
    torch.testing.assert_close(frozen.infer(rows), logits, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(frozen.infer(rows[:1]), logits[:1], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["table", "direct"])
def test_missing_values_have_their_own_vote_and_unseen_ones_the_mean(kind):
    network, _ = random_network(kind)
    first = network.layers[0]
    nan = math.nan
    votes = first.votes(torch.tensor([[nan, nan, nan, 0], [0, 0, -1, 0], [0, 0, 3, 0]], dtype=torch.float64))
    torch.testing.assert_close(votes[0, 0], first.mean[0])  # training had no missing value here
    torch.testing.assert_close(votes[1:, 2], first.mean[2].expand(2, -1))
    assert (votes[0, 1:3] - first.mean[1:3]).abs().min() > 1e-3


@pytest.mark.parametrize("kind", KINDS)
@given(rows=arrays(np.float32, (5, 4), elements=st.floats(width=32)))
def test_any_input_gives_finite_logits(kind, rows):
    network, _ = random_network(kind)
    assert network.float().infer(torch.from_numpy(rows)).isfinite().all()


@given(rows=arrays(np.float32, (40, 4), elements=st.floats(width=32) | st.floats(-3, 3, width=32)))
def test_the_kernel_places_features_as_plain_torch_does(rows):
    basis = FeatureKnots.fit(random_rows(50, 0).float() * torch.tensor([1, 1, 1, 0]), LEVELS, 12)
    rows = torch.cat([torch.from_numpy(rows), basis.knots.T])
    torch.testing.assert_close(basis.place(rows), basis.place_in_torch(rows))


@pytest.mark.parametrize("knots", [2, 9, 32, 33, 200])
@given(rows=arrays(np.float32, (30, 3), elements=st.floats(width=32) | st.floats(-3, 3, width=32)))
def test_a_sum_of_lines_is_what_numpy_interpolates(knots, rows):
    generator = torch.Generator().manual_seed(knots)
    basis = FeatureKnots.fit(torch.randn(300, 3, generator=generator) * torch.tensor([1, 2, 0]), [None] * 3, knots)
    table = torch.randn(int(basis.sizes.sum()), 1, generator=generator)
    expected = 0
    for column, own, votes in zip(rows.T, basis.knots, table[:, 0].split(basis.sizes.tolist()), strict=True):
        line = np.interp(column, own[own.isfinite()], votes[FIRST:])
        expected += np.where(np.isnan(column), votes[MEAN], line)
    np.testing.assert_allclose(basis.total_of(torch.from_numpy(rows), table)[:, 0], expected, atol=1e-4)


def test_a_feature_beyond_its_range_votes_as_at_the_end():
    network, rows = random_network("table")
    beyond, ends = rows[1:3].clone(), rows[1:3].clone()
    beyond[:, 0] = torch.tensor([-1e9, math.inf])
    ends[:, 0] = torch.stack(rows[:, 0].float().aminmax())
    torch.testing.assert_close(network(beyond), network(ends))


def test_knots_freed_by_ties_spread_over_the_other_values():
    values = np.concatenate([np.zeros(9700), np.arange(1, 301), [np.nan, np.inf]]).astype(np.float32)
    knots = choose_knots(values, 33)
    assert (len(knots), knots[0], knots[-1]) == (33, 0, 300)
    assert 0 < np.diff(knots).min() <= np.diff(knots).max() <= 11


def test_constant_and_empty_columns_sit_on_their_one_knot():
    basis = FeatureKnots.fit(torch.tensor([[5.0, math.nan]] * 3), [None, None], 9)
    assert basis.place(torch.tensor([[5.0, 1.0], [-7.0, math.inf]])).tolist() == [[FIRST, FIRST]] * 2


def test_centring_removes_what_a_voter_gives_every_class():
    network, rows = random_network("table")
    expected, last = network(rows), network.layers[-1]
    last.table.values += torch.randn(len(last.table.values), 1)
    torch.testing.assert_close(network(rows).softmax(1), expected.softmax(1))
    centre_outputs(network)
    torch.testing.assert_close(network(rows), expected)


def test_the_penalty_is_taken_on_the_hardest_half_of_a_small_batch():
    network, rows = random_network("table")
    labels = torch.arange(len(rows)) % 3
    losses = F.cross_entropy(network(rows), labels, reduction="none")
    hard = network.trace(rows[losses.argsort()[75:]])
    first, second, last = (x.votes(v).std(0, correction=0) for x, v in zip(network.layers, hard, strict=False))
    expected = crowding(first) + crowding(second) + log_lasso(last)
    _, placed, tables, _ = zip(*network.tallies(rows[hardest_rows(losses)]), strict=True)
    torch.testing.assert_close(penalty(network.layers, tables, placed), expected)
    assert log_lasso(torch.tensor([[0.1], [0.0], [0.3]])) == pytest.approx(0.1 * math.log(2 * 4))


def test_crowding_counts_the_voters_that_share_a_target():
    assert crowding(torch.tensor([[4.0], [0.0], [0.0]])) == pytest.approx(1, abs=1e-4)
    assert crowding(torch.tensor([[3.0, 1.0], [4.0, 1.0]])) == pytest.approx((7 / 5 + math.sqrt(2)) / 2)


@given(
    widths=st.lists(st.integers(1, 6), min_size=2, max_size=5),
    activation=st.sampled_from(
        [nn.ReLU(), nn.LeakyReLU(0.3), nn.Tanh(), nn.Sigmoid(), nn.GELU("tanh"), nn.SiLU(), nn.ELU(2), nn.Softplus(3)]
    ),
    bias=st.booleans(),
)
def test_theorem_1_every_mlp_is_a_voting_network(widths, activation, bias):
    torch.manual_seed(0)
    mlp = nn.Sequential(nn.Linear(widths[0], widths[1], bias))
    for narrow, wide in pairwise(widths[1:]):
        mlp.append(nn.Sequential(activation, nn.Dropout(), nn.Linear(narrow, wide, bias)))
    mlp = mlp.double().eval()
    rows = torch.randn(20, widths[0], dtype=torch.float64) * torch.logspace(-2, 5, 20)[:, None]
    network = convert_mlp(mlp)
    torch.testing.assert_close(network(rows), mlp(rows))
    torch.testing.assert_close(network.trace(rows)[1], mlp[0](rows))


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([nn.Linear(2, 2), nn.LayerNorm(2), nn.Linear(2, 2)], "LayerNorm"),
        ([nn.Linear(2, 2), nn.Sigmoid()], "must end in a Linear"),
        ([nn.Linear(2, 2), nn.ReLU(), nn.Tanh(), nn.Linear(2, 2)], "Tanh straight after ReLU"),
    ],
)
def test_conversion_refuses_what_is_no_mlp(modules, message):
    with pytest.raises(VotenError, match=message):
        convert_mlp(nn.Sequential(*modules))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("forth", "back"), [(torch.sinh, torch.asinh), (lambda x: 2 - 3 * x, lambda y: (2 - y) / 3)])
def test_theorem_2_an_invertible_map_of_a_concept_changes_nothing_downstream(kind, forth, back):
    network, rows = random_network(kind)
    concepts, layer = network.trace(rows)[1], network.layers[1]
    mapped = forth(concepts[:, [0]])
    others = layer.votes(concepts)[:, 1:].sum(1)
    torch.testing.assert_close(network(others + layer.one_voter(0)(back(mapped)), start=2), network(rows))
    assert not torch.allclose(network(others + layer.one_voter(0)(mapped), start=2), network(rows))


def test_theorem_2_inside_the_tables():
    """Flip and stretch a concept through its incoming votes, and mirror its outgoing functions."""
    network, rows = random_network("table")
    expected, (first, second, _) = network(rows), network.layers
    first.table.values[:, 0] *= -3
    first.constant[0] = 2
    second.basis.centre[0], second.basis.scale[0] = 2 - 3 * second.basis.centre[0], 3 * second.basis.scale[0]
    assert not torch.allclose(network(rows), expected)
    second.table.values[:7] = second.table.values[:7].flip(0)
    torch.testing.assert_close(network(rows), expected)
