"""What a voting network is given at each step: placed features, and what its logits should be."""

import numpy as np
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.objectives import Objective
from voten.voting.knots import FeatureKnots
from voten.voting.network import VotingNetwork

CALIBRATION_ROWS = 16_384
NOISE_FADE = 0.8  # of the noise is gone by the end, so that borders can sharpen
PLACED_CELLS = 1 << 24  # up to so many, the training rows are placed among the knots once and kept


class Target:
    """The objective on the scale in which it is learned, which the training rows set."""

    def __init__(self, objective: Objective, rows: Rows) -> None:
        self.objective = objective
        self.centre, self.scale = objective.standardisation(rows.labels)
        self.learned = objective.rescaled(self.scale)

    def standardised(self, values: Tensor) -> Tensor:
        return values if (self.centre, self.scale) == (0, 1) else (values - self.centre) / self.scale

    def losses(self, logits: Tensor, rows: Rows, numbers: Tensor, *, taught: bool = False) -> Tensor:
        """The weighted loss of each of these rows. With `taught`, their labels are a teacher's logits."""
        loss = self.learned.imitation_losses if taught else self.learned.losses
        if rows.exposures is not None:
            logits = rows[numbers].exposed(logits)
        losses = loss(logits, self.standardised(rows.labels[numbers]).to(logits.device))
        return losses if rows.weights is None else losses * rows.weights[numbers].to(logits.device)

    def validation_scores(self, logits: Tensor, rows: Rows) -> dict[str, float]:
        """The usual scores, and `loss`, which is weighted and scaled as in training."""
        logits = rows.exposed(logits)
        losses = self.learned.losses(self.standardised(logits.double()), self.standardised(rows.labels))
        return self.objective.scores(logits, rows.labels) | {"loss": float(np.average(losses, weights=rows.weights))}


class Batches:
    """With `lessons`, as many of a teacher's rows join each batch as it has rows."""

    def __init__(self, learner: VotingNetwork, rows: Rows, noise: float = 0.0, lessons: Rows | None = None) -> None:
        self.basis, self.device = learner.layers[0].basis, learner.layers[0].constant.device
        self.rows, self.noise, self.lessons = rows, noise, lessons
        self.placed: Tensor | None = None
        if rows.values.numel() <= PLACED_CELLS:
            self.placed = torch.cat([self.basis.place(part) for part in learner.batches(rows.values)])

    def sample(self) -> Tensor:
        """Rows like those of a batch, on which to fix the concepts' standardisation."""
        parts = [self.rows, self.lessons] if self.lessons else [self.rows]
        return torch.cat([part.spread(min(len(self.rows), CALIBRATION_ROWS)).values for part in parts])

    def take(self, numbers: Tensor, done: float) -> tuple[Tensor, Tensor]:
        """The placed features of these training rows and of the lessons that follow them, and the lessons' numbers.

        `done` is the share of training that is behind.
        """
        if self.placed is None:
            placed = self._place(self.rows, numbers)
        else:
            placed = self.placed.index_select(0, numbers.to(self.device))
        chosen = numbers[:0]
        if self.lessons:
            chosen = torch.randint(len(self.lessons), numbers.shape)
            placed = torch.cat([placed, self._place(self.lessons, chosen)])
        if self.noise and isinstance(self.basis, FeatureKnots):
            placed = self.basis.jittered(placed, self.noise * (1 - NOISE_FADE * done))
        return placed, chosen

    def _place(self, rows: Rows, numbers: Tensor) -> Tensor:
        return self.basis.place(rows.values.index_select(0, numbers).to(self.device))
