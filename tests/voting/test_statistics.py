"""Mean votes, with weights."""

import pytest
import torch

from builders import KINDS, random_network
from voten.voting import statistics
from voten.voting.statistics import measure_votes


@pytest.mark.parametrize("kind", KINDS)
def test_weighted_votes_are_those_of_repeated_rows(kind, monkeypatch):
    monkeypatch.setattr(statistics, "ROWS_AT_ONCE", 17)
    network, rows = random_network(kind)
    counts = torch.arange(len(rows)) ** 2 % 7 + 1
    measure_votes(weighted := network.frozen(), rows, counts.numpy() / 3)
    measure_votes(network, rows.repeat_interleave(counts, 0))
    torch.testing.assert_close(weighted.state_dict(), network.state_dict(), equal_nan=True, rtol=1e-5, atol=1e-6)
