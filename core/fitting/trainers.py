"""One step of a layered voting network: in torch, on any device, and fused on the CPU."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.fitting.batches import Batches, Target
from voten.objectives import Logged, Quantile
from voten.training.distributed import processes
from voten.training.loop import Trainer
from voten.voting.learn.drawn import drawn_logits, missed_share
from voten.voting.learn.layered.passes import Passes, suits_passes
from voten.voting.learn.legibility import PHASE_IN, hardest_rows, penalty, phased_in
from voten.voting.learn.links import Examples, link_of
from voten.voting.learn.tables import stacks
from voten.voting.network import VotingNetwork
from voten.voting.statistics import calibrate, rescale_outputs

PATHS_ROWS = 512  # of each batch also pass through the drawn paths alone


@dataclass
class VotingTrainer(Trainer):
    model: VotingNetwork
    target: Target
    batches: Batches
    valid: Rows
    legibility: float = 0.0
    teacher_share: float = 0.0  # of the loss, if the batches have a transfer set
    paths_weight: float = 0.0
    coverage_weight: float = 0.0

    def __post_init__(self) -> None:
        self.row_count, self.stacks = len(self.batches.rows), stacks(self.model)
        self.keep_from = PHASE_IN if self.legibility else 0.0
        self.sample, self.generator = self.batches.sample(), self.batches.generator
        self.passes: Passes | None = None
        # The fused step has one loss for all rows, and a quantile's transfer set has another.
        one_loss = not (self.batches.transfer and isinstance(self.target.objective, Quantile))
        known_loss = one_loss and not isinstance(self.target.objective, Logged)
        self.fused = suits_passes(self.model) and known_loss and processes() == 1 and not self.paths_weight

    def step(self, numbers: Tensor, done: float, share: float) -> Tensor:
        placed, chosen = self.batches.take(numbers, done)
        if self.fused:
            return self._fused_step(placed, torch.cat([numbers, self.row_count + chosen]), done)
        transfer = self.batches.transfer and self.batches.transfer.take(chosen.numpy())
        loss = self._torch_loss(placed, self.batches.rows.take(numbers.numpy()), transfer, done) * share
        loss.backward()
        return loss

    def _torch_loss(self, placed: Tensor, rows: Rows, transfer: Rows | None, done: float) -> Tensor:
        tallies = list(self.model.tallies(placed, placed=True))
        logits = tallies[-1].totals
        losses = self.target.losses(logits[: len(rows)], rows)
        if transfer:
            losses = self._mixed(losses, self.target.losses(logits[len(rows) :], transfer, soft=True))
        loss = losses.mean()
        if self.legibility:
            hardest = hardest_rows(losses)
            loss = loss + self._penalty([x.table for x in tallies], [x.placed[hardest] for x in tallies], done)
        if self.paths_weight:
            some = rows[:PATHS_ROWS]
            drawn = drawn_logits(tallies, len(some))
            missed = self.coverage_weight * missed_share(logits[: len(some)], drawn)
            loss = loss + self.paths_weight * (self.target.losses(drawn, some).mean() + missed)
        return loss

    def _fused_step(self, placed: Tensor, numbers: Tensor, done: float) -> Tensor:
        """The transfer rows' numbers follow on from the training rows'."""
        if not self.passes or self.passes.most_rows < len(placed):
            self.passes = Passes(self.model, len(placed))
        examples, builders = self._examples._replace(placed=placed.numpy()), self.passes.builders
        losses = torch.from_numpy(self.passes.run(examples, numbers.numpy()))
        loss = losses.mean()
        if self.legibility:
            tables = [builder.table.requires_grad_() for builder in builders]
            extra = self._penalty(tables, self.passes.placed(placed, hardest_rows(losses)), done)
            for builder, gradient in zip(builders, torch.autograd.grad(extra, tables), strict=True):
                builder.add_gradient(gradient)
            loss = loss + extra
        for builder in builders:
            builder.back()
        return loss

    @cached_property
    def _examples(self) -> Examples:
        """All training rows and then the transfer set, without their features."""
        targets, weights = self.target.expected(self.batches.rows)
        if transfer := self.batches.transfer:
            soft, their_weights = self.target.expected(transfer, soft=True)
            targets, weights = torch.cat([targets, soft]), self._mixed(weights, their_weights)
        targets = targets[:, -len(self.model.outputs) :].contiguous()
        return Examples(np.empty(0), targets.numpy(), weights.numpy(), *link_of(self.target.learned))

    def _mixed(self, of_rows: Tensor, of_transfer: Tensor) -> Tensor:
        return 2 * torch.cat([of_rows * (1 - self.teacher_share), of_transfer * self.teacher_share])

    def _penalty(self, tables: list[Tensor], placed: list[Tensor], done: float) -> Tensor:
        return phased_in(self.legibility, done) * penalty(self.model.layers, tables, placed)

    def validate(self) -> dict[str, float]:
        return self.target.validation_scores(self.frozen().logits(self.valid.values), self.valid)

    def frozen(self) -> VotingNetwork:
        """The network as it would be saved now, in the labels' own units."""
        network = self.model.frozen()
        calibrate(network, self.sample)
        rescale_outputs(network, self.target.scale, self.target.centre)
        return network
