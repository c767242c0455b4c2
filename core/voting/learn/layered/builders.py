"""For the fused step: what fills a layer's table, and takes its gradient back to the parameters."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from voten.compiled.vectors import aligned
from voten.training.stacks import gathered, views_like
from voten.voting.kernels.lookup import padded
from voten.voting.kernels.tiles import as_strips
from voten.voting.learn.layered import building
from voten.voting.learn.layered.building import Networks, Scaling, Sums
from voten.voting.learn.layered.stages import Channels
from voten.voting.learn.tables import GridTable, KnotTable, NetworkTable
from voten.voting.network import Layer
from voten.voting.voter_networks import REACH


def builder_for(layer: Layer, threads: int) -> "Builder":
    if isinstance(layer.table, KnotTable) and layer.table.share_logits is None:
        return (GridBuilder if isinstance(layer.table, GridTable) else NetworkBuilder)(layer, threads)
    return Builder(layer, threads)


class Builder:
    """By autograd, for any kind of table."""

    def __init__(self, layer: Layer, threads: int) -> None:
        self.layer, self.threads, constant = layer, threads, padded(layer.constant)
        table = aligned((len(layer.basis.owner), len(constant)))
        gradient = aligned((threads, *table.shape))
        self.channels = Channels(layer.basis.offsets.numpy(), table, as_strips(table), constant, gradient)

    @property
    def table(self) -> Tensor:
        """As last built, without the padding."""
        return torch.from_numpy(self.channels.table)[:, : len(self.layer.targets)]

    def build(self) -> None:
        self.built = self.layer.table()
        table = padded(self.built)
        self.channels = self.channels._replace(table=table, strips=as_strips(table))

    def add_gradient(self, more: Tensor) -> None:
        self.channels.gradient[0, :, : more.shape[1]] += more.numpy()

    def back(self) -> None:
        self.built.backward(torch.from_numpy(self.channels.gradient).sum(0)[:, : self.built.shape[1]])


class KnotBuilder(Builder):
    """The table is mixed from the rows of `matrix`."""

    matrix: Tensor
    for_matrix: Tensor
    gradients: dict[Tensor, Tensor]  # by parameter

    def __init__(self, layer: Layer, threads: int) -> None:
        super().__init__(layer, threads)
        assert isinstance(layer.table, KnotTable)
        self.learned, width = layer.table, self.channels.table.shape[1]
        self.onward, self.backward = (
            Sums(*way.arrays()) for way in (layer.table.mixing.onward, layer.table.mixing.back)
        )
        factors = np.full((len(layer.voters), width), 1 / layer.table.gain, np.float32)
        self.scaling = Scaling(aligned(self.channels.table.shape), factors, np.empty_like(factors))

    def build(self) -> None:
        if (volumes := self.learned.volumes) is not None:
            factors = (1 + self.learned.volume_rate * volumes.detach().numpy()) / self.learned.gain
            self.scaling.factors[:, : volumes.shape[1]] = factors
        building.build_table(self.onward, self.matrix.numpy(), self.scaling, self.channels, threads=self.threads)

    def back(self) -> None:
        building.back_through_factors(self.scaling, self.channels, threads=self.threads)
        building.mix(self.backward, self.scaling.functions, self.for_matrix.numpy(), threads=self.threads)
        if (volumes := self.learned.volumes) is not None:
            rate = self.learned.volume_rate / self.learned.gain
            volumes.grad = torch.from_numpy(rate * self.scaling.for_factors[:, : volumes.shape[1]])
        for parameter, gradient in self.gradients.items():
            parameter.grad = gradient


class GridBuilder(KnotBuilder):
    def __init__(self, layer: Layer, threads: int) -> None:
        super().__init__(layer, threads)
        parts = self.learned.stack()
        self.matrix = gathered(parts).view(-1, len(layer.targets))
        self.for_matrix = torch.empty_like(self.matrix)
        self.gradients = dict(zip(parts, views_like(parts, self.for_matrix), strict=True))


class NetworkBuilder(KnotBuilder):
    def __init__(self, layer: Layer, threads: int) -> None:
        super().__init__(layer, threads)
        table = self.learned
        assert isinstance(table, NetworkTable)
        parts = [part for pair in zip(table.weights, table.biases, strict=True) for part in pair]
        widths, free = np.array([1, *(bias.shape[2] for bias in table.biases)]), table.free
        starts = np.cumsum([0, *(part.numel() for part in parts)])[:-1:2].copy()
        unit_starts = np.cumsum([0, *widths[:-1]]) * table.places.numel()
        # The free votes follow the networks' results, so that both are one matrix.
        units, for_units = torch.zeros(2, unit_starts[-1] + table.places.numel() * widths[-1] + free.numel())
        units[: unit_starts[1]] = (table.places.flatten() * 2 - 1) * REACH
        self.matrix, self.for_matrix = (x[unit_starts[-1] :].view(-1, widths[-1]) for x in (units, for_units))

        parameters, free_rows = gathered(parts), slice(table.places.numel(), None)
        for_parameters, self.free = torch.empty_like(parameters), self.matrix[free_rows]
        self.gradients = dict(zip(parts, views_like(parts, for_parameters), strict=True)) | {
            free: self.for_matrix[free_rows]
        }
        arrays = widths, parameters.numpy(), starts, units.numpy(), unit_starts, np.ones(1, np.float32)
        self.networks = Networks(*arrays, *table.places.shape)
        room = aligned((threads, max(ins * outs for ins, outs in pairwise(widths.tolist()))))
        self.for_networks = for_units.numpy(), for_parameters.numpy(), room

    def build(self) -> None:
        building.run_networks(self.networks, threads=self.threads)
        self.free.copy_(self.learned.free.detach())
        super().build()

    def back(self) -> None:
        super().back()
        building.back_through_networks(self.networks, *self.for_networks, threads=self.threads)
