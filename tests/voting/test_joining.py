"""A bag of layered networks as one wider network."""

from pathlib import Path

import numpy as np
import pytest
import torch

from builders import mixed_frame, random_network, train_frame
from voten.cli.terminal import Terminal
from voten.runs.opening import open_run
from voten.voting.explain.explainer import RuleExplainer
from voten.voting.joining import joined
from voten.voting.statistics import measure_votes

BAG = ["model.members=3", "model.hidden=[4,3]", "train.epochs=3"]


@pytest.mark.parametrize("hidden", [(3,), (3, 4, 2), (33, 40)])
def test_joined_members_give_the_mean_of_their_logits_and_keep_their_statistics(hidden):
    first, rows = random_network("table", hidden)
    members = [first, first.frozen(), first.frozen()]
    for number, member in enumerate(members):
        for layer in member.layers:
            layer.table.values += number * torch.randn_like(layer.table.values) / 10
        measure_votes(member, rows)
    bag = joined(members)
    torch.testing.assert_close(bag.infer(rows), torch.stack([x.infer(rows) for x in members]).mean(0))
    assert bag.channels == 3 * first.channels
    measure_votes(measured := bag.frozen(), rows)
    torch.testing.assert_close(measured.state_dict(), bag.state_dict())

    layer, values = bag.layers[1], bag.trace(rows)[1]
    assert len(layer.blocks(layer.table())) == (3 if hidden == (33, 40) else 1)
    weights, votes = torch.randn(len(rows), len(layer.targets), dtype=rows.dtype), layer.votes(values)
    torch.testing.assert_close(layer(values), votes.sum(1) + layer.constant)
    torch.testing.assert_close(layer.weighted(values, weights), (votes * weights[:, None]).sum(2))
    subjects = np.zeros(len(rows), int)
    relevance = RuleExplainer(bag, "stable")(rows.numpy(), subjects)
    logits = bag.logits(rows.numpy())
    torch.testing.assert_close(relevance.values.sum(1) + relevance.base, logits[:, 0] - logits.mean(1))


def test_a_bag_has_different_members_and_repeats_on_any_number_of_threads():
    before, runs = torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            runs.append(train_frame(mixed_frame(), Path(f"run{threads}"), *BAG))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    one, two = (open_run(run.path).network for run in runs)
    assert [len(layer.targets) for layer in one.layers] == [12, 9, 3]
    torch.testing.assert_close(*(x.layers[1].table() for x in (one, two)), rtol=0, atol=0)
    assert not torch.allclose(*one.layers[0].table().split(4, 1)[:2])


def test_an_interrupted_bag_ends_as_it_would_have(voten, monkeypatch):
    def interrupt(self, task, done, total, detail=""):
        if total == 3 and done >= 1:
            raise KeyboardInterrupt

    voten("train", *BAG, "--out", "whole")
    with monkeypatch.context() as patch:
        patch.setattr(Terminal, "update", interrupt)
        voten("train", *BAG, "--out", "cut", code=130)
    assert list(Path("cut").rglob("member0/checkpoint.safetensors"))
    voten("train", "--resume", "cut")
    assert Path("cut/weights.safetensors").read_bytes() == Path("whole/weights.safetensors").read_bytes()
    assert "table engine" in voten.refuses("train", "model.members=2", "model.engine=direct")
