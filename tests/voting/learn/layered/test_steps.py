"""The fused step of a layered network against the torch step."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from builders import LEVELS, random_rows
from voten.config.composer import compose_config
from voten.data.dataset import Rows
from voten.fitting.batches import Batches, Target
from voten.fitting.trainers import VotingTrainer
from voten.objectives import Classes, Huber, Quantile, Quantity, Tweedie
from voten.training.loop import seeded
from voten.voting.learn.tables import build_network

OBJECTIVES = {
    "binary": Classes(2),
    "seven": Classes(7),
    "eleven": Classes(11),
    "squared": Quantity(),
    "poisson": Tweedie(1.0),
    "tweedie": Tweedie(1.5),
    "huber": Huber(0.7),
    "quantile": Quantile(0.8),
}


def trainer_for(name, settings, count=700, soft=False):
    objective, values = OBJECTIVES[name], random_rows(count, 0).float()
    classes = getattr(objective, "count", 0)
    outputs = [f"O:{n}" for n in range(classes if classes > 2 else 1)]
    model = compose_config(["model.voter_network=[5,16]", "model.initial_spread=0.5", *settings.split()]).model
    with seeded(0):
        labels = torch.randint(classes, (count,)) if classes else 4 * torch.rand(count)
        exposures = torch.rand(count).numpy() + 0.5 if objective.has_factors else None
        rows = Rows(
            values.numpy(),
            labels.numpy(),
            np.arange(count),
            weights=torch.rand(count).numpy() + 0.5,
            exposures=exposures,
        )
        transfer = replace(rows, labels=torch.randn(count, len(outputs)).numpy(), exposures=None) if soft else None
        network = build_network(model, values, LEVELS, list("abcd"), outputs).train()
        for parameter in network.parameters():  # none is left at 0, where a wrong gradient could hide
            parameter.data += 0.01 * torch.randn_like(parameter)
    batches = Batches(network, rows, model.noise, transfer)
    return VotingTrainer(network, Target(objective, rows), batches, rows, model.legibility, 0.7)


def loss_and_gradients(trainer, rows):
    trainer.model.zero_grad()
    trainer.generator.manual_seed(1)
    loss = trainer.step(torch.arange(rows), 0.5, 1.0).detach()
    return loss, {name: x.grad.clone() for name, x in trainer.model.named_parameters() if x.numel()}


@pytest.mark.parametrize(
    ("name", "settings", "soft"),
    [
        ("seven", "model.curves=grids model.hidden=[32,128] model.noise=0.02", False),
        ("eleven", "model.hidden=[19,64,3] model.volume_rate=5", True),
        ("binary", "model.hidden=[] model.curves=grids", True),
        ("squared", "model.hidden=[5,32] model.shares=learned model.legibility=0.05", True),
        ("poisson", "model.hidden=[40] model.concept_knots=2", False),
        ("tweedie", "model.hidden=[1] model.curves=grids", True),
        ("huber", "model.hidden=[8,8] model.curves=grids model.legibility=0.05", True),
        ("quantile", "model.hidden=[3]", False),
    ],
)
def test_the_fused_step_has_the_torch_steps_loss_and_gradients(name, settings, soft):
    trainer = trainer_for(name, settings, soft=soft)
    assert trainer.fused
    for rows in (699, 700, 9):
        trainer.fused = True
        loss, found = loss_and_gradients(trainer, rows)
        trainer.fused = False
        expected_loss, expected = loss_and_gradients(trainer, rows)
        assert float(loss) == pytest.approx(float(expected_loss), rel=1e-4)
        # A row within rounding of a knot may take the slope of either side.
        whole = torch.cat([x.flatten() for x in expected.values()]).norm()
        for key, gradient in expected.items():
            assert (found[key] - gradient).norm() < 0.01 * gradient.norm() + 1e-4 * whole, key


def test_threads_share_the_rows_and_come_to_the_same():
    before, results = torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            results.append(loss_and_gradients(trainer_for("seven", "model.curves=grids model.hidden=[9,64]"), 700))
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)


def test_a_quantiles_transfer_set_keeps_its_own_loss():
    assert not trainer_for("quantile", "model.hidden=[3]", soft=True).fused
