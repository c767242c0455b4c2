"""What a voting network is given at each step: placed features, and the loss of its logits for them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.metrics import imitation_losses, row_losses, scores
from voten.voting.knots import FeatureKnots
from voten.voting.network import VotingNetwork

CALIBRATION_ROWS = 16_384
NOISE_FADE = 0.8  # of the noise is gone by the end, so that borders can sharpen
PLACED_CELLS = 1 << 24  # up to so many, the training rows are placed among the knots once and kept


class Target:
    """A quantity is learned standardised, by its training rows. Classes and their logits stay as they are."""

    def __init__(self, rows: Rows) -> None:
        self.quantity, self.centre, self.scale = rows.labels.is_floating_point(), 0.0, 1.0
        if self.quantity:
            self.centre, self.scale = float(rows.labels.double().mean()), float(rows.labels.double().std()) or 1.0

    def standardised(self, values: Tensor) -> Tensor:
        return (values - self.centre) / self.scale if self.quantity else values

    def validation_scores(self, logits: Tensor, rows: Rows) -> dict[str, float]:
        """The usual scores, and `loss`, which is weighted and scaled as in training."""
        losses = row_losses(self.standardised(logits.double()), self.standardised(rows.labels))
        return scores(logits, rows.labels) | {"loss": float(np.average(losses, weights=rows.weights))}


class Batches:
    def __init__(self, learner: VotingNetwork, rows: Rows, noise: float = 0.0) -> None:
        self.basis, self.device = learner.layers[0].basis, learner.layers[0].constant.device
        self.target, self.noise = Target(rows), noise
        self.rows = replace(rows, labels=self.target.standardised(rows.labels))
        self.lessons: Rows | None = None
        self.placed: Tensor | None = None
        if rows.values.numel() <= PLACED_CELLS:
            self.placed = torch.cat([self.basis.place(part) for part in learner.batches(rows.values)])

    def add_lessons(self, lessons: Rows, share: float) -> None:
        """Let as many of a teacher's rows join each batch as it has rows, and give them this share of the loss."""
        self.lessons, self.share = replace(lessons, labels=self.target.standardised(lessons.labels)), share

    def sample(self) -> Tensor:
        """Rows like those of a batch, on which to fix the concepts' standardisation."""
        parts = [self.rows, self.lessons] if self.lessons else [self.rows]
        return torch.cat([part.spread(min(len(self.rows), CALIBRATION_ROWS)).values for part in parts])

    def take(self, numbers: Tensor, done: float) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The placed features of these training rows, and what turns logits into each row's loss.

        `done` is the share of training that is behind.
        """
        if self.placed is None:
            placed = self._place(self.rows, numbers)
        else:
            placed = self.placed.index_select(0, numbers.to(self.device))
        if self.lessons:
            chosen = torch.randint(len(self.lessons), numbers.shape)
            placed = torch.cat([placed, self._place(self.lessons, chosen)])
        if self.noise and isinstance(self.basis, FeatureKnots):
            placed = self.basis.jittered(placed, self.noise * (1 - NOISE_FADE * done))

        def losses(logits: Tensor) -> Tensor:
            if not self.lessons:
                return self._losses(row_losses, logits, self.rows, numbers)
            real, made_up = logits.chunk(2)
            imitate = partial(imitation_losses, quantity=self.target.quantity)
            own = self._losses(row_losses, real, self.rows, numbers) * (1 - self.share)
            return 2 * torch.cat([own, self._losses(imitate, made_up, self.lessons, chosen) * self.share])

        return placed, losses

    def _place(self, rows: Rows, numbers: Tensor) -> Tensor:
        return self.basis.place(rows.values.index_select(0, numbers).to(self.device))

    def _losses(self, loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor, rows: Rows, numbers: Tensor) -> Tensor:
        losses = loss(logits, rows.labels[numbers].to(self.device))
        return losses if rows.weights is None else losses * rows.weights[numbers].to(self.device)
