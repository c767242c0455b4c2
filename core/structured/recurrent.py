"""Networks that read a mosaic in slices from left to right, and predict after the last."""

from math import ceil

import torch
from torch import Tensor, nn

from voten.config.schema import CellConfig
from voten.structured.network import ImageNetwork, dense_layers, initialise


class PlainCell(nn.Module):
    """`[input, r] → h` and `h → r`, each followed by a ReLU."""

    def __init__(self, inputs: int, hidden: int, state: int, dropout: float) -> None:
        super().__init__()
        self.to_hidden, self.to_state = nn.Linear(inputs + state, hidden), nn.Linear(hidden, state)
        self.dropout = nn.Dropout(dropout)

    def forward(self, steps: Tensor) -> Tensor:
        """`[step, image, input]` to the last h."""
        state = steps.new_zeros(steps.shape[1], self.to_state.out_features)
        hidden: Tensor
        for number, step in enumerate(steps.unbind()):
            hidden = self.dropout(self.to_hidden(torch.cat([step, state], 1)).relu())
            if number + 1 < len(steps):
                state = self.to_state(hidden).relu()
        return hidden


class RLstmCell(nn.Module):
    """An LSTM with a ReLU candidate and no squashing of its memory, so that all it carries is evidence."""

    def __init__(self, inputs: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.gates, self.candidate = nn.Linear(inputs + hidden, 3 * hidden), nn.Linear(inputs + hidden, hidden)
        self.dropout = nn.Dropout(dropout)

    def forward(self, steps: Tensor) -> Tensor:
        memory = hidden = steps.new_zeros(steps.shape[1], self.candidate.out_features)
        for step in steps.unbind():
            both = torch.cat([step, hidden], 1)
            admit, keep, show = self.gates(both).sigmoid().chunk(3, 1)
            memory = keep * memory + admit * self.candidate(both).relu()
            hidden = show * memory
        dropped: Tensor = self.dropout(hidden)
        return dropped


class Recurrent(ImageNetwork):
    """An encoder that sees each slice alone, a cell, and a head on the cell's last output."""

    measure = "ecs"
    dense_gamma = 4.0  # a cell's layers are applied at every step, much as a convolution is

    def __init__(self, config: CellConfig, shape: tuple[int, int, int], classes: int, tiles: int) -> None:
        super().__init__()
        self.tiles = tiles
        channels, height, tile = shape[0], shape[1], shape[2] // tiles
        self.slice_width = max(n for n in range(1, max(1, tile // config.slices) + 1) if tile % n == 0)
        width = self.slice_width
        stem: list[nn.Module] = []
        for filters, size in config.stem:
            sum_pooling = nn.AvgPool2d(2, ceil_mode=True, divisor_override=1)
            stem += [nn.Conv2d(channels, filters, size, padding=size // 2), nn.ReLU(), sum_pooling]
            channels, height, width = filters, ceil(height / 2), ceil(width / 2)
        flat = channels * height * width
        self.encoder = nn.Sequential(*stem, nn.Flatten(), *dense_layers(flat, config.encoder, config.dropout))
        inputs = [flat, *config.encoder][-1]
        self.cell: PlainCell | RLstmCell = (
            PlainCell(inputs, config.hidden, config.state, config.dropout)
            if config.state
            else RLstmCell(inputs, config.hidden, config.dropout)
        )
        last = nn.Linear([config.hidden, *config.head][-1], classes)
        self.head = nn.Sequential(*dense_layers(config.hidden, config.head, config.dropout), last)
        initialise(self, gain=1.0)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pixels: Tensor) -> Tensor:
        slices = pixels.unflatten(3, (-1, self.slice_width)).movedim(3, 0)  # [step, image, channel, height, width]
        encoded = self.encoder(slices.flatten(0, 1))  # all steps at once
        logits: Tensor = self.head(self.cell(encoded.unflatten(0, slices.shape[:2])))
        return logits

    def relu_biases(self) -> list[Tensor]:
        gates = self.cell.gates.bias if isinstance(self.cell, RLstmCell) else None
        return [bias for bias in super().relu_biases() if bias is not gates]
