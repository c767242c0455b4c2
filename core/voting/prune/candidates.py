"""Scoring candidates for pruning without running the whole network."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.explaining.weighting import mean_over_rows
from voten.metrics import Array, merit
from voten.objectives import Objective
from voten.voting.basis import Basis
from voten.voting.explain.paths import Channel
from voten.voting.network import VotingNetwork
from voten.voting.prune.compaction import Absent, live_channels, silence, stand_in

LOSS_RISE = 0.01  # of the unpruned model's loss
MEAN_SHIFT = 0.01  # of the labels' spread, by which the mean prediction may move


class Merit:
    """Scores many sets of logits for the same rows, so that higher is better and ties are true ties.

    Logits that were updated rather than worked out afresh carry rounding noise. It would rank rows that are in
    truth tied, so they are first snapped to a grid far coarser than that noise.
    """

    def __init__(self, objective: Objective, metric: str, rows: Rows) -> None:
        self.metric, self.score, self.rows = metric, objective.scorer(metric, rows.labels, rows.own_weights), rows

    def __call__(self, logits: Array) -> float:
        if self.metric in ("accuracy", "auc", "ap"):
            grid = float(np.finfo(logits.dtype).eps) ** 0.5
            logits = np.rint(logits * (1 / grid)) * grid
        return round(merit(self.metric, self.score(self.rows.exposed(logits))), 12)


class Guard:
    """Vetoes candidates that keep the ranking but spoil the predictions themselves.

    Pruning fits the validation labels, so the loss against the unpruned model's answers is held down too.
    """

    def __init__(self, merit: Merit, objective: Objective, logits: Array, rows: Rows) -> None:
        self.merit, self.objective, self.rows, self.logits = merit, objective, rows, rows.exposed(logits).astype(float)
        self.losses, self.mean = self._losses(self.logits), self._mean(objective.link(self.logits))
        self.allowed_rise = LOSS_RISE * self.losses[0]
        targets = objective.targets(rows.labels)
        self.allowed_shift = MEAN_SHIFT * np.sqrt(self._mean(np.square(targets - self._mean(targets)))) + 1e-4

    def _mean(self, by_row: Array) -> Array:
        return mean_over_rows(by_row, self.rows.own_weights)

    def _losses(self, logits: Array) -> Array:
        against = self.objective.losses(logits, self.rows.labels), self.objective.imitation_losses(logits, self.logits)
        return self._mean(np.array(against).T)

    def __call__(self, logits: Array) -> float:
        exposed = self.rows.exposed(logits).astype(float)
        worse = (self._losses(exposed) - self.losses > self.allowed_rise).any()
        shifted = (np.abs(self._mean(self.objective.link(exposed)) - self.mean) > self.allowed_shift).any()
        return -math.inf if worse or shifted else self.merit(logits)


class Candidates:
    """Holds every node's value on the validation rows, and prunes `network` in place.

    Silencing a channel changes one node. The next layer then needs only that node's old and new votes, and
    only the layers after that run in full. `uncut` masks each layer's channels that are no candidates.
    """

    def __init__(
        self,
        network: VotingNetwork,
        rows: Array,
        merit: Callable[[Array], float],
        absent: Absent,
        uncut: Sequence[Tensor] = (),
    ) -> None:
        self.network, self.rows, self.merit, self.absent, self.uncut = network, rows, merit, absent, uncut
        layers = network.layers
        self.offsets = [layer.basis.offsets.tolist() for layer in layers]
        self.alone = [[_copies(layer.basis, voter, 1) for voter in range(len(layer.voters))] for layer in layers]
        self.twice = [[_copies(layer.basis, voter, 2) for voter in range(len(layer.voters))] for layer in layers]
        self.refresh()

    def refresh(self) -> None:
        """Work the nodes out afresh, which clears the rounding that updates gather."""
        self.nodes = self.network.nodes(self.rows)
        self.placed: dict[tuple[int, int], Tensor] = {}  # by depth and node
        self.last: tuple[Channel, Tensor, list[Tensor]] | None = None

    def channels(self) -> list[Channel]:
        return [x for x in live_channels(self.network) if not (self.uncut and self.uncut[x.layer][x.voter, x.target])]

    def score(self) -> float:
        return self.merit(self.nodes[-1].numpy())

    def score_without(self, channel: Channel) -> float:
        """The score if this channel were pruned as well."""
        column, later = self._without(channel)
        if later:
            return self.merit(later[-1].numpy())
        logits = self.nodes[-1].clone()
        logits[:, channel.target] = column[:, 0]
        return self.merit(logits.numpy())

    def prune(self, channel: Channel) -> None:
        column, later = self._without(channel)
        changed = (channel.layer + 1, channel.target)
        self.nodes[changed[0]][:, channel.target] = column[:, 0]
        self.nodes[changed[0] + 1 :] = later
        self.placed = {node: x for node, x in self.placed.items() if node[0] <= changed[0] and node != changed}
        self.last = None
        silence(self.network, channel, self.absent)

    def _without(self, channel: Channel) -> tuple[Tensor, list[Tensor]]:
        """The target's new values `[row, 1]`, and those of all node layers after it."""
        if self.last and self.last[0] == channel:
            return self.last[1:]
        depth, voter, target = channel
        layer = self.network.layers[depth]
        vote = self.alone[depth][voter].total(self._placed(depth, voter), self._table(depth, voter)[:, target, None])
        factor, addend = stand_in(layer, voter, target, self.absent)
        constant = float(layer.constant[target])
        column = (self.nodes[depth + 1][:, target, None] - vote).mul_(factor).add_(addend + (1 - factor) * constant)

        later = []
        if depth + 1 < len(self.network.layers):
            # The target votes twice in one pass: with its new value, and against its old one.
            placed = torch.cat([self.alone[depth + 1][target].place(column), self._placed(depth + 1, target)], 1)
            table = self._table(depth + 1, target)
            change = self.twice[depth + 1][target].total(placed, torch.cat([table, -table]))
            later = self.network.trace(change.add_(self.nodes[depth + 2]), start=depth + 2)
        self.last = channel, column, later
        return column, later

    def _placed(self, depth: int, node: int) -> Tensor:
        if (depth, node) not in self.placed:
            self.placed[depth, node] = self.alone[depth][node].place(self.nodes[depth][:, node, None].contiguous())
        return self.placed[depth, node]

    def _table(self, depth: int, voter: int) -> Tensor:
        return self.network.layers[depth].table.values[self.offsets[depth][voter] : self.offsets[depth][voter + 1]]


def _copies(basis: Basis, voter: int, count: int) -> Basis:
    return basis.select(torch.tensor([voter] * count)).requires_grad_(False).eval()
