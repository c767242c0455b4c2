"""The voting network: each node sends each node of the next layer a vote, a function of its own value alone."""

import copy
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from voten.additive.axes import MEAN
from voten.metrics import Array
from voten.voting.basis import Basis

ROWS_AT_ONCE = 4096  # so that a pass over any number of rows stays in the cache
BLOCK_CHANNELS = 1024  # at least, for a block to be worth calls of its own
USUAL_CHANNELS = 12_000  # from concepts, at most
CELLS_AT_ONCE = 1 << 19  # a narrow network takes more rows, or the calls would cost more than the sums


class Table(nn.Module):
    """A layer's table as it stands. Subclasses in `learn/tables.py` work theirs out from parameters."""

    values: Tensor  # [slot, target]: votes, with the shares already multiplied in

    def __init__(self, values: Tensor, shares: Tensor) -> None:
        super().__init__()
        self.register_buffer("values", values)
        self.register_buffer("fixed_shares", shares)

    def shares(self) -> Tensor:
        """`a[voter, target]`: each voter's share in its target."""
        return self.get_buffer("fixed_shares")

    def forward(self) -> Tensor:
        return self.values


class Layer(nn.Module):
    """All channels from one layer of nodes (the voters) to the next (the targets).

    A channel that is not live votes 0: its mean vote is in its target's `constant`.
    """

    constant: Tensor  # [target]
    live: Tensor  # [voter, target]
    mean: Tensor  # [voter, target]: each channel's vote over the training rows
    var: Tensor

    def __init__(
        self,
        basis: Basis,
        table: Table,
        *,
        voters: list[str],
        targets: list[str],
        constant: Tensor | None = None,
        live: Tensor | None = None,
        mean: Tensor | None = None,
        var: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.basis, self.table, self.voters, self.targets = basis, table, voters, targets
        zeros = table.values.new_zeros(len(voters), len(targets))
        self.register_buffer("constant", zeros.new_zeros(len(targets)) if constant is None else constant)
        self.register_buffer("live", zeros == 0 if live is None else live)
        self.register_buffer("mean", zeros.clone() if mean is None else mean)
        self.register_buffer("var", zeros.clone() if var is None else var)

    def tally(self, placed: Tensor) -> "Tally":
        """Cast all votes and add them up."""
        table = self.table()
        totals = [x.basis.total(placed[:, x.voters], x.table) for x in self.blocks(table)]
        return Tally(self, placed, table, _beside(totals).add_(self.constant))

    def totals(self, values: Tensor) -> Tensor:
        """`forward`, when no gradient is wanted."""
        totals = [x.basis.total_of(values[:, x.voters], x.table) for x in self.blocks(self.table())]
        return _beside(totals).add_(self.constant)

    def blocks(self, table: Tensor) -> list["Block"]:
        """The large parts between which no channel is live, as in a bag. Most layers are one such part."""
        bounds = _block_bounds(self.live) if self.basis.kind == "concept_knots" and self.live.is_cpu else []
        if len(bounds) <= 2:
            return [Block(slice(None), slice(None), self.basis, table)]
        blocks, offsets = [], self.basis.offsets
        for (voter, target), (next_voter, next_target) in pairwise(bounds):
            basis = self.basis.select(torch.arange(voter, next_voter)).train(self.basis.training)
            targets = slice(target, next_target)
            own = table[offsets[voter] : offsets[next_voter], targets]
            blocks.append(Block(slice(voter, next_voter), targets, basis, own))
        return blocks

    def forward(self, values: Tensor) -> Tensor:
        """The voters' values `[row, voter]` to the targets' `[row, target]`."""
        return self.tally(self.basis.place(values)).totals

    def votes(self, values: Tensor) -> Tensor:
        """Every vote on its own: `[row, voter, target]`."""
        return self.basis.votes(self.basis.place(values), self.table())

    def weighted(self, values: Tensor, weights: Tensor) -> Tensor:
        """The sum over targets of `weights[row, target] * vote`: `[row, voter]`."""
        placed, blocks = self.basis.place(values), self.blocks(self.table())
        return _beside([x.basis.weighted(placed[:, x.voters], x.table, weights[:, x.targets]) for x in blocks])

    def select(self, voters: Tensor, targets: Tensor) -> "Layer":
        """A fixed copy with only these voters and targets, both given as rising numbers."""
        slots = torch.isin(self.basis.owner, voters)
        return Layer(
            self.basis.select(voters).requires_grad_(False),
            Table(self.table().detach()[slots][:, targets], self.table.shares().detach()[voters][:, targets]),
            voters=[self.voters[voter] for voter in voters.tolist()],
            targets=[self.targets[target] for target in targets.tolist()],
            constant=self.constant[targets],
            **{name: self.get_buffer(name)[voters][:, targets] for name in ("live", "mean", "var")},
        ).eval()

    def one_voter(self, voter: int) -> "Layer":
        """A layer that maps this voter's values `[row, 1]` to its votes `[row, target]`."""
        device = self.constant.device
        alone = self.select(torch.tensor([voter], device=device), torch.arange(len(self.targets), device=device))
        alone.constant.zero_()
        return alone


class Block(NamedTuple):
    voters: slice
    targets: slice
    basis: Basis
    table: Tensor


def _block_bounds(live: Tensor) -> list[tuple[int, int]]:
    """The voter and the target at which each block starts, and then the end of both."""
    (voters, targets), joined = live.shape, live.numpy()
    if joined.size < 4 * BLOCK_CHANNELS or joined[0, -1]:
        return [(0, 0), (voters, targets)]
    silent = ~joined.any(1)
    firsts, ends = np.where(silent, targets, joined.argmax(1)), np.where(silent, 0, targets - joined[:, ::-1].argmax(1))
    reached, wanted = np.maximum.accumulate(ends), np.minimum.accumulate(firsts[::-1])[::-1]
    bounds = [(0, 0)]
    for voter in (np.flatnonzero(reached[:-1] <= wanted[1:]) + 1).tolist():
        target, (last_voter, last_target) = int(reached[voter - 1]), bounds[-1]
        if min((voter - last_voter) * (target - last_target), (voters - voter) * (targets - target)) >= BLOCK_CHANNELS:
            bounds.append((voter, target))
    return [*bounds, (voters, targets)]


def _beside(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts, 1) if len(parts) > 1 else parts[0]


class Tally(NamedTuple):
    """What one layer did in a pass."""

    layer: Layer
    placed: Tensor  # [row, voter]
    table: Tensor  # [slot, target]
    totals: Tensor  # [row, target]


class VotingNetwork(nn.Module):
    """Features `[row, feature]` in, logits `[row, output]` out. A binary task has one output.

    A numeric feature is its own value and a categorical one its level's number. NaN is a missing value,
    and -1 an unseen level.
    """

    def __init__(self, layers: list[Layer]) -> None:
        super().__init__()
        self.layers = layers
        self.stack = nn.ModuleList(layers)  # the same, where torch looks for them

    @property
    def features(self) -> list[str]:
        return self.layers[0].voters

    @property
    def outputs(self) -> list[str]:
        return self.layers[-1].targets

    @property
    def channels(self) -> int:
        return sum(int(layer.live.sum()) for layer in self.layers)

    @property
    def direct_nodes(self) -> dict[int, int]:
        """By output: the node of layer 1 that gathers the features' direct votes and hands their sum on unchanged."""
        nodes, names = self.layers[0].targets, direct_names(self.outputs)
        return {output: nodes.index(name) for output, name in enumerate(names) if name in nodes}

    def concepts(self, depth: int) -> list[int]:
        """The numbers of this hidden layer's nodes, but for those that only gather direct votes."""
        direct = self.direct_nodes.values()
        return [node for node in range(len(self.layers[depth].voters)) if node not in direct]

    def affordable(self, rows: int) -> int:
        """How many rows to sample, where a usual network takes so many. A large one takes as few as a quarter."""
        between = sum(int(layer.live.sum()) for layer in self.layers[1:])
        return max(rows // 4, rows * USUAL_CHANNELS // max(USUAL_CHANNELS, between))

    def tallies(self, values: Tensor, start: int = 0, *, placed: bool = False) -> Iterator[Tally]:
        """The forward pass, from the values of node layer `start`. With `placed`, their basis has placed them."""
        for layer in self.layers[start:]:
            tally = layer.tally(values if placed else layer.basis.place(values))
            yield tally
            values, placed = tally.totals, False

    def forward(self, values: Tensor, start: int = 0) -> Tensor:
        """The logits, given the values of node layer `start`. Layer 0 holds the features."""
        return self.trace(values, start)[-1]

    def trace(self, values: Tensor, start: int = 0) -> list[Tensor]:
        """The values of every node layer from `start` to the outputs."""
        return [values, *(tally.totals for tally in self.tallies(values, start))]

    def batches(self, values: Tensor | Array, size: int = ROWS_AT_ONCE) -> Iterator[Tensor]:
        """`values` in slices, on this network's device and in its precision."""
        return (rows.to(self.layers[0].constant) for rows in torch.as_tensor(values).split(size))

    def logits(self, values: Array) -> Array:
        return self.infer(values).numpy()

    @torch.no_grad()
    def infer(self, values: Tensor | Array) -> Tensor:
        """`forward` for any number of rows, in bounded memory. The result is on the CPU."""
        widest = max(1, *(size for layer in self.layers for size in layer.live.shape))
        narrow = all(layer.basis.kind != "direct" for layer in self.layers)  # a voter's own network is wide
        size = max(ROWS_AT_ONCE, CELLS_AT_ONCE // widest) if narrow else ROWS_AT_ONCE
        parts = []
        for rows in self.batches(values, size):
            for layer in self.layers:
                rows = layer.totals(rows)
            parts.append(rows.cpu())
        return torch.cat(parts)

    @torch.no_grad()
    def nodes(self, values: Tensor | Array) -> list[Tensor]:
        """`trace` for many rows, a batch at a time. The results are on the CPU."""
        return [torch.cat(layer).cpu() for layer in zip(*map(self.trace, self.batches(values)), strict=True)]

    def frozen(self) -> Self:
        """A copy in which every table is worked out and nothing is left to learn."""
        layers = []
        for layer in self.layers:
            voters, targets = (torch.arange(size, device=layer.live.device) for size in layer.live.shape)
            layers.append(layer.select(voters, targets))
        return type(self)(layers).eval()

    def in_double(self) -> Self:
        return copy.deepcopy(self).double()

    def set_mean_slots(self) -> None:
        """Let unseen levels, and missing values that training never met, cast the mean vote."""
        first = self.layers[0]
        first.table.values[first.basis.offsets[:-1] + MEAN] = first.mean


def concept_names(depth: int, count: int) -> list[str]:
    return [f"L{depth}H{number}" for number in range(1, count + 1)]


def output_names(classes: list[str], outputs: int) -> list[str]:
    return ["O"] if outputs == 1 else [f"O:{name}" for name in classes]


def direct_names(outputs: list[str]) -> list[str]:
    """`direct` for the output `O`, and `direct:a` for `O:a`."""
    return ["direct" + name.removeprefix("O") for name in outputs]
