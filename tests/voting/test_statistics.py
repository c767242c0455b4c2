"""Mean votes and histograms, with weights and with rare values."""

import numpy as np
import pytest
import torch

from builders import KINDS, random_network
from voten.voting import statistics
from voten.voting.statistics import histograms, measure_votes


@pytest.mark.parametrize("kind", KINDS)
def test_weighted_votes_are_those_of_repeated_rows(kind, monkeypatch):
    monkeypatch.setattr(statistics, "ROWS_AT_ONCE", 17)
    network, rows = random_network(kind)
    counts = torch.arange(len(rows)) ** 2 % 7 + 1
    measure_votes(weighted := network.frozen(), rows, counts / 3)
    measure_votes(network, rows.repeat_interleave(counts, 0))
    torch.testing.assert_close(weighted.state_dict(), network.state_dict(), equal_nan=True, rtol=1e-5, atol=1e-6)


def histogram_of(column, **options):
    network, rows = random_network("table")
    rows = rows[:1].repeat(len(column), 1)
    rows[:, 0] = torch.from_numpy(column)
    found = histograms(network, rows, **options)[0]
    return found.edges[0].numpy(), found.counts[0].numpy()


def test_a_histogram_counts_weights():
    values = np.arange(600.0) % 3
    edges, counts = histogram_of(values, weights=torch.from_numpy(values + 1))
    assert (edges[:2].tolist(), counts[:4].tolist()) == ([-0.5, 0.5], [100, 200, 300, 0])


@pytest.mark.parametrize("digits", [0, 2])
@pytest.mark.parametrize("others", [0, 20, 500])
@pytest.mark.parametrize("zeros", [5, 5000])
def test_a_histogram_has_round_edges_and_shows_no_single_person(digits, others, zeros):
    incomes = np.random.default_rng(0).lognormal(10.5, 0.8, others).round(digits)
    values = np.r_[incomes, np.zeros(zeros), 9_876_543]
    edges, counts = histogram_of(values, rarest=3)
    assert all(edge == float(f"{edge:.3g}") for edge in edges)
    assert edges[-1] < 1e6
    assert counts.sum() == len(values)
    assert counts[counts > 0].min() >= 3
    exact = np.histogram(values.clip(max=edges[np.flatnonzero(counts)[-1]]), edges)[0]
    assert np.abs(counts.cumsum() - exact.cumsum()).max() < 3
