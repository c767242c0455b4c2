"""What a voting network is given at each step: placed features, and what its logits should be."""

import numpy as np
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.metrics import Array
from voten.objectives import Objective
from voten.training.devices import sent
from voten.training.losses import imitation_losses, row_losses
from voten.voting.kernels import placing
from voten.voting.knots import FeatureKnots
from voten.voting.network import VotingNetwork

CALIBRATION_ROWS = 16_384
NOISE_FADE = 0.8  # of the noise is gone by the end, so that borders can sharpen
SPARE_NORMALS = 1 << 18
PLACED_CELLS = 1 << 24  # up to so many, the training rows are placed among the knots once and kept


class Target:
    """The objective on the scale in which it is learned, which the training rows set."""

    def __init__(self, objective: Objective, rows: Rows) -> None:
        self.objective = objective
        self.centre, self.scale = objective.standardisation(rows.labels, rows.weights)
        self.learned = objective.rescaled(self.scale)

    def standardised(self, values: Array) -> Array:
        return values if (self.centre, self.scale) == (0, 1) else (values - self.centre) / self.scale

    def losses(self, logits: Tensor, rows: Rows, *, soft: bool = False) -> Tensor:
        """The weighted loss of each of these rows. With `soft`, their labels are a teacher's logits."""
        loss, device = imitation_losses if soft else row_losses, logits.device
        if rows.exposures is not None:
            logits = logits + sent(torch.from_numpy(rows.exposures).log()[:, None].to(logits.dtype), device)
        losses = loss(self.learned, logits, sent(torch.from_numpy(self.standardised(rows.labels)), device))
        return losses if rows.weights is None else losses * sent(torch.from_numpy(rows.weights), device)

    def expected(self, rows: Rows, *, soft: bool = False) -> tuple[Tensor, Tensor]:
        """For the same losses: what the link of the logits should be, and each row's weight."""
        rows, expect = rows.per_unit(self.objective), self.learned.link if soft else self.learned.targets
        parts = (expect(self.standardised(some.labels)) for some in rows.batches(CALIBRATION_ROWS))
        weights = torch.ones(len(rows)) if rows.weights is None else torch.from_numpy(rows.weights).float()
        return torch.cat([torch.from_numpy(part).float() for part in parts]), weights

    @np.errstate(over="ignore", invalid="ignore")  # the loop reports a loss that is not finite
    def validation_scores(self, logits: Array, rows: Rows) -> dict[str, float]:
        """The usual scores, and `loss`, which is weighted and scaled as in training."""
        logits = rows.exposed(logits)
        losses = self.learned.losses(self.standardised(logits.astype(float)), self.standardised(rows.labels))
        scores = self.objective.scores(logits, rows.labels, rows.own_weights)
        return scores | {"loss": float(np.average(losses, weights=rows.weights))}


class Batches:
    """With a `transfer` set, as many of its rows join each batch as it has rows."""

    def __init__(self, learner: VotingNetwork, rows: Rows, noise: float = 0.0, transfer: Rows | None = None) -> None:
        self.basis, self.device = learner.layers[0].basis, learner.layers[0].constant.device
        self.rows, self.noise, self.transfer = rows, noise, transfer
        self.generator = torch.Generator()
        self.jitter = Jitter(self.basis, self.generator) if noise and isinstance(self.basis, FeatureKnots) else None
        self.placed: Tensor | None = None
        if rows.values.size <= PLACED_CELLS:
            self.placed = torch.cat([self.basis.place(part) for part in learner.batches(rows.values)])

    def sample(self) -> Array:
        """Rows like those of a batch, on which to fix the concepts' standardisation."""
        parts = [self.rows, self.transfer] if self.transfer else [self.rows]
        return np.concatenate([part.spread(min(len(self.rows), CALIBRATION_ROWS)).values for part in parts])

    def take(self, numbers: Tensor, done: float) -> tuple[Tensor, Tensor]:
        """The placed features of these training rows and of the transfer rows after them, and those rows' numbers.

        `done` is the share of training that is behind.
        """
        if self.placed is None:
            placed = self._place(self.rows, numbers)
        else:
            placed = self.placed.index_select(0, sent(numbers, self.device))
        chosen = numbers[:0]
        if self.transfer:
            chosen = torch.randint(len(self.transfer), numbers.shape, generator=self.generator)
            placed = torch.cat([placed, self._place(self.transfer, chosen)])
        if self.jitter:
            placed = self.jitter(placed, self.noise * (1 - NOISE_FADE * done))
        return placed, chosen

    def _place(self, rows: Rows, numbers: Tensor) -> Tensor:
        return self.basis.place(sent(torch.from_numpy(rows.values).index_select(0, numbers), self.device))


class Jitter:
    """Moves each number by normal noise. A batch's is a stretch of one pool, which costs far less than drawing it."""

    def __init__(self, basis: FeatureKnots, generator: torch.Generator | None = None) -> None:
        self.gaps, self.first = (basis.knot_counts() - 1).clamp(min=0).float(), basis.first_slots().float()
        self.pool, self.generator = self.gaps.new_empty(0), generator

    def __call__(self, placed: Tensor, noise: float) -> Tensor:
        """The noise's spread is the share `noise` of its voter's knots."""
        if len(self.pool) < placed.numel() + SPARE_NORMALS:  # the same numbers for any batch, so that a run resumes
            drawn = np.random.default_rng(0).standard_normal(placed.numel() + SPARE_NORMALS, np.float32)
            self.pool = sent(torch.from_numpy(drawn), placed.device)
        start = int(torch.randint(SPARE_NORMALS, (), generator=self.generator))
        normals = self.pool[start : start + placed.numel()].view_as(placed)
        if placed.is_cpu and placed.dtype == torch.float32:
            moved = torch.empty_like(placed)
            placing.jitter(noise, *(x.numpy() for x in (moved, placed, normals, self.gaps, self.first)))
            return moved
        moved = torch.addcmul(placed, normals, self.gaps, value=noise)
        return torch.where(placed < self.first, placed, moved.clamp_(min=self.first))
