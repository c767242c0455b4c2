"""A CNN whose last dense layers reserve each unit for one class."""

from math import ceil

import torch
from torch import Tensor, nn

from voten.config.schema import CnnConfig
from voten.structured.network import ImageNetwork, dense_layers, initialise


class StructuredCnn(ImageNetwork):
    """Stages of 3×3 convolutions, each stage ending in 2×2 max pooling, and then dense layers."""

    measure = "ecd"

    def __init__(self, config: CnnConfig, shape: tuple[int, int, int], classes: int) -> None:
        super().__init__()
        self.config, self.classes = config, classes
        channels, height, width = shape
        layers: list[nn.Module] = []
        for stage in config.stages:
            for filters in stage:
                layers, channels = [*layers, nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU()], filters
            layers.insert(-1, nn.MaxPool2d(2, ceil_mode=True))  # before the ReLU it is the same, and cheaper
            height, width = ceil(height / 2), ceil(width / 2)
        widths = [ceil(units / classes) * classes for units in config.dense]  # every class gets as many
        layers += [nn.Flatten(), *dense_layers(channels * height * width, widths, config.dropout)]
        self.layers = nn.Sequential(*layers, nn.Linear(widths[-1], classes))
        initialise(self, gain=2**0.5)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.layers(pixels.contiguous(memory_format=torch.channels_last))
        return logits

    def structured_weights(self) -> list[Tensor]:
        """`[out, in]` for each of the last dense layers. Units are in the order of their classes."""
        return [layer.weight for layer in self.layers if isinstance(layer, nn.Linear)][-self.config.layers :]

    def off_block(self, weight: Tensor) -> Tensor:
        """Which weights join units of different classes."""
        outs, ins = (torch.arange(size, device=weight.device) * self.classes // size for size in weight.shape)
        return outs[:, None] != ins

    def penalty(self) -> Tensor | float:
        size = {"absolute": torch.abs, "positive": torch.relu}.get(self.config.off_block)
        if size is None:
            return 0.0
        return self.config.penalty * sum((size(x) * self.off_block(x)).sum() for x in self.structured_weights())

    @torch.no_grad()
    def constrain(self) -> None:
        super().constrain()
        if self.config.off_block == "zero":
            for weight in self.structured_weights():
                weight.masked_fill_(self.off_block(weight), 0.0)
