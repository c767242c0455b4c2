"""The losses that training differentiates are those that score a model."""

import numpy as np
import pytest
import torch

from voten.objectives import Classes, Huber, Quantile, Quantity, Tweedie
from voten.training.losses import imitation_losses, row_losses

QUANTITIES = [Quantity(), Tweedie(1), Tweedie(1.3), Tweedie(2), Huber(0.7), Quantile(0.8)]


@pytest.mark.parametrize(
    ("objective", "outputs"), [(Classes(2), 1), (Classes(2), 2), (Classes(4), 4), *((x, 1) for x in QUANTITIES)]
)
def test_the_torch_losses_are_the_objectives(objective, outputs):
    random = np.random.default_rng(0)
    logits, taught = 3 * random.normal(size=(2, 50, outputs))
    labels = random.integers(objective.count, size=50) if isinstance(objective, Classes) else 3 * random.random(50)
    if getattr(objective, "power", 0) != 2:
        labels[:5] = 0
    for ours, theirs, against in [
        (row_losses, objective.losses, labels),
        (imitation_losses, objective.imitation_losses, taught),
    ]:
        found = ours(objective, torch.from_numpy(logits), torch.from_numpy(against))
        np.testing.assert_allclose(found, theirs(logits, against), atol=1e-12)
