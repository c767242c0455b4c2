"""A batch's way through a layered network and back, without autograd. `VotingNetwork.tallies` defines it."""

from math import ceil

import numpy as np
import torch
from torch import Tensor

from voten.compiled.jit import usable_threads
from voten.compiled.vectors import aligned
from voten.voting.kernels.tiles import BLOCK, TILE, Array, Room
from voten.voting.knots import VARIANCE_FLOOR, ConceptKnots, FeatureKnots
from voten.voting.learn.layered.builders import builder_for
from voten.voting.learn.layered.stages import CENTRE, GAIN, Batch, Nodes, balance, standardise, take_rows
from voten.voting.learn.links import Examples
from voten.voting.network import VotingNetwork

LEAST_ROWS = 128  # for a thread


def suits_passes(network: VotingNetwork) -> bool:
    first, *later = network.layers
    layered = isinstance(first.basis, FeatureKnots) and all(isinstance(x.basis, ConceptKnots) for x in later)
    return layered and first.constant.is_cpu and first.constant.dtype == torch.float32


class Passes:
    """Keeps the working space for batches of up to so many `rows`."""

    def __init__(self, network: VotingNetwork, rows: int) -> None:
        self.layers, self.most_rows = network.layers, rows
        threads = max(1, min(usable_threads(), rows // LEAST_ROWS))
        self.builders = [builder_for(layer, threads) for layer in self.layers]
        widths = [len(builder.channels.constant) for builder in self.builders]
        self.nodes = [Nodes.of(rows, width, threads) for width in widths]
        self.blocks = [aligned((threads, BLOCK, width)) for width in widths]
        tiles = max(ceil(len(layer.voters) / TILE) for layer in self.layers)
        knots = max((int(layer.basis.sizes.max()) for layer in self.layers[1:]), default=0)
        self.room = Room.of(threads, np.float32, tiles, knots)

    def run(self, examples: Examples, numbers: Array) -> Array:
        """The loss of each of these examples, whose `placed` has only their rows.

        The gradients of the mean loss are left with the `builders`.
        """
        rows, depths = len(numbers), range(len(self.layers))
        batch, unused = Batch(examples, numbers, np.empty(rows, np.float32)), self.nodes[0]
        nodes = [unused._replace(values=examples.placed, pulls=unused.pulls[:0])]
        nodes += [own._replace(values=own.values[:rows], pulls=own.pulls[:rows]) for own in self.nodes]

        def take(depth: int, *, forward: bool, back: bool) -> None:
            stage = nodes[depth], self.builders[depth].channels, nodes[depth + 1], batch
            take_rows(*stage, forward, back, self.blocks[depth], self.room, threads=self.room.threads)

        for builder in self.builders:
            builder.build()
        for depth in depths[:-1]:
            take(depth, forward=True, back=False)
            standardise(nodes[depth + 1], VARIANCE_FLOOR)
        take(depths[-1], forward=True, back=True)
        for depth in reversed(depths[:-1]):
            balance(nodes[depth + 1])
            take(depth, forward=False, back=True)
        return batch.losses

    def placed(self, features: Tensor, rows: Tensor) -> list[Tensor]:
        """For each layer, the positions that its voters had in these rows of the last batch."""
        found = [features[rows]]
        for nodes, layer in zip(self.nodes, self.layers[1:], strict=False):
            standard = (nodes.values[rows.numpy()] - nodes.statistics[CENTRE]) * nodes.statistics[GAIN]
            found.append(torch.from_numpy(standard[:, : len(layer.voters)]).sigmoid() * (layer.basis.sizes - 1))
        return found
