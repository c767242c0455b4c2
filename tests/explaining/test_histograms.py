"""Histograms, with weights and with rare values."""

import numpy as np
import pytest

from voten.explaining.histograms import Histograms


def histogram_of(column, **options):
    found = Histograms.of(column[:, None], **options)
    return found.edges[0], found.counts[0]


def test_a_histogram_counts_weights():
    values = np.arange(600.0) % 3
    edges, counts = histogram_of(values, weights=values + 1)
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
